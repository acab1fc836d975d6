"""What a build made of its input, and how long it took."""

from typing import Any

from passagework.reports.geometry import round_step
from passagework.reports.subject import Subject

_BINS = 40
_LENGTHS = """
    SELECT median(words) AS median, max(words) AS longest, quantile_disc(words, 0.99) AS top
    FROM passages HAVING count(*) > 0
"""
_HISTOGRAM = """
    SELECT least(greatest(words - 1, 0) // $1, $2) * $1 AS above, count(*) AS passages
    FROM passages GROUP BY 1 ORDER BY 1
"""
_FIDELITY = """
    SELECT count(*) AS files, sum(plain_words) AS words, sum(lost_words) AS lost
    FROM fidelity HAVING count(*) > 0
"""
_WORST = "SELECT * FROM fidelity WHERE lost_words > 0 ORDER BY lost_share DESC, docid"
_PROBLEMS = {
    "sources": "SELECT * FROM source_counts WHERE snapshot_id = ? ORDER BY read DESC, source",
    # One of each kind comes before a second of any.
    "rejects": """
        SELECT * FROM rejects WHERE snapshot_id = ?
        ORDER BY row_number() OVER (PARTITION BY kind ORDER BY source), kind
    """,
    "coverage": "SELECT * FROM coverage WHERE snapshot_id = ? ORDER BY stage, target",
    "unread": "SELECT * FROM unread_pages WHERE snapshot_id = ? ORDER BY state, docid, page",
    "truncation": "SELECT * FROM truncation WHERE snapshot_id = ? ORDER BY stage, model",
    "skipped": "SELECT * FROM skipped_passages WHERE snapshot_id = ? ORDER BY stage, reason",
    "duplicates": "SELECT * FROM duplicates WHERE snapshot_id = ? ORDER BY similarity DESC, docid",
}


def corpus(subject: Subject) -> dict[str, Any]:
    snapshot_id = subject.build["snapshot_id"]
    if lengths := subject.row(_LENGTHS):
        # The longest hundredth shares the last bar, or one huge document would flatten the rest.
        width = int(round_step(max(lengths["top"] / _BINS, 1)))
        bars = subject.rows(_HISTOGRAM, width, lengths["top"] // width)
        lengths |= {"width": width, "bars": bars}
    found = {name: subject.first(8, query, snapshot_id) for name, query in _PROBLEMS.items()}
    return found | {
        "lengths": lengths,
        "fidelity": subject.row(_FIDELITY),
        "worst": subject.first(8, _WORST),
    }


def time(subject: Subject) -> dict[str, Any] | None:
    stages = subject.rows("FROM stage_totals WHERE snapshot_id = ?", subject.build["snapshot_id"])
    return {"stages": stages} if stages else None
