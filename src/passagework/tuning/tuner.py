"""Choosing a system one step at a time: BM25's settings, feedback, fusion, then re-ranking."""

from collections.abc import Callable
from functools import cache

import numpy as np

from passagework.recipe import Recipe
from passagework.systems import Bm25, System
from passagework.tuning import space
from passagework.tuning.trials import Scores, Trials

# A challenger must lead by this many standard errors. Generated queries are weaker evidence.
_LEAD = 1
_LEAD_ON_GENERATED = 2
_FUSED = {"feedback": space.feedback, "reformulate": space.reformulate, "fusion": space.fusion}


def leads(challenger: np.ndarray, holder: np.ndarray, *, generated_queries: bool) -> bool:
    gains = challenger - holder
    errors = _LEAD_ON_GENERATED if generated_queries else _LEAD
    return bool(gains.mean() > errors * gains.std(ddof=1) / np.sqrt(len(gains)) + 1e-9)


def _expands(system: System) -> bool:
    return any(isinstance(one, Bm25) and one.doc2query for one in system.retrievers)


class Tuner:
    """Every trial is scored once on all queries. A choice reads only the queries it is given."""

    def __init__(
        self,
        trials: Trials,
        recipe: Recipe,
        default: System,
        affordable: Callable[[System], bool],
        *,
        generated_queries: bool,
        trained_generator: bool = False,
    ) -> None:
        self._trials, self._recipe, self._default = trials, recipe, default
        self._affordable, self._generated = affordable, generated_queries
        self._trained_generator = trained_generator
        self._step = cache(self._try)

    def choose(self, queries: np.ndarray) -> tuple[System, dict[str, Scores]]:
        """The best system on the queries in this mask, and the trials of each step."""
        lexical, *others = self._default.retrievers
        alone = System(retrievers=(lexical,))
        tried = {"bm25": self._step("bm25", alone)}
        if self._trained_generator:  # It must win by itself, not along with a better k1 and b.
            plain = {s: v for s, v in tried["bm25"].items() if not _expands(s)}
            alone = self._winner(alone, plain, queries)
        alone = self._winner(alone, tried["bm25"], queries)
        system = System(retrievers=(*alone.retrievers, *others))
        # Generated queries favour lexical matching, so they never choose between families.
        for step in () if self._generated else ("feedback", "reformulate", "fusion", "rerank"):
            if len(scores := self._step(step, system)) > 1:
                tried[step] = scores
                system = self._winner(system, scores, queries)
        return system, tried

    def _try(self, step: str, system: System) -> Scores:
        trials, recipe, start = self._trials, self._recipe, system.retrievers[0]
        if step == "bm25":
            assert isinstance(start, Bm25)
            return trials.lexical(space.lexical(start, recipe, generated_queries=self._generated))
        if step == "rerank":
            return trials.reranked(space.rerank(system, recipe)) if recipe.rerank.enabled else {}
        systems = _FUSED[step](system, recipe)
        return trials.fused(systems) if systems else {}

    def _winner(self, holder: System, scores: Scores, queries: np.ndarray) -> System:
        allowed = [system for system in scores if self._affordable(system)]
        if not allowed:  # A later step may still find something within the budget.
            return holder
        best = max(allowed, key=lambda system: scores[system][queries].mean())
        ahead = leads(
            scores[best][queries], scores[holder][queries], generated_queries=self._generated
        )
        return best if ahead or holder not in allowed else holder
