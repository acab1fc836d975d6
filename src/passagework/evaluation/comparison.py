"""Is a draft's `best` worse than a baseline's? A paired test on the same judgments."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from statistics import fmean
from typing import NamedTuple

import numpy as np

from passagework.evaluation.grading import Grader
from passagework.evaluation.judgments import SYNTHETIC, Judged, document_id
from passagework.evaluation.measures import MEASURES, PRIMARY, Scorer
from passagework.indexes.catalog import Catalog
from passagework.ranking.coverage import without
from passagework.ranking.request import Request
from passagework.ranking.searcher import Searcher
from passagework.recipe import Gate, Recipe

_SIGNIFICANCE = 0.05
# A generated query stops working when its passage is rewritten, however rightly. So these need
# stronger evidence, from enough documents that a few rewritten ones cannot supply it.
_SYNTHETIC_SIGNIFICANCE = 0.01
_SYNTHETIC_DOCUMENTS = 30
_DEPTH = 100


class Change(NamedTuple):
    query_set: str
    query_id: str
    query: str
    measure: str
    before: float
    after: float
    # For a query that got worse: the relevant document that lost most, and why.
    docid: str | None = None
    rank_before: int | None = None
    rank_after: int | None = None
    cause: str | None = None


def compare(
    baseline: Searcher, draft: Searcher, judged: Iterable[Judged], recipe: Recipe
) -> Iterator[Change]:
    """Each query set by `tune.measure`, or by nDCG@10 if it has no judgments for that."""
    both = Grader(baseline, recipe.evaluate), Grader(draft, recipe.evaluate)
    partial = {signal for side in both for signal in side.searcher.covered.partial}
    for name, group in groupby(judged, lambda one: one.query_set):
        shared = [one for one in (_shared(one, both) for one in group) if one.qrels]
        measure = PRIMARY if name == SYNTHETIC else recipe.tune.measure
        scored = [one for one in shared if all(side.can_score(one, measure) for side in both)]
        # Generated queries favour BM25, and would take a growing coverage for a decline.
        left_out = partial if name == SYNTHETIC else set()
        for one in scored or shared:
            yield _change(one, both, measure if scored else PRIMARY, left_out)


def _shared(judged: Judged, both: tuple[Grader, Grader]) -> Judged:
    """Only evidence that both snapshots hold counts: deleting a document is not ranking worse."""
    catalogs = [side.searcher.catalog for side in both]
    qrels = {
        docid: relevance
        for docid, relevance in judged.qrels.items()
        if relevance > 0 and all(one.find(document_id(docid, one)) is not None for one in catalogs)
    }
    evidence = {docid: found for docid, found in judged.evidence.items() if docid in qrels}
    return replace(judged, qrels=qrels, evidence=evidence)


def _change(one: Judged, both: tuple[Grader, Grader], measure: str, left_out: set[str]) -> Change:
    runs, values = [], []
    for side in both:
        question, request = side.question(one), Request(side.searcher, one.query)
        best = without(side.searcher.system("best"), left_out)
        runs.append(question.documents(request, best, _DEPTH)[0])
        if measure in MEASURES:
            values.append(Scorer(question.qrels, [measure])(runs[-1])[measure])
        else:
            values.append(side.passage_scores(question, request, best)[measure])
    (before, after), (baseline, draft) = values, (side.searcher for side in both)
    relevant = {document_id(docid, draft.catalog): grade for docid, grade in one.qrels.items()}
    why = _explain(baseline, draft, relevant, *runs) if after < before else ()
    return Change(one.query_set, one.query_id, one.query, measure, before, after, *why)


def verdict(changes: list[Change], judged: list[Judged], gate: Gate) -> tuple[float, bool]:
    """For one query set: the test's p-value, and whether the draft is worse."""
    if changes[0].query_set != SYNTHETIC:
        p_value = p_worse([change.after - change.before for change in changes], gate.margin)
        return p_value, p_value < _SIGNIFICANCE
    # One document's queries stand or fall together, so they count as one observation.
    source = {one.query_id: next(iter(one.qrels)) for one in judged if one.query_set == SYNTHETIC}
    by_document = defaultdict(list)
    for change in changes:
        by_document[source[change.query_id]].append(change.after - change.before)
    p_value = p_worse([fmean(gains) for gains in by_document.values()], gate.synthetic_margin)
    return p_value, p_value < _SYNTHETIC_SIGNIFICANCE and len(by_document) >= _SYNTHETIC_DOCUMENTS


def p_worse(gains: list[float], margin: float) -> float:
    """The one-sided paired t-test's p-value for "worse by more than `margin`"."""
    from scipy.special import stdtr

    excess = np.array(gains) + margin
    if len(excess) < 2:
        return 1.0
    error = excess.std(ddof=1) / np.sqrt(len(excess))
    if error < 1e-12:
        return float(excess.mean() >= 0)
    return float(stdtr(len(excess) - 1, excess.mean() / error))


def _explain(
    baseline: Searcher, draft: Searcher, relevant: dict[str, int], old: list[str], new: list[str]
) -> tuple[str, int | None, int | None, str]:
    def ranks(docid: str) -> tuple[int | None, int | None]:
        return _rank(old, baseline.catalog, docid), _rank(new, draft.catalog, docid)

    def loss(docid: str) -> float:
        before, after = (1 / np.log2(rank + 1) if rank else 0 for rank in ranks(docid))
        return float(relevant[docid] * (before - after))

    def differs(docid: str) -> bool:
        return baseline.catalog.text_hash(docid) != draft.catalog.text_hash(docid)

    docid = max(relevant, key=loss)
    before, after = ranks(docid)
    if differs(docid):
        cause = "the document's text changed"
    elif rivals := [other for other in new[: after or 10] if differs(other)]:
        cause = f"outranked by new or edited documents, such as {rivals[0]}"
    elif baseline.setup != draft.setup:
        cause = "the ranking settings or models changed"
    else:
        cause = "passage boundaries or corpus statistics changed"
    return docid, before, after, cause


def _rank(run: list[str], catalog: Catalog, docid: str) -> int | None:
    kept = catalog.kept_id(docid)
    return run.index(kept) + 1 if kept in run else None
