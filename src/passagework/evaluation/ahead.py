"""Retrieving for many queries on all cores, ahead of the one thread that scores them."""

from collections.abc import Iterable, Iterator

from passagework.ranking.request import Request
from passagework.ranking.searcher import Searcher
from passagework.systems import System
from passagework.workers import on_all_cores

# In a smaller index a search is mostly Python's work, which threads cannot share.
_FEW_PASSAGES = 20_000


def requests(
    searcher: Searcher, asked: Iterable[tuple[str, Iterable[System]]], depth: int
) -> Iterator[Request]:
    """A request for each query, which will be asked for `depth` documents by those systems."""

    def retrieved(pair: tuple[str, Iterable[System]]) -> Request:
        request = Request(searcher, pair[0], side_by_side=False)
        for system in pair[1]:  # A re-ranker has all the cores as it is.
            request.documents(system.model_copy(update={"rerank": None}), depth)
        return request

    if len(searcher.catalog) < _FEW_PASSAGES:
        return (Request(searcher, query) for query, _ in asked)
    return on_all_cores(retrieved, asked)
