"""What changed since the last snapshot, and before that."""

from typing import Any

from passagework.reports.sections.quality import gain_bars
from passagework.reports.subject import Subject

_HISTORY = 60
_GATE = """
    SELECT gate_tests.*, model_labelled
    FROM gate_tests LEFT JOIN query_sets USING (snapshot_id, query_set)
    WHERE snapshot_id = ? ORDER BY worse DESC, model_labelled, baseline_id DESC, query_set,
        measure = 'Answered'
"""
_TOTALS = "FROM gate_totals WHERE snapshot_id = ? AND since <> ? ORDER BY query_set"
_GAINS = """
    SELECT after - before AS gain FROM query_changes
    WHERE snapshot_id = ? AND baseline_id = ? AND query_set = ? AND measure = ?
"""
_REGRESSIONS = """
    SELECT * FROM regressions WHERE snapshot_id = ?
    QUALIFY row_number() OVER (PARTITION BY query_set, query_id ORDER BY after - before) = 1
"""
# Airflow's settings do not change the index, and a notifier's may be secret.
_SETTINGS = """
    SELECT * FROM setting_changes WHERE snapshot_id = ? AND setting NOT LIKE 'recipe.airflow.%'
    ORDER BY setting
"""
_SNAPSHOTS = """
    SELECT snapshots.*, split_part(snapshot_id, '-', 1)::INTEGER AS number,
        value, ci_low, ci_high
    FROM snapshots
    LEFT JOIN (
        FROM system_scores WHERE system = 'best' AND measure = 'nDCG@10' AND query_set = ?
    ) USING (snapshot_id)
    ORDER BY snapshot_id DESC LIMIT ?
"""


def changes(subject: Subject) -> dict[str, Any] | None:
    snapshot_id = subject.build["snapshot_id"]
    if not (counts := subject.row("FROM snapshot_changes WHERE snapshot_id = ?", snapshot_id)):
        return None
    tests, gains = subject.rows(_GATE, snapshot_id), []
    if tests:
        plotted = tests[0]["baseline_id"], tests[0]["query_set"], tests[0]["measure"]
        gains = gain_bars(subject, _GAINS, snapshot_id, *plotted)
    worst = f"SELECT * FROM ({_REGRESSIONS}) ORDER BY after - before, query_set, query_id"
    return {
        "counts": counts,
        "tests": tests,
        "totals": subject.rows(_TOTALS, snapshot_id, counts["parent_id"]),
        "gains": gains,
        "regressions": subject.first(10, worst, snapshot_id),
        "settings": subject.first(12, _SETTINGS, snapshot_id),
    }


def history(subject: Subject) -> dict[str, Any] | None:
    query_set = subject.headline and subject.headline["query_set"]
    snapshots = subject.rows(_SNAPSHOTS, query_set, _HISTORY)
    return {"snapshots": snapshots[::-1]} if len(snapshots) > 1 else None
