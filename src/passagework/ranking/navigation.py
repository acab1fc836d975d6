"""Following links towards the page that answers a query, with a beam."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from passagework.indexes.allowed import Allowed
from passagework.indexes.catalog import Catalog
from passagework.indexes.faiss_index import FaissIndex, spans
from passagework.indexes.lucene_index import LuceneIndex
from passagework.models.small import Weights, forward

PAGE_FEATURES = 6
FOLLOW_FEATURES = PAGE_FEATURES + 3
_BATCH = 10_000
_MATCHES = 300


class Goal(NamedTuple):
    """A query, as the navigator compares pages with it."""

    vector: np.ndarray
    pages: np.ndarray
    """In order: those whose words match it best."""
    matches: np.ndarray
    """Their BM25 scores, as shares of the highest."""

    @classmethod
    def of(
        cls,
        text: str,
        vector: np.ndarray,
        index: LuceneIndex,
        catalog: Catalog,
        allowed: Allowed | None,
    ) -> Self:
        rows, scores = index.search(Counter(index.terms(text)), _MATCHES, 0.9, 0.4, allowed=allowed)
        pages, best = np.unique(catalog.document_of[rows], return_index=True)
        return cls(vector, pages, scores[best] / scores.max(initial=1e-9))

    def match(self, pages: np.ndarray) -> np.ndarray:
        places = np.searchsorted(self.pages, pages)
        return np.where(np.r_[self.pages, -1][places] == pages, np.r_[self.matches, 0][places], 0)


# From a row of features for each page: a score for going there, and one for stopping there.
type Policy = Callable[[Any], tuple[Any, Any]]


def learned(weights: Weights, view: Any) -> tuple[Any, Any]:
    """Logits: of how near each page is to the target, and of its being the target."""
    return forward(weights, "follow", view), forward(weights, "stop", view[:, :PAGE_FEATURES])


def most_similar(view: np.ndarray) -> tuple[Any, Any]:
    """An untrained policy, which goes by the vectors."""
    return view[:, 0], view[:, 0]


def best_matching(view: np.ndarray) -> tuple[Any, Any]:
    """Another, which goes by the vectors and the words alike."""
    both = view[:, 0] + view[:, 1]
    return both, both


class Pages:
    """The link graph, with each page's vector and the mean vector of the pages that it links to."""

    def __init__(self, catalog: Catalog, graph: Any, index: FaissIndex) -> None:
        self.graph, self._index = graph, index
        self._rows = np.searchsorted(catalog.document_of, np.arange(graph.shape[0] + 1))
        own = []
        for first in range(0, graph.shape[0], _BATCH):
            rows = self._rows[first : first + _BATCH + 1]
            vectors, owners = index.vectors(np.arange(rows[0], rows[-1]))
            sums = np.zeros((len(rows) - 1, vectors.shape[1]), np.float32)
            np.add.at(sums, catalog.document_of[rows[0] + owners] - first, vectors)
            own.append(_unit(sums))
        vectors = np.concatenate(own)
        self._content = np.stack([vectors, _unit(graph @ vectors)], axis=1)
        degrees = np.column_stack([graph.sum(axis=1), graph.sum(axis=0)])
        self._degrees = np.log1p(degrees) / 3

    def links(self, page: int) -> np.ndarray:
        starts = self.graph.indptr
        return np.asarray(self.graph.indices[starts[page] : starts[page + 1]])

    def similarity(self, query: np.ndarray, pages: np.ndarray) -> np.ndarray:
        """That of each page's best passage."""
        rows, owners = spans(self._rows[pages], self._rows[pages + 1])
        best = np.full(len(pages), -1.0)
        np.fmax.at(best, owners, self._index.similarity(query, rows))
        return best

    def view(self, goal: Goal, pages: np.ndarray, path: Sequence[int], left: int) -> np.ndarray:
        """The features of `pages`, which could come after `path` with `left` links to go."""
        query, content = goal.vector, self._content[pages]
        similarity = self.similarity(query, np.r_[pages, path].astype(np.int64))
        similarity, seen = similarity[: len(pages)], similarity[len(pages) :]
        features = np.column_stack(
            [
                4 * similarity,
                4 * goal.match(pages),
                4 * (content @ query),
                self._degrees[pages],
                4 * (similarity - seen.max(initial=0)),
                np.full(len(pages), min(left, 4) / 2),
                np.full(len(pages), left == 0),
            ]
        )
        return features.astype(np.float32)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9))


def navigate(
    pages: Pages,
    policy: Policy,
    goal: Goal,
    starts: Sequence[int],
    beam: int,
    max_links: int,
    visible: np.ndarray | None = None,
) -> list[list[int]]:
    """A path to each page that was visited, the likeliest answer first.

    Each step visits the `beam` best new pages that the last step's pages link to.
    """
    stops = policy(pages.view(goal, np.array(starts, dtype=np.int64), [], max_links))[1]
    visited = {page: (stop, [page]) for page, stop in zip(starts, stops.tolist(), strict=True)}
    frontier = list(visited)
    for left in reversed(range(max_links)):
        offers = []
        for page in frontier:
            links, path = pages.links(page), visited[page][1]
            links = links if visible is None else links[visible[links]]
            follow, stop = policy(pages.view(goal, links, path, left))
            scored = zip(follow.tolist(), stop.tolist(), links.tolist(), strict=True)
            offers += [(*one, path) for one in scored]
        frontier = []
        for _, stop, page, path in sorted(offers, key=lambda offer: -offer[0]):
            if page not in visited and len(frontier) < beam:
                visited[page] = stop, [*path, page]
                frontier.append(page)
    return [path for _, path in sorted(visited.values(), key=lambda one: -one[0])]
