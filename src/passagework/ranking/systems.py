"""The named systems that a recipe gives."""

from passagework.errors import InputError
from passagework.recipe import Recipe
from passagework.systems import Bm25, Dense, Learned, Reranking, Retriever, System


def named_systems(recipe: Recipe, *, trained_generator: bool = False) -> dict[str, System]:
    """The built-in systems that the enabled stages allow, then the recipe's own, then `best`.

    The default `best` has no trained part: tuning adds one if it wins on held-out queries.
    """
    systems = {"bm25": System(retrievers=(Bm25(),))}
    if recipe.expand.enabled:
        systems["bm25+doc2query"] = System(retrievers=(Bm25(doc2query=1),))
    if recipe.reformulate.model:
        systems["bm25+reformulate"] = System(retrievers=(Bm25(reformulate=True),))

    # Whole documents vary far more in length than passages do, and want stronger normalisation.
    k1, b = (3.8, 0.87) if recipe.chunk.unit == "document" else (0.9, 0.4)
    best = System(retrievers=(Bm25(k1=k1, b=b),))
    if dense := tuple(Dense(model=embedder.label) for embedder in recipe.embedders):
        systems["dense"] = System(retrievers=dense)
        if len(dense) > 1:
            systems |= {f"dense:{one.model}": System(retrievers=(one,)) for one in dense}
        if recipe.embeds_queries:
            systems["dense+doc2query"] = System(retrievers=(Dense(doc2query=True),))
        lexical = Bm25(k1=k1, b=b, doc2query=float(recipe.expand.enabled))
        systems["hybrid"] = System(retrievers=(lexical, *dense))
        best = System(
            retrievers=(*best.retrievers, *dense) if trained_generator else (lexical, *dense)
        )
    if recipe.splade.enabled:
        systems["splade"] = System(retrievers=(Learned(kind="splade"),))
    if recipe.colbert.enabled:
        systems["colbert"] = System(retrievers=(Learned(kind="colbert"),))
    if recipe.rerank.enabled:
        first = "hybrid" if dense else "bm25"
        systems[f"{first}+rerank"] = systems[first].model_copy(update={"rerank": Reranking()})
    if recipe.rewrite.enabled and dense:
        systems["hybrid+q2q"] = systems["hybrid"].model_copy(update={"rewrite": True})

    systems |= recipe.systems
    systems["best"] = systems.pop("best", best)
    return {name: _complete(name, system, recipe) for name, system in systems.items()}


def _complete(name: str, system: System, recipe: Recipe) -> System:
    """Fill in what the system leaves to the recipe, and check that its stages are enabled."""

    def require(enabled: object, setting: str) -> None:
        if not enabled:
            raise InputError(f"systems.{name} needs {setting}.")

    retrievers: list[Retriever] = []
    for one in system.retrievers:
        if isinstance(one, Dense):
            labels = [embedder.label for embedder in recipe.embedders]
            require(labels, "embed.enabled: true")
            one = one.model_copy(update={"model": one.model.rpartition("/")[2] or labels[0]})
            require(one.model in labels, f"{one.model} in embed.model")
            require(recipe.embeds_queries or not one.doc2query, "expand.embed: true")
        elif isinstance(one, Bm25):
            require(recipe.expand.enabled or not one.doc2query, "expand.enabled: true")
            require(recipe.reformulate.model or not one.reformulate, "a reformulate.model")
        else:
            require(getattr(recipe, one.kind).enabled, f"{one.kind}.enabled: true")
        retrievers.append(one)
    require(recipe.rewrite.enabled or not system.rewrite, "rewrite.enabled: true")
    rerank = system.rerank
    if rerank:
        require(recipe.rerank.enabled, "rerank.enabled: true")
        defaults = recipe.rerank.model_dump(exclude={"enabled"})
        rerank = Reranking(**defaults | rerank.model_dump(exclude_none=True))
    return system.model_copy(update={"retrievers": tuple(retrievers), "rerank": rerank})
