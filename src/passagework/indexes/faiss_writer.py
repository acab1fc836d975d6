"""Writing a FAISS index, from nothing or from an earlier one. Only one copy is ever in memory."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from passagework.indexes.faiss_index import INDEX, POOL, ROWS, exact_part, measure_recall

KEYS = "keys.npy"
# The search effort that the index needed when it was last built from nothing.
_EFFORT = "effort"

# The number of vectors from which `auto` chooses each kind. Too few cannot train IVF-PQ at all.
_HNSW_FROM = 100_000
_IVFPQ_FROM = 5_000_000
_TRAINABLE = 1000
# Search effort is raised until one sample reaches this. Validation checks 0.95 on another.
_RECALL_TARGET = 0.98
# An earlier graph or quantiser serves only if it knew this share of the vectors.
_KNOWN = 0.75
_BLOCK = 16_384
_ONE_LINE = str.maketrans({"\n": "%0A", "\r": "%0D"})


class Vectors(NamedTuple):
    keys: np.ndarray
    """Distinct integers. A key changes whenever its vector does."""
    rows: np.ndarray
    """The catalog row of each key's passage."""
    width: int
    read: Callable[[np.ndarray], Iterable[tuple[np.ndarray, np.ndarray]]]
    """Streams the keys that are asked for with their vectors, in any order."""


