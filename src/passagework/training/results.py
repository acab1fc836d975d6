"""Filing a trained model's curves and its paired comparisons."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from passagework.evaluation.paired import against_baseline
from passagework.reports import facts
from passagework.training import loop
from passagework.training.job import TRAINED, Job, Measured, Score
from passagework.workspace.tables import Row
from passagework.workspace.trained import Record


def add(job: Job, model: str, record: Record, measured: Measured) -> None:
    about = {
        "kind": record.part,
        "created_at": record.created_at.replace(tzinfo=None),
        "snapshot_id": record.snapshot_id,
        "base": record.base and record.base.name,
        "base_revision": record.base and record.base.revision,
        "options": job.options.model_dump_json(exclude={"part"}, exclude_defaults=True),
        "training_queries": len(record.trained_on),
        "held_out_queries": len(record.held_out),
    }
    scores = [
        {"query_set": query.query_set, "query_id": query.query_id}
        | {"system": system, "measure": measure, "value": value}
        for system, query, measure, value in measured.scores
    ]
    rows = {
        "training_curves": loop.curves(job),
        "training_scores": scores,
        "training_results": list(_comparisons(measured.scores)),
        "generated_terms": list(measured.terms),
        "trained_models": [about],
    }
    name = model.rpartition("/")[2]
    for table, some in rows.items():
        facts.add(job.workspace, table, name, [row | {"model": model} for row in some], job.folder)


def _comparisons(scores: list[Score]) -> Iterator[Row]:
    groups: dict[tuple[str, bool, str], dict[str, list[float]]] = defaultdict(dict)
    for system, query, measure, value in scores:
        group = groups[query.query_set, query.model_labelled, measure]
        group.setdefault(system, []).append(value)
    for (query_set, labelled, measure), values in groups.items():
        ours = values.pop(TRAINED)
        for baseline, theirs in values.items():
            (test,) = against_baseline(theirs, [ours])
            test.pop("p_holm", None)
            yield test | {
                "query_set": query_set,
                "model_labelled": labelled,
                "measure": measure,
                "is_main": measure == scores[0].measure,
                "baseline": baseline,
                "queries": len(ours),
                "baseline_value": fmean(theirs),
                "value": fmean(ours),
            }
