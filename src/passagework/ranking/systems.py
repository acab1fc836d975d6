"""The named systems that a recipe gives."""

from passagework import registry
from passagework.errors import InputError
from passagework.recipe import Recipe
from passagework.systems import Reranking, System


def named_systems(recipe: Recipe) -> dict[str, System]:
    """The built-in systems that the enabled stages allow, then the recipe's own, then `best`."""
    systems: dict[str, System] = {}
    for signal in registry.signals().values():
        systems |= signal.systems(recipe, systems)
    if recipe.rerank.enabled:
        first = "hybrid" if "hybrid" in systems else next(iter(systems))
        systems[f"{first}+rerank"] = systems[first].model_copy(update={"rerank": Reranking()})
    if recipe.rewrite.enabled and "hybrid" in systems:
        systems["hybrid+q2q"] = systems["hybrid"].model_copy(update={"rewrite": True})
    systems |= recipe.systems
    systems["best"] = systems.pop("best")
    return {name: _complete(name, system, recipe) for name, system in systems.items()}


def _complete(name: str, system: System, recipe: Recipe) -> System:
    """Fill in what the system leaves to the recipe, and check that its stages are enabled."""
    signals, rerank = registry.signals(), system.rerank
    retrievers, needs = zip(
        *(signals[r.kind].completed(r, recipe) for r in system.retrievers), strict=True
    )
    own = {
        "rewrite.enabled: true": recipe.rewrite.enabled or not system.rewrite,
        "rerank.enabled: true": recipe.rerank.enabled or not rerank,
    }
    for setting in (setting for some in (*needs, own) for setting in some if not some[setting]):
        raise InputError(f"systems.{name} needs {setting}.")
    if rerank:
        defaults = recipe.rerank.model_dump(exclude={"enabled"})
        rerank = Reranking(**defaults | rerank.model_dump(exclude_none=True))
    return system.model_copy(update={"retrievers": retrievers, "rerank": rerank})
