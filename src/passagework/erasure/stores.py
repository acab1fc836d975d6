"""Erasing what the pipeline stored: parsed records, snapshots, checkpoints and model outputs."""

from pathlib import Path

from passagework import registry
from passagework.build import retention
from passagework.erasure.traces import Traces
from passagework.errors import BusyError
from passagework.workspace import cache, tables
from passagework.workspace.files import remove_tree
from passagework.workspace.root import Workspace


def of_stages(workspace: Workspace, traces: Traces, scratch: Path) -> dict[str, int]:
    """What stages keep outside of their caches and of snapshots."""
    erased = (s.erase(workspace, traces.docids, scratch) for s in registry.stages() if s.erase)
    return {name: count for counts in erased for name, count in counts.items()}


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
    declared = [one.stores for one in registry.stages()]
    declared += [one.stores for one in registry.signals().values()]
    traceable = {store.kind for stores in declared for store in stores if store.traceable}
    for folder in workspace.cache.glob("*-*/"):
        if folder.name.partition("-")[0] not in traceable:
            remove_tree(folder)
    retention.withdraw_claims(workspace, traces.docids, scratch)
    retention.prune_caches(workspace, scratch, wholly=True)
    return before - entries()


def leftovers(workspace: Workspace) -> None:
    """Half-written files, however young. A command that is still writing one fails."""
    for path in list(workspace.root.rglob(f".{'[0-9a-f]' * 32}.tmp*")):
        # The journals' writers take no lease, and write no text.
        if path.parent.name not in ("pointer", "lease", "orders", "tokens"):
            remove_tree(path) if path.is_dir() else path.unlink(missing_ok=True)
