"""Learned reformulation: agents add terms to the query, and an aggregator merges what they find.

The networks read statistics of terms, not the terms themselves. So they learn from hundreds of
queries, in any language, and know what to do with words that training never showed them.
"""

import math
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from itertools import count, pairwise, takewhile
from typing import NamedTuple

import numpy as np

from passagework.indexes.lucene_index import LuceneIndex
from passagework.indexes.ranked import Ranked
from passagework.models.small import Weights, forward

TERM_FEATURES = 14
PASSAGE_FEATURES = 9
AGGREGATOR = "aggregator"
QUERY_WEIGHT = 3
"""Of each of the query's own terms, against 1 for a term that is kept."""
POOL = 100
"""The passages that the aggregator orders."""
_FEEDBACK = 8
_OFFERED = 40
_NEAR = 3
_ROOT_CHARS = 5
_READ_CHARS = 5000
_LEAST_CHANCE = 0.05

type Terms = dict[str, float]
type Search = Callable[[Terms, int], Ranked]


def agent(number: int) -> str:
    return f"agent{number}"


class Offer(NamedTuple):
    """What the agents choose from for one query."""

    query: list[str]
    first: Ranked
    terms: list[str]
    features: np.ndarray

    def keeping(self, kept: np.ndarray) -> Terms:
        """The query, with each offered term added at its weight in `kept`."""
        terms: Terms = {term: QUERY_WEIGHT * n for term, n in Counter(self.query).items()}
        for term, weight in zip(self.terms, kept.tolist(), strict=True):
            if weight:
                terms[term] = terms.get(term, 0) + weight
        return terms


class Pool(NamedTuple):
    """What the aggregator orders: the first POOL passages of `ranking`."""

    ranking: Ranked
    votes: np.ndarray
    """The logarithm of the sum of each passage's reciprocal ranks."""
    features: np.ndarray

    def aggregated(self, weights: Weights) -> Ranked:
        """The scores stay in their places, so that fusion sees them on the scale of BM25."""
        rows, scores = self.ranking
        order = np.argsort(-self.votes - forward(weights, AGGREGATOR, self.features), kind="stable")
        return Ranked(np.r_[rows[order], rows[POOL:]], scores)


class _Passage(NamedTuple):
    terms: list[str]
    counts: Counter[str]
    opening: frozenset[str]
    """The terms of its first line, which is the title if it has one."""


