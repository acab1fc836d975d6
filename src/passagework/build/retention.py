"""Removing old snapshots, what crashed runs left, and cache entries that nothing uses."""

from collections import defaultdict
from pathlib import Path

from passagework.build.caches import LEDGER, PARSED
from passagework.build.context import Build
from passagework.recipe import Recipe
from passagework.reports import facts
from passagework.workspace import cache, tables
from passagework.workspace.files import remove_tree, share
from passagework.workspace.heartbeat import is_alive
from passagework.workspace.root import Workspace
from passagework.workspace.snapshot import DamagedError, is_being_read, reader_marks

# Lists the cache entries that the last comparison used, so that adopting a variant is cheap.
# Its folder `training` does the same for the last Doc2query model that was trained.
_COMPARED = "compared"


def clear_leftovers(workspace: Workspace) -> None:
    """Call this with the lease held. Finished work is in the caches, and stays."""
    remove_tree(workspace.staging)
    for folder in (workspace.cache, workspace.facts):
        for path in folder.rglob(".*.tmp"):
            path.unlink()
    # Other commands write these without the lease, so only what is long dead is removed.
    for path in [*workspace.root.glob(".*.tmp*"), *workspace.root.glob("*/.*.tmp")]:
        if not is_alive(path):
            remove_tree(path) if path.is_dir() else path.unlink(missing_ok=True)
    finished = facts.finished_snapshots(workspace)
    for snapshot_id in set(workspace.snapshot_ids()) - finished:
        remove_tree(workspace.snapshots / snapshot_id)
    facts.drop_unfinished(workspace, finished)


def apply(workspace: Workspace, recipe: Recipe, scratch: Path) -> None:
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
            # Renamed first, so that a kill cannot leave half a snapshot in view.
            scratch.mkdir(parents=True, exist_ok=True)
            remove_tree(folder.rename(scratch / snapshot_id))
            remove_tree(reader_marks(folder))
    _prune_caches(workspace, scratch)


def keep_compared(build: Build, variant: str, kind: str = "") -> None:
    for path in (build.candidate / "uses").glob("*.parquet"):
        share(path, build.workspace.root / _COMPARED / kind / f"{path.stem}.{variant}.parquet")


def forget_compared(workspace: Workspace, kind: str = "", *, but: str) -> None:
    for path in (workspace.root / _COMPARED / kind).glob("*.parquet"):
        if but not in path.name:
            path.unlink()


def _prune_caches(workspace: Workspace, scratch: Path) -> None:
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
    for folder in (path for path in workspace.cache.iterdir() if path.is_dir()):
        if folder.name not in uses:
            remove_tree(folder)
            continue
        with tables.database(scratch) as db:
            keys = tables.scan(uses[folder.name])
            db.execute(f"CREATE TABLE live AS SELECT DISTINCT key FROM {keys}")
            cache.prune(folder, db, "live")
