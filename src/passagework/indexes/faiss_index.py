"""A FAISS index in Pyserini's layout: `index`, and one passage id to a line in `docid`."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from passagework.indexes.allowed import Allowed
from passagework.indexes.ranked import NOTHING, Ranked, ranked, top_with_ties

INDEX = "index"
ROWS = "rows.npy"  # The catalog row of each vector.

# An approximate index always fetches this many, so that its top does not depend on k.
POOL = 1000
_RECALL_DEPTH = 100
_RECALL_SAMPLE = 100


def exact_part(index: Any) -> Any:
    """The flat index inside any of ours."""
    import faiss

    inner = getattr(index, "storage", None) or getattr(index, "refine_index", None)
    return faiss.downcast_index(inner) if inner else index


def measure_recall(index: Any, seed: int) -> float:
    """The share of exact search's top that the index returns, for sampled vectors as queries."""
    exact, depth = exact_part(index), min(_RECALL_DEPTH, index.ntotal)
    sample = np.random.default_rng(seed).integers(index.ntotal, size=_RECALL_SAMPLE)
    queries = exact.reconstruct_batch(sample)
    # By score, since among equal vectors any will do.
    needed = exact.search(queries, depth)[0][:, -1:]
    return float(np.mean(index.search(queries, POOL)[0][:, :depth] >= needed - 1e-5))


class FaissIndex:
    """A passage may have several vectors, and scores as its best."""

    def __init__(self, folder: Path) -> None:
        import faiss

        self._index = faiss.read_index(str(folder / INDEX), faiss.IO_FLAG_MMAP_IFC)
        self._exact = exact_part(self._index)
        self._rows = np.asarray(np.load(folder / ROWS, mmap_mode="r"))
        self._one_each = np.bincount(self._rows).max(initial=0) <= 1

    def __len__(self) -> int:
        return int(self._index.ntotal)

    def recall(self) -> float:
        return 1.0 if self._exact is self._index else measure_recall(self._index, seed=1)

    def vectors(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These passages' vectors, and for each vector its passage's place in `rows`."""
        ends = (np.searchsorted(self._rows, rows, s, self._by_row) for s in ("left", "right"))
        positions, owners = spans(*ends)
        return self._exact.reconstruct_batch(self._by_row[positions]), owners

    @cached_property
    def _by_row(self) -> np.ndarray:
        return np.argsort(self._rows)

    def similarity(self, vector: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Each passage's exact score, or NaN if it has no vector."""
        vectors, owners = self.vectors(rows)
        best = np.full(len(rows), np.nan)
        np.fmax.at(best, owners, np.einsum("ij,j->i", vectors, vector))
        return best

    def search(self, vector: np.ndarray, depth: int, allowed: Allowed | None = None) -> Ranked:
        import faiss

        if not len(self):
            return NOTHING
        index, options = self._index, None
        passing = allowed.mask[self._rows] if allowed else None
        if passing is not None and passing.mean() < 0.5:
            # A graph or a few lists may hold none of a small set, so the set is scanned.
            bitmap = np.packbits(passing, bitorder="little")
            index, options = self._exact, faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))

        def fetch(count: int) -> Ranked:
            nonlocal index
            wanted = count if index is self._exact else max(count, POOL)
            while True:
                asked = min(wanted, len(self))
                (scores,), (found,) = index.search(vector[None], asked, params=options)
                real = found >= 0  # FAISS pads a short result with -1.
                kept = real if passing is None else real & passing[found]
                ranking = ranked(self._rows[found[kept]], scores[kept])
                if not self._one_each:
                    ranking = ranking.limited(None, 1)
                exhausted = asked == len(self) or not real.all()
                if len(ranking.rows) >= count or (exhausted and index is self._exact):
                    return ranking
                index, wanted = self._exact if exhausted else index, wanted * 4

        return top_with_ties(fetch, depth)


def spans(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every position in the ranges, and which range each came from."""
    lengths = ends - starts
    owners = np.repeat(np.arange(len(starts)), lengths)
    return np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners], owners
