"""How well the current snapshot ranks."""

from typing import Any

from passagework.reports.subject import Subject
from passagework.workspace.tables import Row

_BOARD = """
    SELECT board.*, others.means, difference, p_holm, significant, wins, losses
    FROM (FROM leaderboard WHERE query_set = $1 AND measure = 'nDCG@10') AS board
    JOIN (
        SELECT system, map(list(measure), list(value)) AS means
        FROM leaderboard WHERE query_set = $1 GROUP BY system
    ) AS others USING (system)
    LEFT JOIN (
        FROM system_comparisons WHERE query_set = $1 AND measure = 'nDCG@10' AND other = 'best'
    ) USING (system)
    ORDER BY round(value, 9) DESC, system <> 'best', system
"""
_HANDED = """
    FROM leaderboard WHERE query_set = ? AND measure IN ('Answered', 'PageR@10') ORDER BY measure
"""
_BUDGET = """
    SELECT value FROM snapshot_settings WHERE snapshot_id = ? AND setting = 'recipe.evaluate.words'
"""
_GAINS = """
    SELECT a.value - b.value AS gain
    FROM query_scores AS a JOIN query_scores AS b USING (snapshot_id, query_set, query_id, measure)
    WHERE snapshot_id = ? AND query_set = ? AND measure = 'nDCG@10'
        AND a.system = ? AND b.system = ?
"""
# Trials may also vary the weight of generated queries. Each cell shows its best.
_GRID = """
    SELECT k1, b, max(value) AS value FROM tuning_trials
    WHERE snapshot_id = ? AND k1 NOTNULL AND b NOTNULL GROUP BY k1, b
"""
_STEPS = """
    SELECT step, count(*) AS trials, max(value) AS value, arg_max(description, value) AS description
    FROM tuning_trials WHERE snapshot_id = ? GROUP BY step
    ORDER BY list_position(['feedback', 'reformulate', 'fusion', 'rerank'], step) NULLS FIRST
"""


def systems(subject: Subject) -> dict[str, Any] | None:
    if not (subject.current and (choice := subject.headline)):
        return None
    pair = subject.current["snapshot_id"], choice["query_set"], choice["system"], choice["rival"]
    return {
        "boards": [subject.rows(_BOARD, one["query_set"]) for one in subject.recommendations],
        "gains": gain_bars(subject, _GAINS, *pair),
        "handed": {
            one["query_set"]: subject.rows(_HANDED, one["query_set"])
            for one in subject.recommendations
        },
        "budget": subject.row(_BUDGET, pair[0]),
    }


def gain_bars(subject: Subject, gains: str, *parameters: object) -> list[Row]:
    """Queries grouped by `gain`, rounded away from zero, so that a chart's size is bounded."""
    rounded = "sign(gain) * ceil(round(abs(gain) * 100, 6)) / 100"
    query = f"SELECT {rounded} AS gain, count(*) AS queries FROM ({gains}) GROUP BY 1"
    return subject.rows(f"{query} ORDER BY 1 DESC", *parameters)


def tuning(subject: Subject) -> dict[str, Any] | None:
    snapshot_id = subject.current and subject.current["snapshot_id"]
    query = """
        SELECT tuning.*, model_labelled FROM tuning
        LEFT JOIN query_sets USING (snapshot_id, query_set) WHERE snapshot_id = ?
    """
    if not (outcome := subject.row(query, snapshot_id)):
        return None
    grid, steps = subject.rows(_GRID, snapshot_id), subject.rows(_STEPS, snapshot_id)
    return {"outcome": outcome, "grid": grid, "steps": steps}


def failures(subject: Subject) -> dict[str, Any] | None:
    if not subject.headline:
        return None
    name = subject.headline["query_set"]
    steps = """
        SELECT lost_at, count(*) AS queries FROM failing_queries
        WHERE query_set = ? AND lost_at NOTNULL GROUP BY lost_at ORDER BY queries DESC, lost_at
    """
    # Those that something came close to answering are the ones that a setting can mend.
    failing = """
        SELECT * FROM failing_queries WHERE query_set = ?
        ORDER BY found_by IS NULL, least(retrieve_rank, final_rank) NULLS LAST, query_id
    """
    return {"steps": subject.rows(steps, name), "failing": subject.first(10, failing, name)}
