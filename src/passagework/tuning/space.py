"""The systems that each step of tuning tries, given the winner so far."""

from itertools import product

from passagework.recipe import Recipe
from passagework.systems import Bm25, Dense, Learned, Reranking, Retriever, System

_K1 = (0.6, 0.9, 1.2, 1.6, 2.2, 3.0, 3.8, 6.0, 10.0)
_B = (0.2, 0.4, 0.6, 0.75, 0.87, 1.0)
_DOC2QUERY = (0.0, 0.3, 1.0, 2.0)
_WEIGHTS = (0.0, 0.5, 1.0, 2.0)
_BLENDS = (0.0, 0.25, 0.5, 0.75)


def lexical(start: Bm25, recipe: Recipe, *, generated_queries: bool) -> list[System]:
    """Generated queries favour the generated text in the index, so they cannot weigh it."""
    weights = _DOC2QUERY if recipe.expand.enabled and not generated_queries else (start.doc2query,)
    return [
        System(retrievers=(Bm25(k1=k1, b=b, doc2query=weight),))
        for weight, k1, b in product(weights, _K1, _B)
    ]


def feedback(system: System, recipe: Recipe) -> list[System]:
    def changed(one: Retriever, rm3: bool, rocchio: bool, queries: bool) -> Retriever:
        dense = {"rocchio": rocchio, "doc2query": queries}
        return one.model_copy(update=dense if isinstance(one, Dense) else {"rm3": rm3})

    switches = product((False, True), (False, True), {False, recipe.embeds_queries})
    tried = (tuple(changed(one, *chosen) for one in system.retrievers) for chosen in switches)
    return [System(retrievers=retrievers) for retrievers in dict.fromkeys(tried)]


def reformulate(system: System, recipe: Recipe) -> list[System]:
    if not recipe.reformulate.model:
        return []
    lexical, *others = system.retrievers
    changed = lexical.model_copy(update={"rm3": False, "reformulate": True})
    return [system, System(retrievers=(changed, *others))]


def fusion(system: System, recipe: Recipe) -> list[System]:
    legs = list(system.retrievers)
    legs += [Learned(kind="splade")] * recipe.splade.enabled
    legs += [Learned(kind="colbert")] * recipe.colbert.enabled
    # Only ratios matter, so the first weight that is used is 1.
    ratios: dict[tuple[float, ...], None] = {}
    for weights in product(_WEIGHTS if len(legs) <= 4 else _WEIGHTS[::2], repeat=len(legs)):
        if first := next((weight for weight in weights if weight), None):
            ratios[tuple(weight / first for weight in weights)] = None
    return [
        System(
            retrievers=tuple(
                leg.model_copy(update={"weight": weight})
                for leg, weight in zip(legs, weights, strict=True)
                if weight
            )
        )
        for weights in ratios
    ]


def rerank(system: System, recipe: Recipe) -> list[System]:
    settings = recipe.rerank
    depths = sorted({max(1, settings.depth // 2), settings.depth}) if settings.enabled else ()
    options = [
        Reranking(model=settings.model, depth=d, blend=b) for d, b in product(depths, _BLENDS)
    ]
    return [system.model_copy(update={"rerank": option}) for option in [None, *options]]