class Reformulation:
    """Remembers the passages that it has read, which are the same whatever the query."""

    def __init__(self, index: LuceneIndex) -> None:
        def read(row: int) -> _Passage:
            text = index.contents(np.array([row]))[0][:_READ_CHARS]
            terms, opening = index.terms(text), index.terms(text[:300].partition("\n")[0])
            return _Passage(terms, Counter(terms), frozenset(opening))

        def rarity(term: str) -> float:
            return math.log1p(len(index) / max(1, index.frequency(term))) / math.log1p(len(index))

        self._read, self._rarity = lru_cache(10_000)(read), lru_cache(200_000)(rarity)

    def search(self, weights: Weights, query: list[str], search: Search, depth: int) -> Ranked:
        offer = self.offer(query, search)
        if not offer.terms:
            return search(dict(Counter(query)), depth)
        if f"{AGGREGATOR}_in" not in weights:
            return search(offer.keeping(chances(weights, agent(1), offer)), depth)
        return self.pool(weights, offer, search, depth).aggregated(weights).top(depth)

    def offer(self, query: list[str], search: Search) -> Offer:
        first, asked = search(dict(Counter(query)), POOL), set(query)
        passages = [self._read(row) for row in first.rows[:_FEEDBACK].tolist()]
        if not passages:
            return Offer(query, first, [], np.empty((0, TERM_FEATURES), np.float32))
        scores = first.scores[:_FEEDBACK]
        trust = (scores / scores[0]) ** 4
        trust /= trust.sum()
        weight: Terms = dict.fromkeys(asked, 0.0)
        near: Terms = {}
        for passage, share in zip(passages, trust.tolist(), strict=True):
            for term, times in passage.counts.items():
                weight[term] = weight.get(term, 0) + share * math.log1p(times)
            for place, term in enumerate(passage.terms):
                if term in asked:
                    for other in passage.terms[max(0, place - _NEAR) : place + _NEAR + 1]:
                        if other != term:
                            near[other] = near.get(other, 0) + share * self._rarity(term)
        roots = {term[:_ROOT_CHARS] for term in asked}

        def promise(term: str) -> tuple[bool, float, str]:
            return term[:_ROOT_CHARS] not in roots, -weight[term] * self._rarity(term), term

        offered = sorted(weight, key=promise)[:_OFFERED]
        has = np.array([[term in one.counts for one in passages] for term in offered])
        opens = np.array([[term in one.opening for one in passages] for term in offered])
        columns = [
            [term in asked for term in offered],
            [term not in asked and term[:_ROOT_CHARS] in roots for term in offered],
            [2 * self._rarity(term) for term in offered],
            [weight[term] for term in offered],
            [math.log1p(near.get(term, 0)) for term in offered],
            [any(map(str.isdigit, term)) for term in offered],
            [min(len(term), 12) / 6 for term in offered],
            has.mean(axis=1),
            has @ trust,
            has[:, 0],
            opens @ trust,
            math.log(len(query)) / 2,
            trust[0],
            self._coverage(asked, passages[0].counts.__contains__),
        ]
        return Offer(query, first, offered, _features(columns))

    def pool(self, weights: Weights, offer: Offer, search: Search, depth: int) -> Pool:
        """The unchanged query counts as one more agent."""
        names = takewhile(lambda name: f"{name}_in" in weights, map(agent, count(1)))
        kept = [chances(weights, name, offer) for name in names]
        ranking = search(offer.keeping(np.mean(kept, axis=0)), max(depth, POOL))
        rows, scores = ranking.top(POOL)
        votes = np.zeros(len(rows))
        for found in [offer.first, *(search(offer.keeping(one), POOL) for one in kept)]:
            rank = dict(zip(found.rows.tolist(), count(1)))
            votes += [1 / rank.get(row, 2 * POOL) for row in rows.tolist()]
        passages, asked = [self._read(row) for row in rows.tolist()], set(offer.query)
        original = dict(zip(offer.first.rows.tolist(), offer.first.scores.tolist(), strict=True))
        pairs, added = set(pairwise(offer.query)), set(offer.terms) - asked

        def has_root(passage: _Passage) -> Callable[[str], bool]:
            roots = {term[:_ROOT_CHARS] for term in passage.counts}
            return lambda term: term[:_ROOT_CHARS] in roots

        columns = [
            scores / scores[0],
            [original.get(row, 0) / offer.first.scores[0] for row in rows.tolist()],
            [self._coverage(asked, one.counts.__contains__) for one in passages],
            [self._coverage(asked, one.opening.__contains__) for one in passages],
            [self._coverage(asked, has_root(one)) for one in passages],
            [self._coverage(added, one.counts.__contains__) for one in passages],
            [len(pairs.intersection(pairwise(one.terms))) / len(offer.query) for one in passages],
            [math.log1p(len(one.terms)) / 5 for one in passages],
            np.log(votes / len(kept)) / 5,
        ]
        return Pool(ranking, np.log(votes), _features(columns))

    def _coverage(self, terms: set[str], has: Callable[[str], bool]) -> float:
        """The share of `terms` that a passage has, with rare ones counting for more."""
        total = math.fsum(map(self._rarity, terms))
        return math.fsum(map(self._rarity, filter(has, terms))) / total if terms else 0


def _features(columns: list) -> np.ndarray:
    return np.column_stack(np.broadcast_arrays(*columns)).astype(np.float32)


def chances(weights: Weights, name: str, offer: Offer) -> np.ndarray:
    """How likely an agent is to keep each offered term.

    BM25 is a sum over terms, so searching with these as weights gives each passage the mean of its
    scores over all the queries that the agent might draw.
    """
    chance = (1 + np.tanh(forward(weights, name, offer.features) / 2)) / 2
    return np.where(chance >= _LEAST_CHANCE, chance, 0)
