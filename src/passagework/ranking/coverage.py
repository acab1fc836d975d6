"""Ranking with signals that some documents lack, without holding that against them."""

from pathlib import Path

import numpy as np

from passagework.indexes import catalog
from passagework.indexes.ranked import Ranked
from passagework.systems import System

FILE = "covered.{}.npy"


def without(system: System, signals: set[str]) -> System:
    """BM25, which needs no model, stands in if nothing is left."""
    kept = tuple(filter(None, (one.without(signals) for one in system.retrievers)))
    kept = kept or System.model_validate({"retrievers": "bm25"}).retrievers
    return system.model_copy(update={"retrievers": kept})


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
        used = [s for one in system.retrievers for s in one.uses if s in self.partial]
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
