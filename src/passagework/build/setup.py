"""From a recipe to the models and systems of a snapshot."""

import re
from pathlib import Path

from passagework import registry
from passagework.build.job import trained_signals
from passagework.errors import InputError
from passagework.models import hub, roles, server
from passagework.ranking.coverage import without
from passagework.ranking.systems import named_systems
from passagework.recipe import Recipe
from passagework.workspace import trained
from passagework.workspace.manifest import RewriterSpec, Setup

_TRAINED_NAME = re.compile(rf"{trained.FOLDER}/\w+-\d+")


def model_names(recipe: Recipe) -> list[tuple[roles.Role, str]]:
    """The models that the recipe uses, each with its role."""
    named: dict[roles.Role, list[str]] = {}
    for signal in registry.signals().values():
        named |= signal.models(recipe)
    systems = named_systems(recipe).values()
    named |= {
        roles.RERANK: sorted({str(system.rerank.model) for system in systems if system.rerank}),
        roles.REWRITE: [recipe.rewrite.model] * recipe.rewrite.enabled,
        roles.REFORMULATE: [recipe.reformulate.model or ""],
        roles.NAVIGATE: [recipe.navigate.model or ""],
    }
    return [(role, name) for role, names in named.items() for name in names if name]


def resolve_setup(
    recipe: Recipe, root: Path, *, save: bool, ask_servers: bool = True
) -> tuple[Setup, list[str]]:
    """Pin every model that the recipe uses, or raise. Also returns warnings."""
    used = model_names(recipe)
    for role, name in used:
        _check_part(role, name, root)
    models = hub.pin([name for _, name in used if name not in recipe.servers], root, save=save)
    for role, name in ((role, name) for role, name in used if name in recipe.servers):
        if not role.servable:
            raise InputError(
                f"servers: {name} must run here, as the OpenAI API has no route for it."
            )
        models[name] = hub.served(name, recipe.servers[name])
        # A rewriter that is down costs quality, not the build.
        if ask_servers and role != roles.REWRITE:
            server.check(models[name])

    pinned: dict[str, object] = {}
    for signal in registry.signals().values():
        pinned |= signal.pin(recipe, models, root)
    rewriter = None
    if recipe.rewrite.enabled:
        rewriter = RewriterSpec(model=models[recipe.rewrite.model], timeout=recipe.rewrite.timeout)
    setup = Setup(
        language=recipe.language,
        query_syntax=recipe.query_syntax,
        rerankers={name: models[name] for role, name in used if role == roles.RERANK},
        rewriter=rewriter,
        reformulator=models.get(recipe.reformulate.model or ""),
        fused_graphs=recipe.fused_graphs,
        systems=named_systems(recipe),
        **pinned,  # type: ignore[arg-type]
    )
    if "best" not in recipe.systems:
        setup.systems["best"] = without(setup.systems["best"], trained_signals(recipe, setup, root))
    warnings = (role.language_warning(models[name], recipe.language) for role, name in used)
    return setup, list(filter(None, warnings))


def _check_part(role: roles.Role, name: str, root: Path) -> None:
    record = trained.read_record(root / Path(name).expanduser())
    if record and record.part != role.part:
        raise InputError(f"{name} is a {record.part}, so it cannot be the {role.key}.")
    if not record and (
        role in (roles.REFORMULATE, roles.NAVIGATE) or _TRAINED_NAME.fullmatch(name)
    ):
        have = ", ".join(sorted(f"{trained.FOLDER}/{p.name}" for p in trained.folders(root)))
        raise InputError(
            f"{name} is not a trained model. This workspace has: {have or 'none'}. "
            "`passagework train` makes one."
        )
