"""Ranking the same queries in a baseline and in a draft."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from passagework.evaluation import ahead
from passagework.evaluation.grading import Grader
from passagework.evaluation.judgments import SYNTHETIC, Judged, document_id
from passagework.evaluation.leaders import DEPTH, Leaders
from passagework.evaluation.measures import ANSWERED, MEASURES, PRIMARY, Scorer
from passagework.gating.reading import Reading
from passagework.gating.renames import Renames
from passagework.indexes.catalog import Catalog
from passagework.ranking.coverage import without
from passagework.ranking.request import Request
from passagework.ranking.searcher import Searcher
from passagework.recipe import Recipe
from passagework.systems import System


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


class Compared(NamedTuple):
    """One query."""

    unit: str
    """Its id, or its document's if it is generated, since those stand or fall together."""
    changes: list[Change]
    """By the measure that decides, and then by Answered if that is another."""
    among_shared: float = 0
    """Its gain in nDCG@10 if the documents that only one side has are left out."""
    unexcused: float = 0
    """The part of that which new settings or a doubtful edit may have caused."""


def by_unit(gains: Iterable[tuple[str, float]]) -> dict[str, float]:
    found = defaultdict(list)
    for unit, gain in gains:
        found[unit].append(gain)
    return {unit: fmean(some) for unit, some in found.items()}


class Comparison:
    def __init__(
        self,
        baseline: Searcher,
        draft: Searcher,
        renames: Renames,
        recipe: Recipe,
        leaders: tuple[Leaders, Leaders],
        *,
        same_settings: bool,
    ) -> None:
        self._is_alike = same_settings and baseline.setup == draft.setup
        self.reading = Reading(baseline, draft, renames)
        self._both = Grader(baseline, recipe.evaluate), Grader(draft, recipe.evaluate)
        self._baseline, self._draft, self._renames = baseline, draft, renames
        self._measure, self._leaders = recipe.tune.measure, leaders
        self.followed: dict[str, str] = {}
        """The draft's id for each judged document that it has under another."""

    def of(self, queries: list[Judged]) -> list[Compared]:
        """One query set, by `tune.measure`, or by nDCG@10 if it has no judgments for that."""
        generated = queries[0].query_set == SYNTHETIC
        shared = [pair for pair in map(self._shared, queries) if pair[0].qrels]
        measure = PRIMARY if generated else self._measure
        scored = [pair for pair in shared if self._can_score(pair, measure)]
        # Generated queries favour BM25, and would take a growing coverage for a decline.
        partial = {name for side in self._both for name in side.searcher.covered.partial}
        pairs, searchers = scored or shared, (self._baseline, self._draft)
        systems = [without(s.system("best"), partial if generated else set()) for s in searchers]
        known = [self._recalled(one, systems) for one, _ in pairs]
        asked = [(one.query, not runs) for (one, _), runs in zip(pairs, known, strict=True)]
        sides = [
            ahead.requests(searcher, [(query, [best] * is_new) for query, is_new in asked], DEPTH)
            for searcher, best in zip(searchers, systems, strict=True)
        ]
        return [
            self._compared(pair, measure if scored else PRIMARY, runs, requests, systems)
            for pair, runs, *requests in zip(pairs, known, *sides, strict=True)
        ]

    def _recalled(self, judged: Judged, systems: list[System]) -> list[list[str]]:
        """For both sides or neither, since evaluation searches an approximate index more widely."""
        found = (side.of(judged, best) for side, best in zip(self._leaders, systems, strict=True))
        runs = [run for run in found if run is not None]
        return runs if len(runs) == len(systems) else []

    def _can_score(self, pair: tuple[Judged, Judged], measure: str) -> bool:
        return all(side.can_score(one, measure) for side, one in zip(self._both, pair, strict=True))

    def _shared(self, judged: Judged) -> tuple[Judged, Judged]:
        """In each side's ids. Deleting is not ranking worse, so only shared documents count."""
        sides = [replace(judged, qrels={}, evidence={}) for _ in self._both]
        for judged_id, docid, ids in self._pairs(judged):
            for side, own in zip(sides, ids, strict=True):
                name = own + judged_id.removeprefix(docid)
                side.qrels[name] = judged.qrels[judged_id]
                if judged_id in judged.evidence:
                    side.evidence[name] = judged.evidence[judged_id]
            if ids[1] != docid and judged.query_set != SYNTHETIC:
                self.followed[docid] = ids[1]
        return sides[0], sides[1]

    def _pairs(self, judged: Judged) -> Iterator[tuple[str, str, tuple[str, str]]]:
        for judged_id in (one for one, relevance in judged.qrels.items() if relevance > 0):
            own, _, ordinal = judged_id.rpartition("#")
            for docid in [judged_id, *[own] * ordinal.isdecimal()]:
                if ids := self._renames.pair(docid):
                    yield judged_id, docid, ids
                    break

    def _compared(
        self,
        pair: tuple[Judged, Judged],
        measure: str,
        recalled: list[list[str]],
        requests: list[Request],
        systems: list[System],
    ) -> Compared:
        questions = [side.question(one) for side, one in zip(self._both, pair, strict=True)]
        runs = recalled or [
            question.documents(request, best, DEPTH)[0]
            for question, request, best in zip(questions, requests, systems, strict=True)
        ]
        scores, shared, only = [], [], (self._renames.removed, self._renames.added)
        for side, question, run, own, request, best in zip(
            self._both, questions, runs, only, requests, systems, strict=True
        ):
            scorer = Scorer(question.qrels, [*{PRIMARY, measure}.intersection(MEASURES)])
            scores.append(scorer(run) | side.passage_scores(question, request, best))
            shared.append((scorer, [docid for docid in run if docid not in own]))
        one, changes = pair[1], []
        for name in dict.fromkeys([measure, ANSWERED]):
            if all(name in side for side in scores):
                before, after = (side[name] for side in scores)
                why = self._explain(one, *runs) if after < before else ()
                changes.append(
                    Change(one.query_set, one.query_id, one.query, name, before, after, *why)
                )
        is_generated = one.query_set == SYNTHETIC
        unit = self._draft.catalog.kept_id(next(iter(one.qrels))) if is_generated else one.query_id
        before, after = (scorer(run[:10])[PRIMARY] for scorer, run in shared)
        if is_generated or before == after or not self._is_alike:
            return Compared(unit, changes, after - before, after - before)
        top = {docid for _, run in shared for docid in run[:10]}
        is_doubtful = any(self.reading.is_doubtful_edit(docid, one.query) for docid in top)
        return Compared(unit, changes, after - before, (after - before) * is_doubtful)

    def _explain(
        self, judged: Judged, old: list[str], new: list[str]
    ) -> tuple[str, int | None, int | None, str]:
        baseline, draft, earlier = self._baseline, self._draft, self._renames.in_baseline
        relevant = {document_id(one, draft.catalog): grade for one, grade in judged.qrels.items()}

        def ranks(docid: str) -> tuple[int | None, int | None]:
            return _rank(old, baseline.catalog, earlier(docid)), _rank(new, draft.catalog, docid)

        def loss(docid: str) -> float:
            before, after = (1 / np.log2(rank + 1) if rank else 0 for rank in ranks(docid))
            return float(relevant[docid] * (before - after))

        def differs(docid: str) -> bool:
            return baseline.catalog.text_hash(earlier(docid)) != draft.catalog.text_hash(docid)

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
