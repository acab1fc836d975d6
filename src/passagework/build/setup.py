"""From a recipe to the models and systems of a snapshot."""

import re
from pathlib import Path

from passagework.errors import InputError
from passagework.models import hub, server
from passagework.models.doc2query import default_prompt
from passagework.models.embedder import embedder_spec
from passagework.models.languages import language_warnings
from passagework.ranking.systems import named_systems
from passagework.recipe import Recipe
from passagework.systems import System
from passagework.workspace import trained
from passagework.workspace.manifest import (
    EmbedderSpec,
    GeneratorSpec,
    Model,
    NavigatorSpec,
    RewriterSpec,
    Setup,
)

# The part that `passagework train` makes for each role.
_PARTS = {
    "expand": "doc2query",
    "filter": "reranker",
    "rerank": "reranker",
    "reformulate": "reformulator",
    "navigate": "navigator",
}
_TRAINED_NAME = re.compile(rf"{trained.FOLDER}/\w+-\d+")


def _systems(recipe: Recipe, root: Path) -> dict[str, System]:
    trained_generator = (root / Path(recipe.expand.model).expanduser() / trained.RECORD).exists()
    return named_systems(recipe, trained_generator=trained_generator)


def model_names(recipe: Recipe, root: Path) -> dict[str, list[str]]:
    """The models that the recipe uses, by role."""
    expand, systems = recipe.expand, _systems(recipe, root)
    rerankers = sorted({str(system.rerank.model) for system in systems.values() if system.rerank})
    return {
        "expand": [expand.model] * expand.enabled,
        "filter": [expand.filter_model] * (expand.enabled and expand.keep < 1),
        "embed": [embedder.name for embedder in recipe.embedders],
        "splade": [str(recipe.splade.model)] * recipe.splade.enabled,
        "colbert": [recipe.colbert.model] * recipe.colbert.enabled,
        "rerank": rerankers,
        "rewrite": [recipe.rewrite.model] * recipe.rewrite.enabled,
        "reformulate": [recipe.reformulate.model] if recipe.reformulate.model else [],
        "navigate": [recipe.navigate.model] if recipe.navigate.model else [],
    }


def resolve_setup(
    recipe: Recipe, root: Path, *, save: bool, ask_servers: bool = True
) -> tuple[Setup, list[str]]:
    """Pin every model that the recipe uses, or raise. Also returns warnings."""
    expand, roles = recipe.expand, model_names(recipe, root)
    for role, used in roles.items():
        for name in used:
            _check_part(role, name, root)
    names = [name for used in roles.values() for name in used]
    models = hub.pin([name for name in names if name not in recipe.servers], root, save=save)
    for role, used in roles.items():
        for name in used:
            if name in recipe.servers:
                models[name] = hub.served(name, str(recipe.servers[name]), role)
                # A rewriter that is down costs quality, not the build.
                if ask_servers and role != "rewrite":
                    server.check(models[name])
    first = {role: models[used[0]] if used else None for role, used in roles.items()}

    generator = rewriter = None
    if model := first["expand"]:
        prompt = default_prompt(model) if expand.prompt is None else expand.prompt
        generator = GeneratorSpec(
            model=model, prompt=prompt, queries=expand.queries, seed=expand.seed
        )
    if model := first["rewrite"]:
        rewriter = RewriterSpec(model=model, timeout=recipe.rewrite.timeout)
    embedders = {one.label: embedder_spec(one, models[one.name]) for one in recipe.embedders}
    setup = Setup(
        language=recipe.language,
        query_syntax=recipe.query_syntax,
        embedders=embedders,
        generator=generator,
        query_filter=first["filter"],
        splade=first["splade"],
        colbert=first["colbert"],
        rerankers={name: models[name] for name in roles["rerank"]},
        rewriter=rewriter,
        reformulator=first["reformulate"],
        navigator=_navigator(recipe, first["navigate"], embedders, root),
        systems=_systems(recipe, root),
    )
    by_role = [(role, models[name]) for role, used in roles.items() for name in used]
    return setup, language_warnings(recipe.language, by_role)


def _check_part(role: str, name: str, root: Path) -> None:
    record, wanted = trained.read_record(root / Path(name).expanduser()), _PARTS.get(role)
    if record and record.part != wanted:
        raise InputError(f"{name} is a {record.part}, so it cannot be the {role} model.")
    if not record and (role in ("reformulate", "navigate") or _TRAINED_NAME.fullmatch(name)):
        have = ", ".join(sorted(f"{trained.FOLDER}/{p.name}" for p in trained.folders(root)))
        raise InputError(
            f"{name} is not a trained model. This workspace has: {have or 'none'}. "
            "`passagework train` makes one."
        )


def _navigator(
    recipe: Recipe, model: Model | None, embedders: dict[str, EmbedderSpec], root: Path
) -> NavigatorSpec | None:
    record = trained.record_of(model, root)
    if not (model and record and record.base):
        return None
    for label, spec in embedders.items():
        if spec.model.revision == record.base.revision and label == Path(record.base.name).name:
            limits = recipe.navigate.model_dump(exclude={"model"})
            return NavigatorSpec(model=model, embedder=label, **limits)
    raise InputError(
        f"navigate.model reads the vectors of {record.base.name}, at the revision that it was "
        "trained with. Keep that in embed.model, or train a new navigator."
    )
