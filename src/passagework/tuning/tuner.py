"""Choosing a system one step at a time: the first retriever, variants, fusion, re-ranking."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from passagework import registry
from passagework.ranking.coverage import without
from passagework.recipe import Recipe
from passagework.systems import System
from passagework.tuning import space
from passagework.tuning.trials import Scores, Trials

# A challenger must lead by this many standard errors. Generated queries are weaker evidence.
_LEAD = 1
_LEAD_ON_GENERATED = 2
_LAST = {"fusion": space.fusion, "rerank": space.rerank}


def leads(challenger: np.ndarray, holder: np.ndarray, *, generated_queries: bool) -> bool:
    gains = challenger - holder
    errors = _LEAD_ON_GENERATED if generated_queries else _LEAD
    return bool(gains.mean() > errors * gains.std(ddof=1) / np.sqrt(len(gains)) + 1e-9)


class Tuner:
    """Every trial is scored once on all queries. A choice reads only the queries it is given."""

    def __init__(
        self,
        trials: Trials,
        recipe: Recipe,
        default: System,
        affordable: Callable[[System], bool],
        trained: set[str],
    ) -> None:
        """`trained` has the signals whose models were trained on this corpus."""
        self._trials, self._recipe, self._default = trials, recipe, default
        self._affordable, self._trained = affordable, trained
        self._step = cache(self._try)

    def choose(self, queries: np.ndarray) -> tuple[System, dict[str, Scores]]:
        """The best system on the queries in this mask, and the trials of each step."""
        first, *others = self._default.retrievers
        alone = System(retrievers=(first,))
        tried = {first.kind: (scores := self._step(first.kind, alone))}
        if self._trained:  # Such a model must win by itself, not along with better settings.
            plain = {s: v for s, v in scores.items() if without(s, self._trained) == s}
            alone = self._winner(alone, plain, queries)
        system = System(retrievers=(*self._winner(alone, scores, queries).retrievers, *others))
        offered = (s for one in registry.signals().values() for s in one.variants(self._recipe))
        # Generated queries favour lexical matching, so they never choose between families.
        for step in () if self._trials.are_generated else (*dict.fromkeys(offered), *_LAST):
            if scores := self._step(step, system):
                tried[step] = scores
                system = self._winner(system, scores, queries)
        return system, tried

    def _try(self, step: str, system: System) -> Scores:
        trials, recipe = self._trials, self._recipe
        if signal := registry.signals().get(step):
            return signal.tried_alone(trials, system.retrievers[0], recipe)
        systems = _LAST.get(step, partial(space.variants, step))(system, recipe)
        score = trials.reranked if step == "rerank" else trials.fused
        return score(systems) if len(systems) > 1 else {}

    def _winner(self, holder: System, scores: Scores, queries: np.ndarray) -> System:
        allowed = [system for system in scores if self._affordable(system)]
        if not allowed:  # A later step may still find something within the budget.
            return holder
        best = max(allowed, key=lambda system: scores[system][queries].mean())
        ahead = leads(
            scores[best][queries],
            scores[holder][queries],
            generated_queries=self._trials.are_generated,
        )
        return best if ahead or holder not in allowed else holder
