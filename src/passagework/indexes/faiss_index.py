"""A FAISS index in Pyserini's layout: `index`, and one passage id to a line in `docid`.

A large one has several such folders, under `partitions/`, and they are searched as one.
"""

import math
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from passagework.indexes.allowed import Allowed
from passagework.indexes.ranked import NOTHING, Ranked, ranked, top_with_ties

INDEX, KEYS, RECALL, PARTITIONS = "index", "keys.npy", "recall", "partitions"
ROWS = "rows.npy"  # The catalog row of each vector, through all partitions. It is -1 once gone.

# An approximate index always fetches this many, so that its top does not depend on k.
POOL = 1000
# Each partition is asked for this many more than its share, since codes misplace close vectors.
_SPARE = 128
_RECALL_DEPTH = 100
_RECALL_SAMPLE = 100
# Under these shares of a partition, it is quicker or safer to score each allowed vector exactly.
_FEW_FOR_CODES, _FEW_FOR_OTHERS = 0.02, 0.5


def partitions_of(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{PARTITIONS}/*"), key=lambda one: int(one.name)) or [folder]


class RecallTest:
    """The share of exact search's top that an index returns, for sampled vectors as queries."""

    def __init__(self, exact: Any, seed: int) -> None:
        sample = np.random.default_rng(seed).integers(exact.ntotal, size=_RECALL_SAMPLE)
        self._queries, self._depth = (
            exact.reconstruct_batch(sample),
            min(_RECALL_DEPTH, exact.ntotal),
        )
        # By score, since among equal vectors any will do.
        self._needed = exact.search(self._queries, self._depth)[0][:, -1:] - 1e-5

    def of(self, index: Any) -> float:
        return float(
            np.mean(index.search(self._queries, POOL)[0][:, : self._depth] >= self._needed)
        )


class _Selection(NamedTuple):
    """The vectors of a partition that a search may return."""

    size: int
    is_exact: bool
    selector: Any = None
    held: Any = None
    """The array that the selector points into."""


class _Partition:
    def __init__(self, folder: Path, rows: np.ndarray) -> None:
        """It takes the first of `rows`, as many as it has vectors."""
        import faiss

        self.folder = folder
        self.index = index = faiss.read_index(str(folder / INDEX), faiss.IO_FLAG_MMAP_IFC)
        inner = getattr(index, "storage", None) or getattr(index, "refine_index", None)
        self.exact = faiss.downcast_index(inner) if inner else index
        self._lists = faiss.extract_index_ivf(index) if hasattr(index, "base_index") else None
        self.rows = rows[: index.ntotal]

    def select(self, allowed: Allowed | None) -> _Selection:
        import faiss

        passing = (self.rows >= 0) & (allowed.mask[self.rows] if allowed else True)
        if (size := int(np.count_nonzero(passing))) == len(passing):
            return _Selection(size, self.exact is self.index)
        if size < len(passing) * (_FEW_FOR_CODES if self._lists else _FEW_FOR_OTHERS):
            places = np.flatnonzero(passing)
            return _Selection(size, True, faiss.IDSelectorArray(places), places)
        bits = np.packbits(passing, bitorder="little")
        return _Selection(size, self.exact is self.index, faiss.IDSelectorBitmap(bits), bits)

    def search(
        self, vector: np.ndarray, count: int, among: _Selection
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows and scores, best first."""
        import faiss

        index, options = self.index, {"sel": among.selector} if among.selector else {}
        if among.is_exact:
            index, given = self.exact, faiss.SearchParameters(**options)
        elif self._lists:
            # The fewer that pass, the further off the best of them lie.
            probes = math.ceil(self._lists.nprobe * math.sqrt(len(self.rows) / among.size))
            scan = faiss.SearchParametersIVF(nprobe=min(probes, self._lists.nlist), **options)
            given = faiss.IndexRefineSearchParameters(
                k_factor=index.k_factor, base_index_params=scan
            )
        else:
            given = faiss.SearchParametersHNSW(efSearch=index.hnsw.efSearch, **options)
        (scores,), (found,) = index.search(vector[None], min(count, among.size), params=given)
        real = found >= 0  # FAISS pads a short result with -1.
        return self.rows[found[real]], scores[real]


class FaissIndex:
    """A passage may have several vectors, and scores as its best."""

    def __init__(self, folder: Path) -> None:
        self._rows = np.asarray(np.load(folder / ROWS, mmap_mode="r"))
        self._partitions: list[_Partition] = []
        self._starts = [0]
        for one in partitions_of(folder):
            self._partitions.append(partition := _Partition(one, self._rows[self._starts[-1] :]))
            self._starts.append(self._starts[-1] + len(partition.rows))
        self._everything = [partition.select(None) for partition in self._partitions]
        self._one_each = np.bincount(self._rows[self._rows >= 0]).max(initial=0) <= 1

    def __len__(self) -> int:
        return sum(among.size for among in self._everything)

    def recall(self) -> float:
        """The lowest of its partitions, each measured when it was written."""

        def of(one: _Partition) -> float:
            if (one.folder / RECALL).exists():
                return float((one.folder / RECALL).read_text())
            return 1.0 if one.exact is one.index else RecallTest(one.exact, seed=1).of(one.index)

        return min(map(of, self._partitions))

    def vectors(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These passages' vectors, and for each vector its passage's place in `rows`."""
        rows = np.asarray(rows, self._rows.dtype)  # Or NumPy would convert the larger array.
        ends = (np.searchsorted(self._rows, rows, s, self._by_row) for s in ("left", "right"))
        positions, owners = spans(*ends)
        places = self._by_row[positions]
        homes = np.searchsorted(self._starts, places, "right") - 1
        found = np.empty((len(places), self._partitions[0].index.d), np.float32)
        for home in np.unique(homes).tolist():
            own = places[homes == home] - self._starts[home]
            found[homes == home] = self._partitions[home].exact.reconstruct_batch(own)
        return found, owners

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
        selected = self._everything
        if allowed:
            selected = allowed.as_for(self, lambda: [p.select(allowed) for p in self._partitions])
        parts = [pair for pair in zip(self._partitions, selected, strict=True) if pair[1].size]
        if not (total := sum(among.size for _, among in parts)):
            return NOTHING

        def fetch(count: int) -> Ranked:
            nonlocal parts
            wanted = count if all(among.is_exact for _, among in parts) else max(count, POOL)
            while True:
                ranking = _best(parts, vector, wanted := min(wanted, total))
                is_short = len(ranking.rows) < wanted
                if not self._one_each:
                    ranking = ranking.limited(None, 1)
                is_exact = all(among.is_exact for _, among in parts)
                if len(ranking.rows) >= count or (is_exact and (is_short or wanted == total)):
                    return ranking
                if is_short or wanted == total:
                    parts = [(one, among._replace(is_exact=True)) for one, among in parts]
                wanted *= 4

        return top_with_ties(fetch, depth)


def _best(parts: list[tuple[_Partition, _Selection]], vector: np.ndarray, count: int) -> Ranked:
    """Each partition is asked for more than its share, and again if it may have had more."""
    total = sum(among.size for _, among in parts)
    shares = [min(count, 3 * count * among.size // (2 * total) + _SPARE) for _, among in parts]
    found = [one.search(vector, n, among) for (one, among), n in zip(parts, shares, strict=True)]
    scores = np.concatenate([some for _, some in found])
    lowest = np.partition(scores, -count)[-count] if len(scores) >= count else -np.inf
    for place, ((one, among), asked) in enumerate(zip(parts, shares, strict=True)):
        own = found[place][1]
        if len(own) == asked < min(count, among.size) and own[-1] >= lowest:
            found[place] = one.search(vector, count, among)
    return ranked(*map(np.concatenate, zip(*found, strict=True))).top(count)


def spans(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every position in the ranges, and which range each came from."""
    lengths = ends - starts
    owners = np.repeat(np.arange(len(starts)), lengths)
    return np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners], owners
