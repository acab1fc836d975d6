"""Give a workspace today's defaults, without changing what it serves."""

from collections.abc import Sequence

from passagework.build.context import Options
from passagework.workflows import candidate
from passagework.workflows.build import build_workspace
from passagework.workflows.dry_run import Preview, dry_run
from passagework.workspace import recipe_file
from passagework.workspace.files import write_text
from passagework.workspace.root import RECIPE, Workspace


def preview(workspace: Workspace, settings: Sequence[str]) -> Preview | str:
    return dry_run(workspace, Options(), recipe_file.changed(workspace.recipe(), settings))


def build_beside(workspace: Workspace, settings: Sequence[str], minutes: float | None) -> str:
    candidate.start(workspace, settings)
    return candidate.build_some(workspace, minutes)


def build_first(workspace: Workspace, settings: Sequence[str], minutes: float | None) -> str:
    """With nothing published there is nothing to keep, so the recipe itself changes."""
    path, recipe = workspace.root / RECIPE, recipe_file.changed(workspace.recipe(), settings)
    text = recipe_file.edited(path, recipe)
    outcome = build_workspace(workspace, Options(), candidate.with_budget(recipe, minutes))
    write_text(path, text)
    return f"{outcome}\n{path} now has the new defaults."