def write_faiss(folder: Path, vectors: Vectors, kind: str, parent: Path | None) -> int:
    """`parent` is an index by the same model. Returns the number of vectors that it lacked."""
    import faiss

    count = len(vectors.keys)
    if kind == "auto":
        kind = "ivfpq" if count >= _IVFPQ_FROM else "hnsw" if count >= _HNSW_FROM else "flat"
    kind = kind if count >= _TRAINABLE else "flat"
    index = _empty(kind, count, vectors.width)
    kept = _inherit(index, parent, vectors.keys) if parent else np.empty(0, np.int64)
    if not index.is_trained:
        step = max(1, count // (64 * faiss.extract_index_ivf(index).nlist))
        index.train(np.concatenate([block for _, block in vectors.read(vectors.keys[::step])]))
    order = [kept]
    for keys, block in _in_blocks(vectors.read(vectors.keys[~np.isin(vectors.keys, kept)])):
        index.add(block)
        order.append(keys)
    effort = _raise_effort(index, kind)
    fresh_effort = int((parent / _EFFORT).read_text()) if parent and len(kept) else effort
    if effort > 2 * fresh_effort:  # Many nights of changes have worn the index out.
        del index
        return write_faiss(folder, vectors, kind, None)

    faiss.write_index(index, str(folder / INDEX))
    keys, sorter = np.concatenate(order), np.argsort(vectors.keys)
    np.save(folder / KEYS, keys)
    np.save(folder / ROWS, vectors.rows[sorter[np.searchsorted(vectors.keys, keys, sorter=sorter)]])
    (folder / _EFFORT).write_text(str(fresh_effort))
    return count - len(kept)


def write_ids(folder: Path, passage_ids: pa.Array) -> None:
    """Pyserini's `docid` file. `passage_ids` are in catalog order."""
    rows = np.load(folder / ROWS)
    with (folder / "docid").open("w", encoding="utf-8") as file:
        for start in range(0, len(rows), _BLOCK):
            ids = passage_ids.take(rows[start : start + _BLOCK]).to_pylist()
            file.writelines(passage_id.translate(_ONE_LINE) + "\n" for passage_id in ids)


def _empty(kind: str, count: int, width: int) -> Any:
    import faiss

    lists = min(int(4 * count**0.5), count // 40)
    pieces = next(width // size for size in (4, 2, 1) if not width % size)
    # IVF-PQ re-scores its best matches from the full vectors, which stay on disk.
    layout = {"hnsw": "HNSW32", "ivfpq": f"IVF{lists},PQ{pieces}x4fs,RFlat", "flat": "Flat"}[kind]
    index = faiss.index_factory(width, layout, faiss.METRIC_INNER_PRODUCT)
    # Room for all of them at once: growing would hold two copies for a moment.
    for size in (4 * count * width, 0):
        exact_part(index).codes.resize(size)
    return index


def _inherit(index: Any, parent: Path, wanted: np.ndarray) -> np.ndarray:
    """Fill the empty `index` with what still holds of the parent's. Returns the keys it took."""
    import faiss

    old, keys = (
        faiss.read_index(str(parent / INDEX), faiss.IO_FLAG_MMAP_IFC),
        np.load(parent / KEYS),
    )
    stays = np.isin(keys, wanted)
    if not isinstance(old, type(index)) or stays.sum() < _KNOWN * max(len(keys), len(wanted)):
        return keys[:0]
    target = index
    if hasattr(old, "hnsw"):
        _copy_graph(old.hnsw, index.hnsw, stays)
        target, index.ntotal = index.storage, int(stays.sum())
    elif hasattr(old, "base_index"):
        index.base_index, index.is_trained = faiss.clone_index(old.base_index), True
        index.base_index.reset()  # Only its training is wanted.
    for places in np.array_split(np.flatnonzero(stays), len(keys) // (8 * _BLOCK) + 1):
        # Mapped afresh for each part, so that the pages of the last are let go.
        old = faiss.read_index(str(parent / INDEX), faiss.IO_FLAG_MMAP_IFC)
        target.add(exact_part(old).reconstruct_batch(places))
    return np.asarray(keys[stays])


def _copy_graph(old: Any, new: Any, stays: np.ndarray) -> None:
    """FAISS cannot delete from a graph, so it is copied without those nodes and links to them.

    This reads the arrays inside FAISS's HNSW, which is why pyproject.toml pins its minor version.
    """
    import faiss

    levels = faiss.vector_to_array(old.levels)
    starts = faiss.vector_to_array(old.offsets).astype(np.int64)
    bounds = faiss.vector_to_array(old.cum_nneighbor_per_level)
    links = faiss.rev_swig_ptr(old.neighbors.data(), old.neighbors.size())
    # The last entry keeps -1, which marks an unused link, as it is.
    renumbered = np.append(np.where(stays, np.cumsum(stays) - 1, -1), -1).astype(np.int32)
    sizes = np.diff(starts)
    links = renumbered[links[np.repeat(stays, sizes)]]
    levels, starts = levels[stays], np.append(0, np.cumsum(sizes[stays]))
    for level in range(levels.max()):
        firsts = starts[:-1][levels > level]
        for part in np.array_split(firsts, len(firsts) // _BLOCK + 1):
            # A node's links on a level end at the first -1.
            places = part[:, None] + np.arange(bounds[level], bounds[level + 1])
            lists = links[places]
            links[places] = np.take_along_axis(lists, np.argsort(lists < 0, stable=True), axis=1)
    faiss.copy_array_to_vector(levels, new.levels)
    faiss.copy_array_to_vector(starts.astype(np.uint64), new.offsets)
    new.neighbors.resize(len(links))
    faiss.rev_swig_ptr(new.neighbors.data(), len(links))[:] = links
    entry = int(renumbered[old.entry_point])
    new.entry_point = entry if entry >= 0 else int(levels.argmax())
    new.max_level = int(levels[new.entry_point]) - 1


def _in_blocks(
    batches: Iterable[tuple[np.ndarray, np.ndarray]],
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each addition to a graph has a cost that grows with the graph, so additions are large."""
    held: list[tuple[np.ndarray, np.ndarray]] = []
    size = 0
    for batch in chain(batches, [None]):
        if batch is not None:
            held.append(batch)
            size += len(batch[0])
        if held and (batch is None or size >= _BLOCK):
            keys, vectors = map(np.concatenate, zip(*held, strict=True))
            held, size = [], 0
            yield keys, vectors


def _raise_effort(index: Any, kind: str) -> int:
    """Set the least search effort that reaches the target."""
    import faiss

    for effort in (2**power for power in range(12)):
        if kind == "hnsw":
            index.hnsw.efSearch = POOL * effort
        elif kind == "ivfpq":
            lists = faiss.extract_index_ivf(index)
            lists.nprobe, index.k_factor = min(lists.nlist, 16 * effort), min(effort + 1, 16)
        if kind == "flat" or measure_recall(index, seed=0) >= _RECALL_TARGET:
            break
    return effort
