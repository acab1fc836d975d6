"""Erasing what the pipeline stored: parsed records, snapshots, checkpoints and model outputs."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from passagework import schemas
from passagework.build import retention
from passagework.build.caches import PARSED
from passagework.erasure.traces import Traces
from passagework.errors import BusyError
from passagework.models.memo import QUERY_KINDS
from passagework.workspace import cache, tables
from passagework.workspace.files import remove_tree
from passagework.workspace.root import Workspace

_KEPT = ("key", "position", "record", "path", "docid", "transient")


def parsed_records(workspace: Workspace, traces: Traces, scratch: Path) -> int:
    """A record keeps its id and place, as it would if its file were parsed now."""
    docids, count = pa.array(traces.docids, pa.string()), 0

    def emptied(table: pa.Table) -> pa.Table:
        hit = pc.and_(pc.is_in(table["docid"], docids), pc.is_null(table["reason"]))
        rows = table.filter(hit).select(_KEPT).to_pylist()
        bare = pa.Table.from_pylist(
            [row | {"reason": schemas.PURGED} for row in rows], table.schema
        )
        return pa.concat_tables([table.filter(pc.invert(hit)), bare])

    with tables.database(scratch) as db:
        tables.texts(db, "purged", "docid", traces.docids)
        for part in cache.cache_parts(workspace.cache / PARSED):
            held = f"FROM {tables.scan([part])} SEMI JOIN purged USING (docid) WHERE reason IS NULL"
            if rows := tables.scalar(db, f"SELECT count(*) {held}"):
                cache.rewrite(part, emptied)
                count += rows
    return count


def snapshots(workspace: Workspace, traces: Traces, scratch: Path) -> None:
    """Even those that a process has open: it hides the documents, and moves on when next asked."""
    if (move := workspace.pointer.current()) and move.snapshot_id in traces.snapshots:
        raise BusyError("The current snapshot changed during the purge. Run the purge again.")
    # Oldest last, since it is what tells a rerun where to begin.
    for snapshot_id in reversed(traces.snapshots):
        retention.remove_snapshot(workspace, snapshot_id, scratch)


def checkpoints(workspace: Workspace, traces: Traces) -> int:
    """Of training runs that began on an erased snapshot."""
    begun = [path for path in workspace.training.glob("*/*") if path.name in traces.snapshots]
    for folder in begun:
        remove_tree(folder)
    return len(begun)


def model_outputs(workspace: Workspace, traces: Traces, scratch: Path) -> int:
    """Call this once the snapshots are gone. Returns the number of cache entries removed."""

    def entries() -> int:
        return sum(map(tables.count_rows, workspace.cache.glob("*-*/[0-9]*.parquet")))

    for folder in workspace.cache.glob("*-*"):
        cache.drop_damaged(folder)
    before = entries()
    # Nothing says which document a query came from, and these are quick to compute again.
    for kind in QUERY_KINDS:
        for folder in workspace.cache.glob(f"{kind}-*"):
            remove_tree(folder)
    retention.withdraw_claims(workspace, traces.docids, scratch)
    retention.prune_caches(workspace, scratch)
    return before - entries()


def leftovers(workspace: Workspace) -> None:
    """Half-written files, however young. A command that is still writing one fails."""
    for path in list(workspace.root.rglob(f".{'[0-9a-f]' * 32}.tmp*")):
        # The journals' writers take no lease, and write no text.
        if path.parent.name not in ("pointer", "lease", "orders", "tokens"):
            remove_tree(path) if path.is_dir() else path.unlink(missing_ok=True)
