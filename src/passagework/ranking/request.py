"""One query against one snapshot."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import NamedTuple

import numpy as np

from passagework.indexes.ranked import NOTHING, Ranked, ranked
from passagework.ranking.constraints import Constraints
from passagework.ranking.coverage import merged
from passagework.ranking.filters import Filters
from passagework.ranking.fusion import POOL, Leg, fuse, reranked
from passagework.ranking.parts import Parts
from passagework.ranking.query_models import QueryModels
from passagework.ranking.retrievers import RETRIEVERS, Ask
from passagework.ranking.syntax import parse
from passagework.systems import Retriever, System

_threads = ThreadPoolExecutor(thread_name_prefix="retriever")
_KEPT = "uncovered documents in place"


class Stage(NamedTuple):
    step: str
    """retrieve, fuse or rerank."""
    name: str
    ranking: Ranked


class Result(NamedTuple):
    ranking: Ranked
    stages: list[Stage]
    ask: Ask
    notes: list[str]


class Request:
    """Keeps each retriever's candidates, so that ranking it with more systems costs little."""

    def __init__(
        self,
        parts: Parts,
        query: str,
        filters: Filters | None = None,
        reasoning: str | None = None,
        *,
        side_by_side: bool = True,
    ) -> None:
        self.parts = parts
        self.query = parse(query, plain=parts.setup.query_syntax == "plain")
        self.models = QueryModels(parts)
        self._constraints = Constraints(parts, self.query.excluded, filters)
        self._reasoning, self._side_by_side = reasoning, side_by_side
        self._candidates: dict[tuple[object, ...], Ranked] = {}

    def passages(self, system: System, depth: int, per_document: int | None = None) -> Result:
        """The best `depth` passages. A deeper ranking starts with the same ones."""
        if (split := self.parts.covered.split(system)) is None:
            return self._top(system, self.ask(system), depth, per_document)
        lesser, covered = split
        base = self.passages(lesser, depth, per_document)
        if not covered.any():
            return base
        is_covered = covered[self.parts.catalog.document_of[base.ranking.rows]]
        wanted = depth - int(np.sum(~is_covered))
        full = self._top(system, (base.ask, base.notes), wanted or 1, per_document, covered)
        ranking = merged(base.ranking, is_covered, full.ranking.rows).top(depth)
        return full._replace(ranking=ranking, stages=[*full.stages, Stage("fuse", _KEPT, ranking)])

    def _top(
        self,
        system: System,
        asked: tuple[Ask, list[str]],
        depth: int,
        per_document: int | None,
        documents: np.ndarray | None = None,
    ) -> Result:
        """`documents` is a mask of those to keep, after all have been ranked."""
        if per_document is None and documents is None:
            return self._rank(system, *asked, depth)
        catalog, wanted = self.parts.catalog, depth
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
        rows, scores = self.passages(system, depth, per_document=1).ranking
        return self.parts.catalog.docids(self.parts.catalog.document_of[rows]), scores

    def ask(self, system: System) -> tuple[Ask, list[str]]:
        """The query as retrievers get it, relaxed until it matches something, and any notes."""
        question, failure = self._question if system.rewrite else (self.query.text, None)
        for required, note in self.query.relaxations():  # noqa: B007
            allowed = self._constraints.allowed(required)
            ask = Ask(self.query.text, question, allowed, self.models)
            if not required or (allowed and allowed.count and self._finds_any(system, ask)):
                break
        return ask, [text for text in (*self.query.notes, note, failure) if text]

    def retrieve(self, retriever: Retriever, ask: Ask, depth: int) -> Ranked:
        key = retriever.model_copy(update={"weight": 1}), ask, depth
        if key not in self._candidates:
            found = NOTHING
            if ask.words and (ask.allowed is None or ask.allowed.count):
                found = RETRIEVERS[retriever.kind].search(self.parts, retriever, ask, depth)
            self._candidates[key] = found
        return self._candidates[key]

    @cached_property
    def _question(self) -> tuple[str, str | None]:
        text = self.query.text
        return self.models.question(text, self._reasoning) if text else (text, None)

    def _finds_any(self, system: System, ask: Ask) -> bool:
        return self._has_no_terms or any(
            len(self.retrieve(one, ask, 1).rows) for one in system.retrievers
        )

    @cached_property
    def _has_no_terms(self) -> bool:
        return not self.parts.lucene.terms(self.query.text)

    def _rank(self, system: System, ask: Ask, notes: list[str], depth: int) -> Result:
        first, *others = system.retrievers
        wanted = max(depth, POOL if others else 0, (system.rerank and system.rerank.depth) or 0)
        run = _threads.map if self._side_by_side else map
        rest = run(lambda one: self.retrieve(one, ask, wanted), others)
        found = [self.retrieve(first, ask, wanted), *rest]
        pairs = list(zip(system.retrievers, found, strict=True))
        stages = [Stage("retrieve", one.label, ranking) for one, ranking in pairs]
        ranking = found[0]
        if others:
            legs = [Leg(found, one.weight, RETRIEVERS[one.kind].sparse) for one, found in pairs]
            ranking = fuse(legs, system.fusion)
            stages.append(Stage("fuse", f"fusion({system.fusion})", ranking))
        if not len(ranking.rows) and ask.allowed and self._is_constrained(ask):
            # `site:` alone, or a phrase of stop words, matches passages but gives nothing to score.
            rows = np.flatnonzero(ask.allowed.mask)[:depth]
            return Result(ranked(rows, np.zeros(len(rows))), stages, ask, notes)
        if rerank := system.rerank:
            rows = ranking.rows[: rerank.depth]
            relevance = self.models.relevance(str(rerank.model), ask.question, rows)
            ranking = reranked(ranking, relevance, rerank.blend or 0)
            stages.append(Stage("rerank", rerank.label, ranking))
        return Result(ranking.top(depth), stages, ask, notes)

    def _is_constrained(self, ask: Ask) -> bool:
        """Whether a phrase or a site is still required."""
        return ask.allowed is not self._constraints.allowed(())
