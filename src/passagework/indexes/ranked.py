"""A ranking of passages, as arrays."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Ranked(NamedTuple):
    """Catalog rows, best first. Rows are in passage id order, which is how ties break."""

    rows: np.ndarray
    scores: np.ndarray

    def top(self, depth: int) -> "Ranked":
        return Ranked(self.rows[:depth], self.scores[:depth])

    def limited(self, group_of: np.ndarray | None, limit: int) -> "Ranked":
        """Only the best `limit` of each group of rows. With no groups, each row is one."""
        groups = self.rows if group_of is None else group_of[self.rows]
        order = np.argsort(groups, kind="stable")
        nth = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
        kept = np.sort(order[nth < limit])
        return Ranked(self.rows[kept], self.scores[kept])

    def followed_by(self, rows: np.ndarray, scores: np.ndarray) -> "Ranked":
        """Append a ranking on another scale, with its scores shifted to lie below."""
        if not len(rows):
            return self
        shifted = scores - scores[0] + self.scores[-1] - 1
        return Ranked(np.r_[self.rows, rows], np.r_[self.scores, shifted])


def ranked(rows: np.ndarray, scores: np.ndarray) -> Ranked:
    order = np.lexsort((rows, -scores))
    return Ranked(rows[order].astype(np.int64), scores[order].astype(np.float64))


NOTHING = ranked(np.empty(0), np.empty(0))


def top_with_ties(fetch: Callable[[int], Ranked], depth: int) -> Ranked:
    """The best `depth` from an index that breaks ties its own way: fetch past the last tie."""
    wanted = depth + 8 + depth // 16
    while True:
        found = fetch(wanted)
        if len(found.rows) < wanted or found.scores[-1] < found.scores[depth - 1]:
            return found.top(depth)
        wanted *= 4
