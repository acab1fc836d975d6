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
from passagework.ranking.query_models import QueryModels
from passagework.ranking.searcher import Searcher
from passagework.systems import Bm25, Dense, Learned

# Doc2Query++ scores a passage as this share of its best query's similarity, and the rest its own.
_QUERY_SHARE = 0.5


class Prepared(NamedTuple):
    words: str
    question: str
    """For neural stages: the same words, or their rewriting."""
    allowed: Allowed | None
    models: QueryModels


def _bm25(searcher: Searcher, spec: Bm25, prepared: Prepared, depth: int) -> Ranked:
    index = searcher.lucene

    def search(weights: dict[str, float], count: int) -> Ranked:
        return index.search(weights, count, spec.k1, spec.b, spec.doc2query, prepared.allowed)

    terms = index.terms(prepared.words)
    if spec.reformulate:
        assert searcher.setup.reformulator
        networks = searcher.weights(searcher.setup.reformulator)
        return searcher.reformulation.search(networks, terms, search, depth)
    weights: dict[str, float] = dict(Counter(terms))
    return search(searcher.rm3.expand(weights, search) if spec.rm3 else weights, depth)


def _dense(searcher: Searcher, spec: Dense, prepared: Prepared, depth: int) -> Ranked:
    index, vector = (
        searcher.faiss(spec.model),
        prepared.models.vector(spec.model, prepared.question),
    )
    if spec.rocchio:
        vector = rocchio(index, vector, prepared.allowed)
    if not spec.doc2query:
        return index.search(vector, depth, prepared.allowed)
    queries, depth = searcher.faiss(queries_index(spec.model)), max(depth, POOL)
    rows = np.union1d(
        *(one.search(vector, depth, prepared.allowed).rows for one in (index, queries))
    )
    own, written = index.similarity(vector, rows), queries.similarity(vector, rows)
    # A passage whose queries were all filtered out stands on its own similarity.
    written = np.where(np.isnan(written), own, written)
    return ranked(rows, (1 - _QUERY_SHARE) * own + _QUERY_SHARE * written)


def _splade(searcher: Searcher, _: Learned, prepared: Prepared, depth: int) -> Ranked:
    return searcher.splade.search_impacts(
        prepared.models.impacts(prepared.question), depth, prepared.allowed
    )


def _colbert(searcher: Searcher, _: Learned, prepared: Prepared, depth: int) -> Ranked:
    return searcher.colbert.search(
        prepared.models.token_vectors(prepared.question), depth, prepared.allowed
    )


class Kind(NamedTuple):
    search: Callable[[Searcher, Any, Prepared, int], Ranked]
    sparse: bool
    """Passages that it does not return score zero."""


RETRIEVERS = {
    "bm25": Kind(_bm25, sparse=True),
    "dense": Kind(_dense, sparse=False),
    "splade": Kind(_splade, sparse=True),
    "colbert": Kind(_colbert, sparse=False),
}
