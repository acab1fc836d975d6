"""ColBERT's token vectors, each compressed to a centroid and a quantised residual.

FAISS stores and searches them, and only MaxSim is done here. sentence-transformers' MaxSim would
bring torch into every search, and PLAID libraries cannot read the indexes that workspaces hold.
"""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from passagework.indexes.allowed import Allowed
from passagework.indexes.faiss_index import spans
from passagework.indexes.ranked import Ranked, ranked

_PROBES = 8
_NEIGHBOURS = 512
# Passages scored by full MaxSim. Those below keep the estimate that shortlisted them.
_RESCORED = 256
_PQ_FROM = 10_000  # Fewer tokens cannot train a product quantiser.

type Passages = Callable[[], Iterable[tuple[int, np.ndarray]]]


def write_token_index(folder: Path, passages: Passages, count: int) -> None:
    """`passages` gives each of `count` rows with its vectors, in any order, and is read thrice."""
    import faiss

    lengths, width = np.zeros(count, dtype=np.int64), 0
    for row, vectors in passages():
        lengths[row], width = vectors.shape
    total, rng = int(lengths.sum()), np.random.default_rng(0)
    lists = max(1, min(int(2 * total**0.5), total // 40))
    # Two bits for each dimension, as in ColBERTv2.
    code = f"PQ{width // 4}x8np" if total >= _PQ_FROM and not width % 4 else "SQ8"
    index = faiss.index_factory(width, f"IVF{lists},{code}", faiss.METRIC_INNER_PRODUCT)
    share = max(50 * lists, 2 * _PQ_FROM) / total
    index.train(np.concatenate([v[rng.random(len(v)) < share] for _, v in passages()]))

    # Tokens are numbered as they are added, and a passage's are consecutive.
    order, pending = [], []
    for row, vectors in passages():
        order.append(row)
        pending.append(vectors)
        if len(pending) == 256:
            index.add(np.concatenate(pending))
            pending = []
    if pending:
        index.add(np.concatenate(pending))
    index.make_direct_map()
    faiss.write_index(index, str(folder / "index"))
    np.save(folder / "rows.npy", np.array(order))
    np.save(folder / "starts.npy", np.r_[0, np.cumsum(lengths[order])])


class TokenIndex:
    def __init__(self, folder: Path) -> None:
        import faiss

        self._index = faiss.read_index(str(folder / "index"), faiss.IO_FLAG_MMAP_IFC)
        self._rows, self._starts = np.load(folder / "rows.npy"), np.load(folder / "starts.npy")

    def __len__(self) -> int:
        return len(self._rows)

    def search(self, query: np.ndarray, depth: int, allowed: Allowed | None = None) -> Ranked:
        passing = allowed.mask[self._rows] if allowed else np.ones(len(self), dtype=bool)
        if passing.sum() <= _RESCORED:
            return self._max_sim(query, np.flatnonzero(passing)).top(depth)
        probes, neighbours = _PROBES, _NEIGHBOURS
        places, estimates = self._shortlist(query, passing, probes, neighbours)
        while len(places) < _RESCORED and neighbours < self._index.ntotal:
            probes, neighbours = probes * 4, neighbours * 4
            places, estimates = self._shortlist(query, passing, probes, neighbours)
        order = np.lexsort((self._rows[places], -estimates))
        top, rest = order[:_RESCORED], order[_RESCORED:depth]
        head = self._max_sim(query, places[top])
        return head.followed_by(self._rows[places[rest]], estimates[rest]).top(depth)

    def _shortlist(
        self, query: np.ndarray, passing: np.ndarray, probes: int, neighbours: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Passages with a token near a query token, and an estimate of their MaxSim."""
        import faiss

        options = faiss.SearchParametersIVF(nprobe=probes)
        if not passing.all():
            bitmap = np.packbits(np.repeat(passing, np.diff(self._starts)), bitorder="little")
            options = faiss.SearchParametersIVF(nprobe=probes, sel=faiss.IDSelectorBitmap(bitmap))
        scores, tokens = self._index.search(query, neighbours, params=options)
        asked, found = np.nonzero(tokens >= 0)
        owners = np.searchsorted(self._starts, tokens[asked, found], "right") - 1
        places, columns = np.unique(owners, return_inverse=True)
        # Where a passage has no token among a query token's neighbours, the last of them stands in.
        floors = np.where(tokens >= 0, scores, 1).min(axis=1)
        best = np.repeat(floors[:, None], len(places), axis=1)
        np.maximum.at(best, (asked, columns), scores[asked, found])
        return places, best.sum(axis=0)

    def _max_sim(self, query: np.ndarray, places: np.ndarray) -> Ranked:
        tokens, owners = spans(self._starts[places], self._starts[places + 1])
        vectors = self._index.reconstruct_batch(tokens)
        similarities = (vectors @ query.T) / np.linalg.norm(vectors, axis=1, keepdims=True)
        firsts = np.searchsorted(owners, np.arange(len(places)))
        return ranked(self._rows[places], np.maximum.reduceat(similarities, firsts).sum(axis=1))
