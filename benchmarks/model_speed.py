"""Embedding and re-ranking beside fastembed and each of sentence-transformers' back ends.

Each side is timed on 16 short, 16 middling and 16 long passages of Cranfield, so a peer's batches
are as even as sorting a large corpus would make them. A peer runs at the best of three batch sizes,
every side counts the better of two runs, and loading is not timed.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import peer_environment
from benchmarks.common import WORK, report
from benchmarks.model_peers import BATCH_SIZES, PEERS, TORCH, best_rate
from benchmarks.sides import Data, ratio
from benchmarks.stock import Run
from passagework.hashing import digest
from passagework.models import hub
from passagework.models.embedder import embedder_spec, load_embedder
from passagework.models.rerankers import load_reranker
from passagework.models.runtime import Runtime
from passagework.workspace.manifest import Model

RUNTIME = Runtime(WORK, "cpu", fused=True)
EMBEDDERS = (
    "ibm-granite/granite-embedding-small-english-r2",
    "sentence-transformers/all-MiniLM-L6-v2",
)
RERANKER, RERANK_DEPTH = "cross-encoder/ms-marco-MiniLM-L6-v2", 3
DOCUMENTS, AIM = 300, 1.3


def _pinned(name: str) -> Model:
    return hub.pin([name], WORK, save=False)[name]


def _bands(inputs: list[Any]) -> list[Any]:
    """Short, middling and long inputs, in batches as even as sorting a large corpus gives."""
    ordered, size = sorted(inputs, key=lambda one: len("".join(one))), max(BATCH_SIZES)
    starts = [len(inputs) * sixths // 6 - size // 2 for sixths in (1, 3, 5)]
    return [one for start in starts for one in ordered[start : start + size]]


def _outputs(folder: Path, inputs: list[Any]) -> dict[str, np.ndarray]:
    """The peers' outputs are kept, since they take minutes."""
    path = folder / f"outputs-{digest(inputs)}.json"
    if not path.exists():
        found = peer_environment.call("outputs", folder=folder, inputs=inputs, names=PEERS, size=4)
        path.write_text(json.dumps(found))
    return {name: np.array(rows) for name, rows in json.loads(path.read_text()).items()}


def _compare(
    name: str,
    run: Callable[[list[Any]], Any],
    inputs: list[Any],
    timed: list[Any],
    quality: Callable[[np.ndarray, np.ndarray], str],
) -> None:
    """`quality` describes one side's outputs for `inputs` beside float torch's."""
    pairs = not isinstance(inputs[0], str)
    folder = peer_environment.converted(name, RUNTIME.checkpoint(_pinned(name)), pairs=pairs)
    theirs, ours = _outputs(folder, inputs), np.asarray(run(inputs))
    rate = best_rate(lambda: run(timed), len(timed))
    rates = peer_environment.call("rates", folder=folder, inputs=timed)
    unit = "pairs/s" if pairs else "passages/s"
    ratio(f"{Path(name).name}, fastest peer", rate, max(rates.values())[0], unit, AIM)
    report("  ours", "", quality(ours, theirs[TORCH]))
    for peer in sorted(rates, key=rates.get, reverse=True):
        their_rate, size = rates[peer]
        what = f"  {peer}: {their_rate:.3g} in batches of {size}"
        report(what, f"{rate / their_rate:.2f} times", quality(theirs[peer], theirs[TORCH]))


def _ranking(cranfield: Data, run: Run, exact: Run) -> str:
    return "nDCG@10 {:.4f}, {:+.4f} ± {:.4f}".format(*cranfield.gap("nDCG@10", run, exact))


def embedding() -> None:
    cranfield, timed = Data("cranfield", DOCUMENTS), list(Data("cranfield").passages().values())
    passages, queries = cranfield.passages(), cranfield.queries

    def ranked(vectors: np.ndarray) -> Run:
        scores = vectors[len(passages) :] @ vectors[: len(passages)].T
        rows = (dict(zip(passages, row, strict=True)) for row in scores.tolist())
        return dict(zip(queries, rows, strict=True))

    def quality(vectors: np.ndarray, exact: np.ndarray) -> str:
        cosine = np.sum(vectors * exact, axis=1).mean()
        return f"{_ranking(cranfield, ranked(vectors), ranked(exact))}; cosine {cosine:.4f}"

    for name in EMBEDDERS:  # Neither has a prefix, so queries are embedded as passages are.
        embed = load_embedder(embedder_spec(_pinned(name)), RUNTIME).embed
        inputs = [*passages.values(), *queries.values()]
        _compare(name, lambda x, f=embed: f(x, queries=False)[0], inputs, _bands(timed), quality)


def reranking() -> None:
    cranfield = Data("cranfield", DOCUMENTS)
    first = cranfield.bm25(passages := cranfield.passages())
    top = [(query, key) for query, hits in first.items() for key in list(hits)[:RERANK_DEPTH]]
    pairs = [(cranfield.queries[query], passages[key]) for query, key in top]

    def ranked(scores: np.ndarray) -> Run:
        run = {query: dict(hits) for query, hits in first.items()}
        for (query, key), score in zip(top, scores.tolist(), strict=True):
            run[query][key] = 1000 + score
        return run

    def quality(scores: np.ndarray, exact: np.ndarray) -> str:
        error = np.abs(scores - exact).mean()
        return f"{_ranking(cranfield, ranked(scores), ranked(exact))}; score off by {error:.3f}"

    score = load_reranker(_pinned(RERANKER), RUNTIME).score
    _compare(RERANKER, score, pairs, _bands(pairs), quality)
