"""Is a draft's `best` worse than a baseline's? A paired test on the same judgments."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

import numpy as np

from passagework.evaluation.judgments import SYNTHETIC, Judged, resolve
from passagework.evaluation.measures import PRIMARY, Scorer
from passagework.indexes.catalog import Catalog
from passagework.ranking.coverage import without
from passagework.ranking.request import Request
from passagework.ranking.searcher import Searcher
from passagework.recipe import Gate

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
    before: float
    after: float
    # For a query that got worse: the relevant document that lost most, and why.
    docid: str | None = None
    rank_before: int | None = None
    rank_after: int | None = None
    cause: str | None = None


def compare(baseline: Searcher, draft: Searcher, judged: Iterable[Judged]) -> list[Change]:
    """Only evidence that both snapshots hold counts: deleting a document is not ranking worse."""
    both = baseline, draft
    changes, partial = [], {signal for side in both for signal in side.covered.partial}
    for one in judged:
        shared = {
            docid: relevance
            for docid, relevance in one.qrels.items()
            if relevance > 0 and all(side.catalog.find(docid) is not None for side in both)
        }
        if not shared:
            continue
        # Generated queries favour BM25, and would take a growing coverage for a decline.
        left_out = partial if one.query_set == SYNTHETIC else set()
        runs = [
            Request(side, one.query).documents(without(side.system("best"), left_out), _DEPTH)[0]
            for side in both
        ]
        before, after = (
            Scorer(resolve(shared, side.catalog), [PRIMARY])(run)[PRIMARY]
            for side, run in zip(both, runs, strict=True)
        )
        why = _explain(baseline, draft, shared, *runs) if after < before else ()
        changes.append(Change(one.query_set, one.query_id, one.query, before, after, *why))
    return changes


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
