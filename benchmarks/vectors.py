"""FAISS at one and ten million vectors: `python -m benchmarks.vectors [COUNT...]`.

They are synthetic. Each is a mix of three of SciFact's abstracts, as the `cpu` preset embeds them.
The queries are the vectors of other abstracts.
"""

import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import faiss
import numpy as np
import psutil

from benchmarks.common import WHOLE, WORK, judged, report
from benchmarks.scale import MILLION, at_most, measure
from passagework.indexes import faiss_writer
from passagework.indexes.allowed import Allowed
from passagework.indexes.faiss_index import FaissIndex
from passagework.recipe import Partitions
from passagework.workspace.files import fresh_folder

QUERIES, DEPTH, SHARES = 50, 100, (1, 0.001, 0.1, 0.9)
_BLOCK, _MIX = 10_000, np.array([0.8, 0.5, 0.3], np.float32)
_REAL, _FOLDER = WORK / "vectors-real.npy", WORK / "vectors"


def _real() -> np.ndarray:
    if not _REAL.exists():
        off = "expand.enabled=false", "rerank.enabled=false", "tune.enabled=false"
        root = judged("vectors-scifact", "scifact", "cpu", WHOLE, *off).root
        index = faiss.read_index(str(next(root.glob("snapshots/*/faiss/*/index"))))
        np.save(_REAL, np.random.default_rng(0).permutation(index.reconstruct_n()))
    return np.asarray(np.load(_REAL))


def _blocks(start: int, end: int) -> Iterator[faiss_writer.Batch]:
    real = _real()[QUERIES:]
    spread = real - (mean := real.mean(axis=0))
    for first in range(start, end, _BLOCK):
        keys = np.arange(first, min(first + _BLOCK, end))
        chosen = np.random.default_rng(first).integers(len(real), size=(len(_MIX), len(keys)))
        vectors = mean + sum(share * spread[some] for share, some in zip(_MIX, chosen, strict=True))
        faiss.normalize_L2(vectors)
        yield keys, list(map(str, keys.tolist())), vectors


def write(count: int, edited: int) -> None:
    """With `edited`, that many give way to new ones, and the earlier partitions are shared."""
    size, start = Partitions().passages, count if edited else 0
    for first in range(start, end := count + edited, size):
        folder, last = fresh_folder(_FOLDER / f"own-{first:09}"), min(first + size, end)
        faiss_writer.write_partition(folder, _blocks(first, last), last - first, "ivfpq")
    rows = np.r_[np.arange(count), np.arange(edited) * 100]
    rows[: 100 * edited : 100] = -1
    joined = fresh_folder(_FOLDER / ("edited" if edited else "first"))
    faiss_writer.join(joined, sorted(_FOLDER.glob("own-*")), rows.__getitem__)


def _exact(count: int, queries: np.ndarray, masks: list[np.ndarray]) -> list[np.ndarray]:
    heaps = [faiss.ResultHeap(len(queries), DEPTH, keep_max=True) for _ in masks]
    for keys, _, vectors in _blocks(0, count):
        scores = queries @ vectors.T
        for heap, mask in zip(heaps, masks, strict=True):
            if (kept := mask[keys]).any():
                heap.add_result(scores[:, kept], np.tile(keys[kept], (len(queries), 1)))
    for heap in heaps:
        heap.finalize()
    return [heap.I for heap in heaps]


def search(folder: Path, count: int) -> None:
    queries, draws = _real()[:QUERIES], np.random.default_rng(0).random(count)
    masks = [draws < share for share in SHARES]
    truths, before = _exact(count, queries, masks), psutil.Process().memory_info()
    faiss.omp_set_num_threads(1)
    index, sets = FaissIndex(folder), [None, *map(Allowed, masks[1:])]

    def timed(query: np.ndarray, allowed: Allowed | None) -> tuple[float, np.ndarray]:
        began = time.perf_counter()
        rows = index.search(query, DEPTH, allowed).rows
        return 1000 * (time.perf_counter() - began), rows

    cold = np.median([timed(query, None)[0] for query in queries])
    report("  a query's first search", f"{cold:.1f} ms")
    for _ in range(2):
        found = [[timed(query, allowed) for allowed in sets] for query in queries]
    whole = 0.0
    for share, truth, results in zip(SHARES, truths, zip(*found, strict=True), strict=True):
        recall = np.mean(
            [np.isin(t, rows).mean() for t, (_, rows) in zip(truth, results, strict=True)]
        )
        spent = float(np.median([one for one, _ in results]))
        whole = whole or spent
        figures = f"{spent:.1f} ms, {spent / whole:.2f} times, recall {recall:.3f}"
        report(
            f"  {share:.1%} allowed", figures, "1.5, 0.95", spent <= 1.5 * whole and recall >= 0.95
        )
    after = psutil.Process().memory_info()
    held = (after.rss - after.shared) - (before.rss - before.shared)
    report("  memory held to serve", f"{held / 1e9:.2f} GB")


def main(counts: list[int]) -> None:
    costs, command = [], ("-m", "benchmarks.vectors", "--write")
    _real()
    for count in counts:
        fresh_folder(_FOLDER)
        costs.append(measure(f"{count:,} vectors", *command, count, 0))
        measure("  replacing 1%", *command, count, count // 100)
        search(_FOLDER / "first", count)
    shutil.rmtree(_FOLDER)
    if len(costs) > 1:
        at_most("time at ten times the size", costs[-1].seconds / costs[0].seconds, 12)
    at_most("memory to build", costs[-1].memory, 8, "{:.1f} GB")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--write", count, edited]:
            write(int(count), int(edited))
        case given:
            main(list(map(int, given)) or [MILLION, 10 * MILLION])
