"""Combining rankings: fusing retrievers, and laying a re-ranker's order over the result."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from passagework.indexes.ranked import NOTHING, Ranked, ranked

# Fusion looks at this many passages from each retriever however many hits are asked for, so that
# the top of a ranking does not depend on k.
POOL = 1000
_RRF_K = 60


class Leg(NamedTuple):
    ranking: Ranked
    weight: float
    sparse: bool
    """Passages that it does not return score zero."""
    document_of: np.ndarray | None = None
    """If given, each passage in the ranking stands for all of its document's."""

    def offered(self, found: np.ndarray) -> np.ndarray | slice:
        """A passage that only stands for its document is no hit if others of it were `found`."""
        if self.document_of is None:
            return slice(None)
        return np.isin(self.document_of[self.ranking.rows], self.document_of[found], invert=True)

    def shares(self, rows: np.ndarray, method: str = "scores") -> np.ndarray:
        """Of each of `rows`: NaN for one that is not in its pool."""
        pool = self.ranking.top(POOL)
        if not len(pool.rows):
            return np.full(len(rows), np.nan)
        pooled, asked = pool.rows, rows
        if self.document_of is not None:
            pooled, asked = self.document_of[pooled], self.document_of[asked]
        order = np.argsort(pooled)
        places = order[np.searchsorted(pooled, asked, sorter=order).clip(max=len(order) - 1)]
        shares = self.weight * normalised(pool, sparse=self.sparse, method=method)
        return np.where(pooled[places] == asked, shares[places], np.nan)


def normalised(ranking: Ranked, *, sparse: bool, method: str = "scores") -> np.ndarray:
    """Each passage's share in a fusion: min-max over the pool, or its reciprocal rank."""
    scores = ranking.scores
    if method == "rrf" or not len(scores):
        shares = 1 / (_RRF_K + np.arange(1, len(scores) + 1))
        shares[POOL:] -= 1 / (_RRF_K + POOL)
        return shares
    floor = 0 if sparse and len(scores) < POOL else scores[:POOL][-1]
    spread = scores[0] - floor
    return np.asarray((scores - floor) / spread if spread else 1 + scores - floor)


def fuse(legs: Sequence[Leg], method: str) -> Ranked:
    """A weighted sum of shares. Passages outside every pool follow, below zero."""
    own = [leg.ranking.rows[:POOL] for leg in legs if leg.document_of is None]
    found = np.concatenate([NOTHING.rows, *own])
    offered = [leg.offered(found) for leg in legs]
    rows = np.unique(
        np.concatenate([leg.ranking.rows[kept] for leg, kept in zip(legs, offered, strict=True)])
    )
    pooled, beyond = np.zeros(len(rows)), np.full(len(rows), -np.inf)
    for leg, kept in zip(legs, offered, strict=True):
        pooled += np.nan_to_num(leg.shares(rows, method))
        shares = leg.weight * normalised(leg.ranking, sparse=leg.sparse, method=method)
        places = np.searchsorted(rows, leg.ranking.rows[kept])
        shares[POOL:] -= 1e-9
        beyond[places] = np.maximum(beyond[places], shares[kept])
    return ranked(rows, np.where(beyond < 0, beyond, pooled))


def reranked(first: Ranked, relevance: np.ndarray, blend: float) -> Ranked:
    """Reorder the top of `first` by `relevance`. The rest keeps its order, with lower scores.

    `blend` is the share of the first stage's score, both being min-max scaled over the top.
    """
    depth = len(relevance)
    if not depth:
        return first
    if blend:
        relevance = (1 - blend) * _min_max(relevance) + blend * _min_max(first.scores[:depth])
    return ranked(first.rows[:depth], relevance).followed_by(
        first.rows[depth:], first.scores[depth:]
    )


def _min_max(scores: np.ndarray) -> np.ndarray:
    return np.asarray((scores - scores.min()) / (np.ptp(scores) or 1))
