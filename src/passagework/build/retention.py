"""Removing old snapshots, what crashed runs left, and cache entries that nothing uses."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from passagework.build.caches import LEDGER, PARSED
from passagework.build.context import Build
from passagework.build.job import all_jobs
from passagework.recipe import Recipe
from passagework.reports import facts, packing
from passagework.workspace import cache, checksums, newer_fields, tables
from passagework.workspace.files import is_orphaned, remove_tree, share, user_cache
from passagework.workspace.heartbeat import is_alive
from passagework.workspace.root import Workspace
from passagework.workspace.snapshot import DamagedError, is_being_read, reader_marks

# Claims the cache entries that the last comparison used, so that adopting a variant is cheap.
# Its folders do the same for the candidate recipe, and the last Doc2query model that was trained.
_COMPARED = "compared"
_OWNERS = "owners"  # Beside the claims: the document that each key came from.


def clear_leftovers(workspace: Workspace) -> None:
    """Call this with the lease held. Finished work is in the caches, and stays."""
    remove_tree(workspace.staging)
    for folder in (workspace.cache, workspace.facts):
        for path in folder.rglob(".*.tmp"):
            path.unlink()
    # Other commands write these without the lease, so only what is surely dead is removed.
    for path in [
        *workspace.root.glob(".*.tmp*"),
        *workspace.root.glob("*/.*.tmp"),
        *workspace.root.glob("purges/*/.*.tmp"),
    ]:
        if is_orphaned(path) or not is_alive(path):
            remove_tree(path) if path.is_dir() else path.unlink(missing_ok=True)
    for path in filter(is_orphaned, user_cache().glob(".*.tmp*")):
        remove_tree(path) if path.is_dir() else path.unlink(missing_ok=True)
    packing.finish(workspace)
    finished = facts.finished_snapshots(workspace)
    for snapshot_id in set(workspace.snapshot_ids()) - finished:
        remove_tree(workspace.snapshots / snapshot_id)
    facts.drop_unfinished(workspace, finished)


def apply(workspace: Workspace, recipe: Recipe, scratch: Path) -> None:
    if workspace.purges.unfinished():  # It learns from the old versions what to look for.
        return
    on_disk = workspace.snapshot_ids()
    published = {move.snapshot_id for move in workspace.pointer.history()}
    count = recipe.retention.snapshots
    # Refusals are counted apart, so that a bad week cannot push out the good snapshots.
    keep: set[str | None] = {recipe.gate.baseline}
    keep.update([one for one in on_disk if one in published][-count:])
    keep.update([one for one in on_disk if one not in published][-count:])
    for snapshot_id in on_disk:
        folder, current = workspace.snapshots / snapshot_id, workspace.pointer.current()
        if snapshot_id in keep or (current and current.snapshot_id == snapshot_id):
            continue
        if not is_being_read(folder):
            remove_snapshot(workspace, snapshot_id, scratch)
    prune_caches(workspace, scratch)


def remove_snapshot(workspace: Workspace, snapshot_id: str, scratch: Path) -> None:
    """It is renamed first, so that a kill cannot leave half of it in view."""
    folder = workspace.snapshots / snapshot_id
    scratch.mkdir(parents=True, exist_ok=True)
    remove_tree(folder.rename(scratch / snapshot_id))
    remove_tree(reader_marks(folder))
    newer_fields.forget(workspace, snapshot_id)


def keep_compared(build: Build, variant: str, kind: str = "") -> None:
    folder = build.workspace.root / _COMPARED / kind
    if build.table("passages").exists():
        with build.database("documents", "passages") as db:
            owners = tables.sql_file("stages/key_owners")
            tables.write_query(db, folder / f"{_OWNERS}.{variant}.parquet", owners)
        for number, job in enumerate(
            one for one in all_jobs(build.recipe, build.setup) if one.sees
        ):
            with job.database(build) as db:
                owners = "SELECT docid, text_hash AS key FROM passages"
                tables.write_query(db, folder / f"{_OWNERS}.{variant}.{number}.parquet", owners)
    for path in (build.draft / "uses").glob("*.parquet"):
        share(path, folder / f"{path.stem}.{variant}.parquet")


def forget_compared(workspace: Workspace, kind: str = "", *, but: str | None = None) -> None:
    for path in (workspace.root / _COMPARED / kind).glob("*.parquet"):
        if but is None or but not in path.name:
            path.unlink()


def withdraw_claims(workspace: Workspace, docids: Iterable[str], scratch: Path) -> None:
    """Leave only the claims on entries that are known to come from other documents."""
    paths = list((workspace.root / _COMPARED).rglob("*.parquet"))
    owners = [path for path in paths if path.name.startswith(f"{_OWNERS}.")]
    with tables.database(scratch) as db:
        tables.texts(db, "purged", "docid", docids)
        tables.texts(db, "others", "key", ())
        for path in owners:
            rest = f"FROM {tables.scan([path])} ANTI JOIN purged USING (docid)"
            tables.write_query(db, path, f"SELECT docid, key {rest}")
            db.execute(f"INSERT INTO others SELECT key {rest}")
        for path in set(paths) - set(owners):
            kept = f"SELECT key FROM {tables.scan([path])} SEMI JOIN others USING (key)"
            tables.write_query(db, path, kept)


def prune_caches(workspace: Workspace, scratch: Path, *, wholly: bool = False) -> None:
    uses = defaultdict(list, {PARSED: [workspace.cache / LEDGER]})
    for path in (workspace.root / _COMPARED).rglob("*.parquet"):
        uses[path.name.partition(".")[0]].append(path)
    for snapshot_id in workspace.snapshot_ids():
        try:
            snapshot = workspace.snapshot(snapshot_id)
        except DamagedError:
            continue
        for name in snapshot.manifest.files:
            if name.startswith("uses/") and snapshot.is_intact(name):
                uses[Path(name).name.partition(".")[0]].append(snapshot.folder / name)
    for folder in workspace.cache.glob("*/"):
        if folder.name not in uses:
            remove_tree(folder)
            continue
        with tables.database(scratch) as db:
            keys = tables.scan(uses[folder.name])
            db.execute(f"CREATE TABLE live AS SELECT DISTINCT key FROM {keys}")
            cache.prune(folder, db, "live", wholly=wholly)
            cache.compact(folder, db)
    checksums.forget_removed(workspace.root)
