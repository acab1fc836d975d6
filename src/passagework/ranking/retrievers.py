"""Every retriever, behind one signature. To add one, write a function and list it below."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from passagework.indexes.allowed import Allowed
from passagework.indexes.faiss_index import queries_index
from passagework.indexes.ranked import Ranked, ranked
from passagework.ranking.feedback import rocchio
from passagework.ranking.fusion import POOL
from passagework.ranking.parts import Parts
from passagework.ranking.query_models import QueryModels
from passagework.systems import Bm25, Dense, Learned

# Doc2Query++ scores a passage as this share of its best query's similarity, and the rest its own.
_QUERY_SHARE = 0.5


class Ask(NamedTuple):
    words: str
    question: str
    """For neural stages: the same words, or their rewriting."""
    allowed: Allowed | None
    models: QueryModels


def _bm25(parts: Parts, spec: Bm25, ask: Ask, depth: int) -> Ranked:
    index = parts.lucene

    def search(weights: dict[str, float], count: int) -> Ranked:
        return index.search(weights, count, spec.k1, spec.b, spec.doc2query, ask.allowed)

    terms = index.terms(ask.words)
    if spec.reformulate:
        assert parts.setup.reformulator
        networks = parts.weights(parts.setup.reformulator)
        return parts.reformulation.search(networks, terms, search, depth)
    weights: dict[str, float] = dict(Counter(terms))
    return search(parts.rm3.expand(weights, search) if spec.rm3 else weights, depth)


def _dense(parts: Parts, spec: Dense, ask: Ask, depth: int) -> Ranked:
    index, vector = parts.faiss(spec.model), ask.models.vector(spec.model, ask.question)
    if spec.rocchio:
        vector = rocchio(index, vector, ask.allowed)
    if not spec.doc2query:
        return index.search(vector, depth, ask.allowed)
    queries, depth = parts.faiss(queries_index(spec.model)), max(depth, POOL)
    rows = np.union1d(*(one.search(vector, depth, ask.allowed).rows for one in (index, queries)))
    own, written = index.similarity(vector, rows), queries.similarity(vector, rows)
    # A passage whose queries were all filtered out stands on its own similarity.
    written = np.where(np.isnan(written), own, written)
    return ranked(rows, (1 - _QUERY_SHARE) * own + _QUERY_SHARE * written)


def _splade(parts: Parts, _: Learned, ask: Ask, depth: int) -> Ranked:
    return parts.splade.search_impacts(ask.models.impacts(ask.question), depth, ask.allowed)


def _colbert(parts: Parts, _: Learned, ask: Ask, depth: int) -> Ranked:
    return parts.colbert.search(ask.models.token_vectors(ask.question), depth, ask.allowed)


class Kind(NamedTuple):
    search: Callable[[Parts, Any, Ask, int], Ranked]
    sparse: bool
    """Passages that it does not return score zero."""


RETRIEVERS = {
    "bm25": Kind(_bm25, sparse=True),
    "dense": Kind(_dense, sparse=False),
    "splade": Kind(_splade, sparse=True),
    "colbert": Kind(_colbert, sparse=False),
}
