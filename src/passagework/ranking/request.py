"""One query against one snapshot."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import NamedTuple

import numpy as np

from passagework import registry
from passagework.indexes.allowed import Allowed
from passagework.indexes.ranked import NOTHING, Ranked, ranked
from passagework.ranking.constraints import Constraints
from passagework.ranking.coverage import merged
from passagework.ranking.filters import Filters
from passagework.ranking.fusion import POOL, Leg, fuse, reranked
from passagework.ranking.literals import Literals
from passagework.ranking.query_models import QueryModels
from passagework.ranking.searcher import Searcher
from passagework.systems import Retriever, System

_threads = ThreadPoolExecutor(thread_name_prefix="retriever")
_KEPT = "uncovered documents in place"
# What having a query's flags and symbols is worth, beside being the best for all its retrievers.
_LITERALS = 0.5


class Prepared(NamedTuple):
    """A query as retrievers get it."""

    words: str
    question: str
    """For neural stages: the same words, or their rewriting."""
    allowed: Allowed | None
    models: QueryModels


class Stage(NamedTuple):
    step: str
    """retrieve, fuse or rerank."""
    name: str
    ranking: Ranked
    by_document: bool = False


class Result(NamedTuple):
    ranking: Ranked
    stages: list[Stage]
    prepared: Prepared
    notes: list[str]


class Request:
    """Keeps each retriever's deepest ranking, so that other systems and depths cost little."""

    def __init__(
        self,
        searcher: Searcher,
        query: str,
        filters: Filters | None = None,
        reasoning: str | None = None,
        *,
        side_by_side: bool = True,
    ) -> None:
        self.searcher = searcher
        self._literals = Literals(searcher)
        self.query = self._literals.read(query)
        self.models = QueryModels(searcher)
        self._constraints = Constraints(searcher, self.query.excluded, filters)
        self._reasoning, self._side_by_side = reasoning, side_by_side
        self._retrieved: dict[tuple[object, ...], tuple[int, Ranked]] = {}
        self._documents: dict[tuple[System, int], tuple[list[str], np.ndarray]] = {}

    def passages(self, system: System, depth: int, per_document: int | None = None) -> Result:
        """The best `depth` passages. A deeper ranking starts with the same ones."""
        if (split := self.searcher.covered.split(system)) is None:
            return self._top(system, self.prepare(system), depth, per_document)
        lesser, covered = split
        base = self.passages(lesser, depth, per_document)
        if not covered.any():
            return base
        is_covered = covered[self.searcher.catalog.document_of[base.ranking.rows]]
        wanted = depth - int(np.sum(~is_covered))
        full = self._top(system, (base.prepared, base.notes), wanted or 1, per_document, covered)
        ranking = merged(base.ranking, is_covered, full.ranking.rows).top(depth)
        return full._replace(ranking=ranking, stages=[*full.stages, Stage("fuse", _KEPT, ranking)])

    def _top(
        self,
        system: System,
        asked: tuple[Prepared, list[str]],
        depth: int,
        per_document: int | None,
        documents: np.ndarray | None = None,
    ) -> Result:
        """`documents` is a mask of those to keep, after all have been ranked."""
        if per_document is None and documents is None:
            return self._rank(system, *asked, depth)
        catalog = self.searcher.catalog
        # Searching again costs more than searching a little deeper.
        wanted = depth if len(catalog) == catalog.documents.num_rows else depth + depth // 4
        possible = min(depth, (per_document or depth) * catalog.documents.num_rows)
        while True:
            result = self._rank(system, *asked, wanted)
            kept = result.ranking
            if documents is not None:
                among = documents[catalog.document_of[kept.rows]]
                kept = Ranked(kept.rows[among], kept.scores[among])
            if per_document:
                kept = kept.limited(catalog.document_of, per_document)
            if len(kept.rows) >= possible or len(result.ranking.rows) < wanted:
                return result._replace(ranking=kept.top(depth))
            wanted *= 4

    def documents(self, system: System, depth: int) -> tuple[list[str], np.ndarray]:
        """The best `depth` documents and their scores. A document scores as its best passage."""
        if (system, depth) not in self._documents:
            catalog, (rows, scores) = self.searcher.catalog, self.passages(system, depth, 1).ranking
            self._documents[system, depth] = catalog.docids(catalog.document_of[rows]), scores
        return self._documents[system, depth]

    def prepare(self, system: System) -> tuple[Prepared, list[str]]:
        """The query as retrievers get it, relaxed until it matches something, and any notes."""
        question, failure = self._question if system.rewrite else (self.query.text, None)
        for required, note in self.query.relaxations():  # noqa: B007
            allowed = self._constraints.allowed(required)
            prepared = Prepared(self.query.text, question, allowed, self.models)
            if not required or (allowed and allowed.count and self._finds_any(system, prepared)):
                break
        return prepared, [text for text in (*self.query.notes, note, failure) if text]

    def retrieve(self, retriever: Retriever, prepared: Prepared, depth: int) -> Ranked:
        if not prepared.words or (prepared.allowed and not prepared.allowed.count):
            return NOTHING
        key = retriever.model_copy(update={"weight": 1}), prepared
        searched, found = self._retrieved.get(key, (0, NOTHING))
        if searched < depth:
            signal = registry.signals()[retriever.kind]
            found = signal.search(self.searcher, retriever, prepared, depth)
            self._retrieved[key] = depth, found
        return found.top(depth)

    def leg(self, retriever: Retriever, ranking: Ranked) -> Leg:
        signal = registry.signals()[retriever.kind]
        document_of = self.searcher.catalog.document_of if signal.by_document else None
        return Leg(ranking, retriever.weight, signal.sparse, document_of)

    @cached_property
    def _question(self) -> tuple[str, str | None]:
        text = self.query.text
        return self.models.question(text, self._reasoning) if text else (text, None)

    def _finds_any(self, system: System, prepared: Prepared) -> bool:
        return self._has_no_terms or any(
            len(self.retrieve(one, prepared, 1).rows) for one in system.retrievers
        )

    @cached_property
    def _has_no_terms(self) -> bool:
        return not self.searcher.lucene.terms(self.query.text)

    def _rank(self, system: System, prepared: Prepared, notes: list[str], depth: int) -> Result:
        first, *others = system.retrievers
        pool = POOL if others or self.query.literals else 0
        wanted = max(depth, pool, (system.rerank and system.rerank.depth) or 0)
        run = _threads.map if self._side_by_side else map
        rest = run(lambda one: self.retrieve(one, prepared, wanted), others)
        found = [self.retrieve(first, prepared, wanted), *rest]
        legs = [
            (one, self.leg(one, some)) for one, some in zip(system.retrievers, found, strict=True)
        ]
        stages = [
            Stage("retrieve", one.label, leg.ranking, leg.document_of is not None)
            for one, leg in legs
        ]
        ranking, fused = found[0], [leg for _, leg in legs]
        share = _LITERALS * sum(leg.weight for leg in fused) / (len(self.query.literals) or 1)
        for literal in self.query.literals:
            holders = self._literals.holders(literal, prepared.words, prepared.allowed)
            stages.append(Stage("retrieve", f"literal({literal})", holders))
            if len(holders.rows):
                fused.append(Leg(holders, share, sparse=True))
        if len(fused) > 1:
            ranking = fuse(fused, system.fusion)
            stages.append(Stage("fuse", f"fusion({system.fusion})", ranking))
        if not len(ranking.rows) and prepared.allowed and self._is_constrained(prepared):
            # `site:` alone, or a phrase of stop words, matches passages but gives nothing to score.
            rows = np.flatnonzero(prepared.allowed.mask)[:depth]
            return Result(ranked(rows, np.zeros(len(rows))), stages, prepared, notes)
        if (rerank := system.rerank) and prepared.words:
            rows = ranking.rows[: rerank.depth]
            relevance = self.models.relevance(str(rerank.model), prepared.question, rows)
            ranking = reranked(ranking, relevance, rerank.blend or 0)
            stages.append(Stage("rerank", rerank.label, ranking))
        return Result(ranking.top(depth), stages, prepared, notes)

    def _is_constrained(self, prepared: Prepared) -> bool:
        """Whether a phrase or a site is still required."""
        return prepared.allowed is not self._constraints.allowed(())
