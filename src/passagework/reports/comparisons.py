"""Filing a comparison of recipe variants, and putting it into words."""

from pathlib import Path

from passagework.reports import database, facts, formats, page, schema
from passagework.reports.sections.variants import verdict
from passagework.workspace import tables
from passagework.workspace.root import Workspace
from passagework.workspace.tables import Row

_TABLE = "variant_results"
_HEADINGS = ("vs baseline", "p", "Time now", "Model passages", "Index", "Latency")


def add(workspace: Workspace, comparison_id: str, rows: list[Row], scratch: Path) -> list[Row]:
    """File the rows and bring the reports up to date. Returns them ranked."""
    rows = [row | {"comparison_id": comparison_id} for row in rows]
    facts.add(workspace, _TABLE, comparison_id, rows, scratch)
    filed = {_TABLE: workspace.facts / _TABLE / f"{comparison_id}.parquet"}
    with tables.database(scratch, **filed) as db:
        db.execute(dict(schema.statements("views"))["variant_ranking"])
        ranking = list(tables.rows(db, "FROM variant_ranking"))
    if facts.finished_snapshots(workspace):
        page.write_report(workspace)
    else:
        database.refresh(workspace)
    return ranking


def cells(ranking: list[Row]) -> list[list[str]]:
    """The ranking on the most trusted query set, with a row of headings."""
    return [["#", "Variant", ranking[0]["measure"], *_HEADINGS]] + [
        [
            str(row["rank"]),
            row["variant"] + " (failed validation)" * bool(row["problem"]),
            formats.score(row["value"]),
            formats.gain(row["difference"]),
            formats.p_value(row["p_holm"]),
            formats.duration(row["seconds"]),
            f"{row['model_passages']:,} ({row['model_passages_computed']:,} new)",
            f"{row['index_bytes'] / 1e6:,.2f} MB",
            formats.milliseconds(row["latency_ms"]),
        ]
        for row in ranking
        if row["priority"] == 1
    ]


def conclusion(workspace: Workspace, ranking: list[Row]) -> str:
    """The verdict, and how to act on it."""
    winner = ranking[0]
    if winner["problem"] or not winner["settings"]:
        return verdict(winner)
    keys = "".join(f"  {one.replace('=', ': ', 1)}\n" for one in winner["settings"])
    return (
        f"{verdict(winner)}\nTo adopt it, set these in {workspace.root / 'recipe.yaml'}, "
        f"where a dot stands for nesting:\n{keys}"
        f"Then run `passagework build {workspace.root}`. Its model outputs are cached."
    )
