"""The systems that each step of tuning tries, given the winner so far."""

from itertools import product

from passagework import registry
from passagework.recipe import Recipe
from passagework.systems import Reranking, System

_WEIGHTS = (0.0, 0.5, 1.0, 2.0)
_BLENDS = (0.0, 0.25, 0.5, 0.75)


def variants(step: str, system: System, recipe: Recipe) -> list[System]:
    """Every combination of the changes that signals offer at this step."""
    offers = {
        name: one.variants(recipe).get(step, [{}]) for name, one in registry.signals().items()
    }
    combinations = (dict(zip(offers, chosen, strict=True)) for chosen in product(*offers.values()))
    tried = (tuple(r.model_copy(update=c[r.kind]) for r in system.retrievers) for c in combinations)
    return [System(retrievers=retrievers) for retrievers in dict.fromkeys(tried)]


def fusion(system: System, recipe: Recipe) -> list[System]:
    legs, used = list(system.retrievers), {one.kind for one in system.retrievers}
    for name, signal in registry.signals().items():
        legs += () if name in used else signal.retrievers(recipe)
    # Only ratios matter, so the first weight that is used is 1.
    ratios: dict[tuple[float, ...], None] = {}
    for weights in product(_WEIGHTS if len(legs) <= 4 else _WEIGHTS[::2], repeat=len(legs)):
        if first := next((weight for weight in weights if weight), None):
            ratios[tuple(weight / first for weight in weights)] = None
    tried = [
        System(
            retrievers=tuple(
                leg.model_copy(update={"weight": weight})
                for leg, weight in zip(legs, weights, strict=True)
                if weight
            )
        )
        for weights in ratios
    ]
    return list(dict.fromkeys([*tried, system]))


def rerank(system: System, recipe: Recipe) -> list[System]:
    settings = recipe.rerank
    depths = sorted({max(1, settings.depth // 2), settings.depth}) if settings.enabled else ()
    options = [
        Reranking(model=settings.model, depth=d, blend=b) for d, b in product(depths, _BLENDS)
    ]
    return [system.model_copy(update={"rerank": option}) for option in [None, *options]]
