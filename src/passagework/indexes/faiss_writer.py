"""Writing a FAISS index, a partition at a time. Only one partition is ever in memory."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from passagework.indexes.faiss_index import (
    INDEX,
    KEYS,
    PARTITIONS,
    POOL,
    RECALL,
    ROWS,
    RecallTest,
)
from passagework.workspace.files import share

type Batch = tuple[np.ndarray, list[str], np.ndarray]
"""Keys, passage ids and vectors."""

_IDS = "docid"
# `auto` compresses the vectors of an index that has this many.
_COMPRESSED_FROM = 100_000
_TRAINABLE = 1000
# Search effort is raised until one sample reaches this. Validation checks 0.95 on another.
_RECALL_TARGET = 0.98
# Codes are coarse enough if they reach this when all are scanned.
_CODES_TARGET = 0.99
_DIMENSIONS_PER_CODE, _RESCORED = (4, 2, 1), (1.5, 2, 4)
_ONE_LINE = str.maketrans({"\n": "%0A", "\r": "%0D"})


def kind_for(kind: str, count: int) -> str:
    """`count` is of the whole index."""
    return kind if kind != "auto" else "ivfpq" if count >= _COMPRESSED_FROM else "flat"


def write_partition(folder: Path, batches: Iterable[Batch], count: int, kind: str) -> None:
    """In Pyserini's layout, with each vector's key and the measured recall beside it."""
    import faiss

    flat, keys = faiss.IndexFlatIP(1), [np.empty(0, np.int64)]
    with (folder / _IDS).open("w", encoding="utf-8") as ids:
        for some, passage_ids, vectors in batches:
            if not flat.ntotal:
                flat = faiss.IndexFlatIP(vectors.shape[1])
                for size in (count * flat.code_size, 0):  # Growing would hold two copies.
                    flat.codes.resize(size)
            flat.add(vectors)
            keys.append(some)
            ids.writelines(one.translate(_ONE_LINE) + "\n" for one in passage_ids)
    index, recall = flat, 1.0
    if kind != "flat" and flat.ntotal >= _TRAINABLE:
        index = {"hnsw": _graph, "ivfpq": _compressed}[kind](flat, RecallTest(flat, seed=0))
        recall = RecallTest(flat, seed=1).of(index)
    faiss.write_index(index, str(folder / INDEX))
    np.save(folder / KEYS, np.concatenate(keys))
    (folder / RECALL).write_text(str(recall))


def join(
    folder: Path, partitions: Sequence[Path], rows_of: Callable[[np.ndarray], np.ndarray]
) -> None:
    """Share the partitions' files. `rows_of` gives keys' catalog rows, or -1 if they are gone."""
    rows = np.concatenate([rows_of(np.load(one / KEYS)) for one in partitions])
    is_whole = len(partitions) == 1 and (rows >= 0).all()
    for number, partition in enumerate(partitions):
        for name in (INDEX, _IDS, KEYS, RECALL):
            share(
                partition / name, (folder if is_whole else folder / PARTITIONS / str(number)) / name
            )
    np.save(folder / ROWS, rows)


def _vectors(flat: Any) -> np.ndarray:
    import faiss

    return np.reshape(faiss.rev_swig_ptr(flat.get_xb(), flat.ntotal * flat.d), (-1, flat.d))


def _graph(flat: Any, test: RecallTest) -> Any:
    import faiss

    index = faiss.index_factory(flat.d, "HNSW32", faiss.METRIC_INNER_PRODUCT)
    index.add(_vectors(flat))
    for power in range(12):
        index.hnsw.efSearch = POOL << power
        if test.of(index) >= _RECALL_TARGET:
            break
    return index


def _compressed(flat: Any, test: RecallTest) -> Any:
    """The smallest codes, and then the least effort, that reach the target.

    The best matches by their codes are scored again from the full vectors, which stay on disk.
    """
    import faiss

    vectors, lists = _vectors(flat), min(int(flat.ntotal**0.5), flat.ntotal // 40)
    sample = vectors[np.random.default_rng(0).permutation(flat.ntotal)[: 64 * lists]]
    centres = None
    for size in (size for size in _DIMENSIONS_PER_CODE if not flat.d % size):
        layout = f"IVF{lists},PQ{flat.d // size}x4fsr"
        codes = faiss.index_factory(flat.d, layout, faiss.METRIC_INNER_PRODUCT)
        if centres is not None:  # They do not depend on the codes.
            codes.quantizer.add(centres)
        codes.train(sample)
        centres = codes.quantizer.reconstruct_n()
        codes.add(vectors)
        index, codes.nprobe = faiss.IndexRefine(codes, flat), lists
        for index.k_factor in _RESCORED:
            if is_enough := test.of(index) >= _CODES_TARGET:
                break
        if is_enough:
            break
    for codes.nprobe in (
        np.unique(np.geomspace(min(8, lists), lists, 12).round()).astype(int).tolist()
    ):
        if test.of(index) >= _RECALL_TARGET:
            break
    return index
