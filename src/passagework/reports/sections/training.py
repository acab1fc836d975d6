"""The models that were trained on this corpus."""

from itertools import groupby
from typing import Any

from passagework.reports import formats
from passagework.reports.subject import Subject
from passagework.workspace.tables import Row

_MODELS = 8


def training(subject: Subject) -> dict[str, Any] | None:
    models = subject.first(_MODELS, "SELECT * FROM trained_models ORDER BY created_at DESC")
    return {"models": [model_details(subject, row) for row in models]} if models else None


def model_details(subject: Subject, model: Row) -> Row:
    name = model["model"]
    results = subject.rows("FROM training_comparisons WHERE model = ?", name)
    points = subject.rows("FROM training_curves WHERE model = ? ORDER BY stage_number, step", name)
    terms = subject.rows("FROM generated_terms WHERE model = ? ORDER BY generator", name)
    return model | {
        "results": results,
        "verdict": _verdict([row for row in results if row["priority"] == 1 and row["is_main"]]),
        "curves": [list(stage) for _, stage in groupby(points, lambda row: row["stage"])],
        "terms": [
            f"The {row['generator']} generator wrote {row['copied']:,} terms that are copied from "
            f"the passage and {row['new']:,} that are new "
            f"({formats.percent(row['new'] / max(1, row['copied'] + row['new']))})."
            for row in terms
        ],
    }


def _verdict(rows: list[Row]) -> str:
    """Against the strongest baseline."""
    row = max(rows, key=lambda one: one["baseline_value"])
    labelled = " (model-labelled)" if row["model_labelled"] else ""
    queries = formats.counted(row["queries"], "held-out query", "held-out queries")
    sure = "is significant" if row["significant"] else "may be chance"
    outcome = f"a {'gain' if row['difference'] > 0 else 'loss'} that {sure}"
    return (
        f"On {queries} of {row['query_set']!r}{labelled}, {row['measure']} is "
        f"{formats.score(row['value'])}, against {formats.score(row['baseline_value'])} for the "
        f"best baseline ({row['baseline']}): {outcome if row['difference'] else 'no change'}."
    )
