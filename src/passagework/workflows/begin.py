"""Check the recipe, pin the models and fix the run's plan, before any long work starts."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from passagework.build import retention, steps
from passagework.build.context import Build, Options, Plan
from passagework.build.job import all_jobs
from passagework.build.results import Documents
from passagework.build.setup import resolve_setup
from passagework.build.stage import NothingToDo
from passagework.errors import InputError, PassageworkError
from passagework.evaluation.judgments import read_judged, save_judged, without_purged
from passagework.hashing import digest
from passagework.mirror.sending import send
from passagework.progress import say
from passagework.recipe import Recipe
from passagework.reports import database, facts
from passagework.sources.listing import list_files
from passagework.workspace import newer_fields, trained
from passagework.workspace.files import write_text
from passagework.workspace.manifest import Manifest, Tier
from passagework.workspace.parts import Table
from passagework.workspace.pointer import Move
from passagework.workspace.root import Workspace
from passagework.workspace.snapshot import DamagedError, NewerFormatError, Snapshot

# These keys say how and when builds run, or are covered by the documents and judgments that they
# lead to. Editing one does not by itself call for a new snapshot.
_OPERATIONAL = {
    "sources", "queries", "qrels", "device", "budget", "gate", "retention", "publish", "airflow",
    "partitions",
}  # fmt: skip


def check_inputs(recipe: Recipe, root: Path) -> list[str]:
    """Raise if a source, a judgments file or a model is not there. Returns warnings."""
    for source in recipe.sources:
        next(list_files(source, recipe.ingest_options(source), root), None)
    return read_judged(recipe, root)[1] + resolve_setup(recipe, root, save=False)[1]


def begin(
    build: Build,
    options: Options,
    *,
    dry: bool = False,
    recipe: Recipe | None = None,
    tier: int | None = Tier.ALL,
) -> None:
    """Call this with the lease held. With no `tier`, the run is the first step that is due."""
    workspace = build.workspace
    recipe = recipe or workspace.recipe()
    retention.clear_leftovers(workspace)
    database.refresh(workspace)
    if not dry:
        with suppress(DamagedError):  # This build replaces that snapshot.
            send(workspace, recipe.publish)
    move = workspace.pointer.current()
    if move and move.held:
        if not dry:  # An earlier release's rollback left none.
            newer_fields.renew(workspace, move.snapshot_id)
        raise NothingToDo(
            f"Held at {move.snapshot_id} since a rollback, so nothing was built. "
            f"To publish again: passagework release {workspace.root}"
        )
    known = {None, *workspace.snapshot_ids(), *workspace.purges.erased_snapshots()}
    if recipe.gate.baseline not in known:
        raise InputError(f"gate.baseline: there is no snapshot {recipe.gate.baseline}.")
    fix_plan(build, recipe, options, move, pin=not dry, tier=tier, settles=not dry)


def fix_plan(
    build: Build,
    recipe: Recipe,
    options: Options,
    move: Move | None,
    *,
    pin: bool = True,
    tier: int | None = Tier.ALL,
    settles: bool = False,
) -> None:
    """Plan to build `recipe` on top of the snapshot that `move` names, or from nothing."""
    workspace = build.workspace
    judged, warnings = read_judged(recipe, workspace.root)
    judged = without_purged(judged, workspace)
    setup, model_warnings = resolve_setup(recipe, workspace.root, save=pin)
    parent, damaged = parent_of(workspace, move)
    now = datetime.now(UTC)
    build.save_plan(
        Plan(
            snapshot_id=next_id(workspace, now),
            created_at=now,
            options=options,
            recipe=recipe,
            setup=setup,
            settings=digest(
                version("passagework"),
                recipe.model_dump(mode="json", exclude=_OPERATIONAL),
                setup.model_dump(mode="json"),
                [one.for_digest() for one in judged],
                workspace.purges.count(),
            ),
            pointer=move.number if move else 0,
            parent=parent,
            unreadable=move.snapshot_id if move and not parent else None,
            damaged=damaged,
            settles=settles,
            tier=steps.first_tier(recipe, parent, is_new=not move) if tier is None else tier,
        )
    )
    save_judged(build.table("judgments"), judged)
    models = [job.model for job in all_jobs(recipe, setup)] + [*setup.rerankers.values()]
    if seen := trained.trained_queries([*models, setup.reformulator], workspace.root):
        write_text(build.draft / trained.TRAINED_QUERIES, json.dumps(sorted(seen)))
        if count := sum(trained.query_key(one.query) in seen for one in judged):
            say(f"Tuning and the scores leave out {count:,} queries that a model was trained on.")
    for warning in warnings + model_warnings:
        build.warn(warning)


def take_documents(build: Build, snapshot: Snapshot) -> None:
    """Start from a snapshot's documents, and read no source."""
    Table(snapshot.folder, "documents").share(build.draft)
    counts = snapshot.manifest
    build.keep(Documents(read=counts.documents + counts.rejected, **dict(counts)))


def next_id(workspace: Workspace, now: datetime) -> str:
    return f"{facts.build_count(workspace) + 1:05d}-{now:%Y%m%d-%H%M%S}"


def parent_of(workspace: Workspace, move: Move | None) -> tuple[Manifest | None, tuple[str, ...]]:
    if move is None:
        return None, ()
    try:
        snapshot = workspace.snapshot(move.snapshot_id)
    except NewerFormatError:
        raise
    except PassageworkError:
        say(f"The current snapshot, {move.snapshot_id}, is missing or damaged. Rebuilding it.")
        return None, ()
    if damaged := snapshot.damaged_files():
        say(f"The current snapshot is damaged ({', '.join(damaged[:3])}). Rebuilding it.")
    return snapshot.manifest, tuple(damaged)
