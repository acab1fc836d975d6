"""What a report is about."""

from passagework.workspace.tables import Database, Row


class Subject:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.current = self.row("FROM snapshots WHERE is_current")
        newest = self.rows("FROM snapshots ORDER BY snapshot_id DESC LIMIT 1")[0]
        lapsed = self.row("FROM lapsed_refusals WHERE snapshot_id = ?", newest["snapshot_id"])
        self.refused = newest if newest["status"] == "refused" and not lapsed else None
        # Scores are those of what is served. Changes, problems and time are those of the build
        # that the reader has to act on.
        self.build = self.refused or self.current or newest
        self.recommendations = self.rows("FROM recommendation ORDER BY priority")
        self.headline = self.recommendations[0] if self.recommendations else None

    def rows(self, query: str, *parameters: object) -> list[Row]:
        result = self._db.execute(query, parameters)
        names = [column[0] for column in result.description]
        return [dict(zip(names, values, strict=True)) for values in result.fetchall()]

    def row(self, query: str, *parameters: object) -> Row | None:
        return next(iter(self.rows(query, *parameters)), None)

    def first(self, limit: int, query: str, *parameters: object) -> list[Row]:
        """The first rows of a `SELECT *`, each with the `total` number there would have been."""
        counted = query.replace("SELECT *", "SELECT count(*) OVER () AS total, *", 1)
        return self.rows(f"{counted} LIMIT {limit}", *parameters)

    def reason(self, snapshot: Row) -> str | None:
        """What was held against a snapshot, with the model-labelled query sets in it marked."""
        if reason := snapshot["reason"]:
            labelled = "SELECT query_set FROM query_sets WHERE snapshot_id = ? AND model_labelled"
            for row in self.rows(labelled, snapshot["snapshot_id"]):
                named = f"on {row['query_set']!r}"
                reason = reason.replace(f"{named} fell", f"{named} (model-labelled) fell")
        return reason
