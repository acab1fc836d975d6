"""Scoring many systems on the same queries, from shortlists that are retrieved once."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from passagework import progress
from passagework.evaluation.grading import Grader, Question
from passagework.evaluation.judgments import SYNTHETIC, Judged
from passagework.evaluation.measures import PRIMARY
from passagework.indexes.ranked import Ranked
from passagework.ranking.fusion import POOL, reranked
from passagework.ranking.request import Request
from passagework.ranking.searcher import Searcher
from passagework.recipe import Evaluate
from passagework.systems import Retriever, System
from passagework.tuning.shortlists import Evidence, PassageScorer, ShortlistScorer

# From each retriever. Ten documents are nearly always among so many passages.
_SHORTLISTED = 100

type Scores = dict[System, np.ndarray]


class Trials:
    """Each method gives the `measure` of each query under each of several related systems."""

    def __init__(
        self,
        searcher: Searcher,
        judged: Sequence[Judged],
        scratch: Path,
        measure: str = PRIMARY,
        settings: Evaluate | None = None,
    ) -> None:
        self._measure, self._grader = measure, Grader(searcher, settings or Evaluate())
        self._questions = [self._grader.question(one) for one in judged]
        self.searcher, self.scratch = searcher, scratch
        self.are_generated = judged[0].query_set == SYNTHETIC
        self._requests = [Request(searcher, one.query) for one in judged]
        self.queries = [request.query.text for request in self._requests]
        self._evidence = [_evidence(searcher, one) for one in self._questions]
        self._retrieve = cache(self._retrieve_all)

    def fused(self, systems: Sequence[System]) -> Scores:
        """For systems that fuse by scores and do not re-rank."""
        legs = list(dict.fromkeys(_unweighted(one) for s in systems for one in s.retrievers))
        rankings = [self._retrieve(leg, POOL) for leg in legs]
        shortlists = self.shortlists(legs, POOL)
        shares = np.array(
            [
                np.concatenate(
                    [
                        request.leg(leg, ranking).shares(rows)
                        for request, ranking, rows in zip(
                            self._requests, found, shortlists, strict=True
                        )
                    ]
                )
                for leg, found in zip(legs, rankings, strict=True)
            ]
        )
        returned, shares, scorer = (
            ~np.isnan(shares),
            np.nan_to_num(shares),
            self.scorer(shortlists),
        )
        scores = {}
        for system in systems:
            used = [legs.index(_unweighted(one)) for one in system.retrievers]
            fused = np.array([one.weight for one in system.retrievers]) @ shares[used]
            scores[system] = scorer.measure(np.where(returned[used].any(axis=0), fused, -np.inf))
        return scores

    def reranked(self, systems: Sequence[System]) -> Scores:
        """For systems that differ only in how they re-rank."""
        first = systems[0].model_copy(update={"rerank": None})
        depths = [system.rerank.depth or 0 for system in systems if system.rerank]
        depth = max(depths, default=0)
        (model,) = {str(system.rerank.model) for system in systems if system.rerank} or {""}
        rankings, relevances = [], []
        with progress.bar("tune: re-rank", len(self._requests), "queries") as bar:
            for request in self._requests:
                ranking, _, prepared, _ = request.passages(first, depth + _SHORTLISTED)
                rows = ranking.rows[:depth]
                rankings.append(ranking)
                relevances.append(
                    request.models.relevance(model, prepared.question, rows) if depth else rows
                )
                bar.update()
        scorer, scores = self.scorer([np.sort(ranking.rows) for ranking in rankings]), {}
        for system in systems:
            final = rankings
            if rerank := system.rerank:
                pairs = zip(rankings, relevances, strict=True)
                final = [
                    reranked(r, found[: rerank.depth], rerank.blend or 0) for r, found in pairs
                ]
            scores[system] = scorer.measure(
                np.concatenate([r.scores[np.argsort(r.rows)] for r in final])
            )
        return scores

    def _retrieve_all(self, retriever: Retriever, depth: int) -> list[Ranked]:
        alone = System(retrievers=(retriever,))
        return [r.retrieve(retriever, r.prepare(alone)[0], depth) for r in self._requests]

    def shortlists(self, legs: Sequence[Retriever], depth: int = _SHORTLISTED) -> list[np.ndarray]:
        """For each query, the rows that any of these retrievers puts near the top."""
        return [
            np.unique(np.concatenate([ranking.rows[:_SHORTLISTED] for ranking in of_query]))
            for of_query in zip(*(self._retrieve(leg, depth) for leg in legs), strict=True)
        ]

    def scorer(self, shortlists: list[np.ndarray]) -> ShortlistScorer | PassageScorer:
        given = shortlists, self.searcher.catalog.document_of, self._evidence
        if self._measure == PRIMARY:
            return ShortlistScorer(*given)
        graders = [partial(self._grader.score, one, self._measure) for one in self._questions]
        return PassageScorer(*given, graders)


def _unweighted(retriever: Retriever) -> Retriever:
    return retriever.model_copy(update={"weight": 1})


def _evidence(searcher: Searcher, question: Question) -> Evidence:
    find, qrels = searcher.catalog.find, question.qrels
    gains = {n: grade for docid, grade in qrels.items() if (n := find(docid)) is not None}
    return Evidence(gains, [*qrels.values()], find(question.itself) if question.itself else None)
