"""A candidate recipe: fill the caches for it beside production, then adopt it or drop it."""

import shlex
from collections.abc import Sequence

from passagework.build import retention
from passagework.build.context import Build, Options
from passagework.build.variants import read_variants
from passagework.errors import InputError
from passagework.recipe import Budget, Recipe
from passagework.tasks.candidate import CLAIM, CLAIMS, Recorded, Trying
from passagework.workflows import begin, compare, runner
from passagework.workflows.build import build_workspace
from passagework.workspace import recipe_file
from passagework.workspace.candidate import FILE, Candidate, read_candidate
from passagework.workspace.files import write_text
from passagework.workspace.parts import Table
from passagework.workspace.root import RECIPE, Workspace
from passagework.workspace.tables import Row


def start(workspace: Workspace, settings: Sequence[str]) -> str:
    existing = read_candidate(workspace.root)
    if existing and existing.settings != tuple(settings):
        raise InputError(
            f"There is a candidate already: {shlex.join(existing.settings)}. Promote or drop it."
        )
    if not existing:
        read_variants(workspace.recipe(), workspace.root, [settings])
        Candidate(settings=tuple(settings)).save(workspace.root)
    return f"The candidate is {shlex.join(settings)}."


def _existing(workspace: Workspace) -> Candidate:
    if candidate := read_candidate(workspace.root):
        return candidate
    raise InputError("There is no candidate. Start one: passagework candidate start DIR --set K=V")


def _ready(workspace: Workspace) -> Candidate:
    if not (candidate := _existing(workspace)).is_ready:
        raise InputError(
            f"The candidate is not ready ({candidate.progress}). "
            f"Go on with: passagework candidate build {workspace.root}"
        )
    return candidate


def _recipe(workspace: Workspace, candidate: Candidate) -> Recipe:
    return recipe_file.changed(workspace.recipe(), candidate.settings, "The candidate")


def with_budget(recipe: Recipe, minutes: float | None) -> Recipe:
    if minutes is None:
        return recipe
    if not 0 <= minutes < float("inf"):
        raise InputError(f"--minutes must be 0 or more, not {minutes}.")
    return recipe.model_copy(update={"budget": Budget(minutes=minutes)})


def plan_run(build: Build, minutes: float | None, *, may_read: bool = False) -> None:
    """Call this with the lease held. A run takes the current snapshot's documents.

    If an earlier release read those, they lack the structure that the candidate may cut along,
    and its promotion would find other passages. With `may_read`, the run then reads the sources.
    """
    workspace, candidate = build.workspace, _existing(build.workspace)
    recipe, move = with_budget(_recipe(workspace, candidate), minutes), workspace.current()
    workspace.purges.require_finished()
    retention.clear_leftovers(workspace)
    snapshot = workspace.snapshot(move.snapshot_id)
    snapshot.require(("documents.",), checksums=True)
    begin.fix_plan(build, recipe, Options(), move)
    build.keep(Trying(settings=candidate.settings))
    has_structure = Table(snapshot.folder, "documents").has("blocks")
    if has_structure or not may_read:
        begin.take_documents(build, snapshot)


def build_some(workspace: Workspace, minutes: float | None) -> str:
    """One run. It waits for a build, and ends early when a build waits for it."""
    _existing(workspace)
    with runner.leased(workspace, "candidate", yields=True, patient=True) as build:
        plan_run(build, minutes, may_read=True)
        runner.make(build, CLAIM)
        runner.make(build, Recorded)
        return build.result(Recorded).message


def compare_with_production(workspace: Workspace) -> list[Row]:
    return compare.compare(workspace, [_ready(workspace).settings])


def promote(workspace: Workspace, *, publish_anyway: bool = False) -> str:
    """Build it as any night would. The recipe changes only once that has passed the gate."""
    candidate, path = _ready(workspace), workspace.root / RECIPE
    if workspace.current().held:
        raise InputError(
            f"A rollback holds the workspace. First: passagework release {path.parent}"
        )
    recipe = _recipe(workspace, candidate)
    recipe_file.edited(path, recipe)  # If this is to fail, then before anything is published.
    outcome = build_workspace(workspace, Options(publish_anyway=publish_anyway), recipe)
    write_text(path, recipe_file.edited(path, _recipe(workspace, candidate)))
    drop(workspace)
    return f"{outcome}\n{path} now has {shlex.join(candidate.settings)}."


def drop(workspace: Workspace) -> str:
    settings = _existing(workspace).settings
    (workspace.root / FILE).unlink()
    retention.forget_compared(workspace, CLAIMS)
    return f"Dropped {shlex.join(settings)}. The next publication frees what only it used."
