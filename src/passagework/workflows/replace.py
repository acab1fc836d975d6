"""Replace the current snapshot with one that lacks the purged documents.

It reads no source and not today's recipe, and passes no gate, so that none of them can stop it.
"""

from collections.abc import Callable
from datetime import UTC, datetime

import pyarrow.parquet as pq

from passagework.build import caches, sealing
from passagework.build.context import Build, Options, Plan
from passagework.build.part_writing import write_table
from passagework.build.results import Documents, Scores, Tuned, Validated
from passagework.errors import PassageworkError
from passagework.evaluation.judgments import Judged, load_judged, save_judged, without_purged
from passagework.gating import totals
from passagework.recipe import Budget, Recipe
from passagework.reports import facts, schema
from passagework.tuning import choice
from passagework.workflows import begin, runner
from passagework.workspace import newer_fields, tables, trained
from passagework.workspace.files import share
from passagework.workspace.parts import Table
from passagework.workspace.pointer import Action, Move
from passagework.workspace.snapshot import Snapshot

_CARRIED = ("rejects", "duplicates", "source_counts", "unread_pages", "tuning", "tuning_trials")


def replace(build: Build, move: Move, order: int, quotes: Callable[[Judged], bool]) -> str:
    """Returns the new snapshot's id. Judged queries are left out if they `quote` what is purged."""
    workspace, now = build.workspace, datetime.now(UTC)
    old = workspace.snapshot(move.snapshot_id)
    old.require(("documents.", "aliases.", "judgments."), checksums=True)
    recipe, purged = Recipe.model_validate(old.manifest.recipe), workspace.purges.docids()
    plan = Plan(
        snapshot_id=begin.next_id(workspace, now),
        created_at=now,
        options=Options(publish_anyway=True),
        recipe=recipe,
        setup=old.manifest.setup,
        settings="",
        pointer=move.number,
        parent=old.manifest,
        damaged=tuple(old.damaged_files()),
        erasing=order,
    )
    no_models = recipe.model_copy(update={"budget": Budget(minutes=0)})
    build.save_plan(plan.model_copy(update={"recipe": no_models}))
    judged = (one for one in load_judged(old.folder / "judgments.parquet") if not quotes(one))
    save_judged(build.table("judgments"), without_purged(judged, workspace))
    for name in (choice.FILE, trained.TRAINED_QUERIES, *[totals.FILE] * (not old.manifest.refusal)):
        if path := build.parent_file(name):
            share(path, build.draft / name)
    _take_documents(build, old, purged)
    build.keep(Tuned(best=plan.setup.systems["best"]))
    runner.make(build, Validated)
    try:
        runner.make(build, Scores)
    except PassageworkError as error:
        build.warn(f"Quality was not measured after the purge: {error}")

    build.save_plan(plan)
    manifest = sealing.seal(Build(workspace, build.run), sealing.objections(build))
    newer_fields.carry(workspace, old.id, plan.snapshot_id, purged)
    action: Action = "rollback" if move.held else "override" if manifest.refusal else "publish"
    return workspace.pointer.move(move.number, action, plan.snapshot_id).snapshot_id


def _take_documents(build: Build, old: Snapshot, purged: frozenset[str]) -> None:
    """What `collect` would do."""
    with build.timed("collect"), tables.database(build.scratch) as db:
        (previous := Table(old.folder, "documents")).view(db, "previous")
        tables.view(db, "aliases", old.folder / "aliases.parquet")
        tables.texts(db, "purged", "docid", purged)
        _carry_claims(build, db)
        definitions = dict(schema.statements("tables"))
        for name in (*_CARRIED, "document_changes"):
            db.execute(definitions[name])
            if name in _CARRIED and (filed := facts.table_of_build(build.workspace, name, old.id)):
                db.register("filed", filed)
                db.execute(f"INSERT INTO {name} BY NAME FROM filed")
        db.execute(tables.sql_file("stages/leave_out"))
        for name in (*_CARRIED, "document_changes"):
            rows = f"SELECT * EXCLUDE (snapshot_id) FROM {name}"
            tables.write_query(db, build.fact_file(name, "collect"), rows)
        count = write_table(build, db, "documents", previous, "SELECT docid FROM kept")
        tables.write_query(db, build.table("aliases"), "FROM kept_aliases")
        signed = build.uses_file(caches.signatures(build).folder.name, "collect")
        tables.write_query(db, signed, "SELECT DISTINCT text_hash AS key FROM kept")
        lost = dict(db.execute("SELECT source, documents FROM lost").fetchall())
        stale = tables.scalar(db, "SELECT count(*) FROM kept WHERE stale")

    rejected = old.manifest.rejected + sum(lost.values())
    sources = {
        name: counts.model_copy(update={"documents": counts.documents - lost.get(name, 0)})
        for name, counts in old.manifest.sources.items()
    }
    read = old.manifest.documents + old.manifest.rejected
    build.keep(
        Documents(read=read, documents=count, rejected=rejected, stale=stale, sources=sources)
    )


def _carry_claims(build: Build, db: tables.Database) -> None:
    """The stages before `collect` do not run, so their claims say which document each is for."""
    folder = build.parent_file("uses")
    for path in folder.glob("*.parquet") if folder else ():
        if "docid" in pq.read_schema(path).names:
            kept = f"SELECT docid, key FROM {tables.scan([path])} ANTI JOIN purged USING (docid)"
            tables.write_query(db, build.draft / "uses" / path.name, kept)
