"""Following links towards the page that answers a query, with a beam."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from passagework.indexes.catalog import Catalog
from passagework.indexes.faiss_index import FaissIndex, spans
from passagework.models.small import Weights, forward

PAGE_FEATURES = 5
FOLLOW_FEATURES = PAGE_FEATURES + 3
_BATCH = 10_000


class View(NamedTuple):
    """Some pages, as the navigator sees them before it chooses."""

    features: Any
    content: Any
    query: Any


# Gives each page a score for going there, and one for stopping there.
type Policy = Callable[[View], tuple[Any, Any]]


def learned(weights: Weights, view: View) -> tuple[Any, Any]:
    """Logits: of how near each page is to the target, and of its being the target."""
    match = (view.query @ weights["query"]) * (view.content @ weights["content"])
    follow = forward(weights, "follow", view.features) + match.sum(-1)
    return follow, forward(weights, "stop", view.features[:, :PAGE_FEATURES])


def most_similar(view: View) -> tuple[Any, Any]:
    """The untrained policy."""
    return view.features[:, 0], view.features[:, 0]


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

    def view(self, query: np.ndarray, pages: np.ndarray, path: Sequence[int], left: int) -> View:
        """`pages` could come after `path`, with `left` more links to follow from them."""
        content = self._content[pages]
        similarity = self.similarity(query, np.r_[pages, path].astype(np.int64))
        similarity, seen = similarity[: len(pages)], similarity[len(pages) :]
        features = np.column_stack(
            [
                4 * similarity,
                4 * (content @ query),
                self._degrees[pages],
                4 * (similarity - seen.max(initial=0)),
                np.full(len(pages), min(left, 4) / 2),
                np.full(len(pages), left == 0),
            ]
        )
        flat = content.reshape(len(pages), 2 * len(query))
        return View(features.astype(np.float32), flat, query)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9))


def navigate(
    pages: Pages,
    policy: Policy,
    query: np.ndarray,
    starts: Sequence[int],
    beam: int,
    max_links: int,
) -> list[list[int]]:
    """A path to each page that was visited, the likeliest answer first.

    Each step visits the `beam` best new pages that the last step's pages link to.
    """
    stops = policy(pages.view(query, np.array(starts, dtype=np.int64), [], max_links))[1]
    visited = {page: (stop, [page]) for page, stop in zip(starts, stops.tolist(), strict=True)}
    frontier = list(visited)
    for left in reversed(range(max_links)):
        offers = []
        for page in frontier:
            links, path = pages.links(page), visited[page][1]
            follow, stop = policy(pages.view(query, links, path, left))
            scored = zip(follow.tolist(), stop.tolist(), links.tolist(), strict=True)
            offers += [(*one, path) for one in scored]
        frontier = []
        for _, stop, page, path in sorted(offers, key=lambda offer: -offer[0]):
            if page not in visited and len(frontier) < beam:
                visited[page] = stop, [*path, page]
                frontier.append(page)
    return [path for _, path in sorted(visited.values(), key=lambda one: -one[0])]
