"""Ranking with signals that some documents lack, without holding that against them."""

from pathlib import Path

import numpy as np

from passagework.indexes import catalog
from passagework.indexes.faiss_index import queries_index
from passagework.indexes.ranked import Ranked
from passagework.systems import Bm25, Dense, Retriever, System

FILE = "covered.{}.npy"
DOC2QUERY = "doc2query"


def dense(index: str) -> str:
    """The name of a FAISS index's signal."""
    return f"dense.{index}"


def _signals(one: Retriever) -> list[str]:
    if isinstance(one, Bm25):
        return [DOC2QUERY] * bool(one.doc2query)
    if isinstance(one, Dense):
        return [dense(one.model), *[dense(queries_index(one.model))] * one.doc2query]
    return [one.kind]


def without(system: System, signals: set[str]) -> System:
    """BM25 stands in if nothing is left."""
    kept = []
    for one in system.retrievers:
        lacking = [signal in signals for signal in _signals(one)]
        if not any(lacking):
            kept.append(one)
        elif isinstance(one, Bm25) or not lacking[0]:
            kept.append(one.model_copy(update={"doc2query": False}))
    return system.model_copy(update={"retrievers": tuple(kept) or (Bm25(),)})


class Covered:
    """`partial` has a mask of the covered documents for each signal that lacks some."""

    def __init__(self, snapshot: Path) -> None:
        before, after = FILE.split("{}")
        self.partial: dict[str, np.ndarray] = {
            path.name.removeprefix(before).removesuffix(after): np.load(path)
            for path in sorted((snapshot / catalog.FOLDER).glob(FILE.format("*")))
        }

    def split(self, system: System) -> tuple[System, np.ndarray] | None:
        """The system without its scarcest signal, and the documents that have all of them."""
        used = [s for one in system.retrievers for s in _signals(one) if s in self.partial]
        if not used:
            return None
        scarcest = min(used, key=lambda signal: self.partial[signal].sum())
        return without(system, {scarcest}), np.all([self.partial[s] for s in used], axis=0)


def merged(base: Ranked, is_covered: np.ndarray, better: np.ndarray) -> Ranked:
    """Uncovered passages keep their places in `base`. The rows `better` take the others, in order.

    Places keep their scores too. Any of `better` that are left over come last.
    """
    places, rows = np.flatnonzero(is_covered), base.rows.copy()
    queue = np.r_[better, rows[places][~np.isin(rows[places], better)]]
    rows[places], rest = queue[: len(places)], queue[len(places) :]
    floor = base.scores[-1] if len(rows) else 1
    return Ranked(np.r_[rows, rest], np.r_[base.scores, floor - 1 - np.arange(len(rest)) / 1000])
