"""Moving the pointer by hand: to a refused snapshot on purpose, or back to an old one."""

from passagework.errors import InputError
from passagework.mirror.sending import send_current
from passagework.ranking.searcher import searched
from passagework.reports import facts, page
from passagework.workspace import newer_fields
from passagework.workspace.pointer import Action
from passagework.workspace.root import Workspace
from passagework.workspace.snapshot import mark_as_read


def override(workspace: Workspace, snapshot_id: str | None) -> str:
    """Publish a kept snapshot on purpose: by default, the newest, if it was refused."""
    kept = sorted(facts.finished_snapshots(workspace) & set(workspace.snapshot_ids()))
    if snapshot_id is None:
        if not kept or not workspace.snapshot(kept[-1], brief=True).manifest.refusal:
            raise InputError("The last snapshot was not refused. Name the snapshot to publish.")
        snapshot_id, move = kept[-1], workspace.pointer.current()
        if move and move.snapshot_id == snapshot_id and not move.held:
            raise InputError(f"{snapshot_id}, the last that was refused, is already being served.")
    if not workspace.snapshot(snapshot_id).manifest.documents:
        raise InputError(f"{snapshot_id} has no documents, so it cannot be published.")
    _point_at(workspace, "override", snapshot_id)
    return f"Published {snapshot_id} on purpose."


def rollback(workspace: Workspace, snapshot_id: str | None) -> str:
    """Go back to a published snapshot: by default, the one before the current."""
    current, published = workspace.current().snapshot_id, _published(workspace)
    if snapshot_id is None:
        earlier = [one for one in workspace.snapshot_ids() if one < current and one in published]
        if not earlier:
            raise InputError(f"No published snapshot before {current} is kept.")
        snapshot_id = earlier[-1]
    elif workspace.snapshot(snapshot_id).id not in published:
        raise InputError(f"{snapshot_id} was refused. Use `passagework publish` to serve it.")
    _point_at(workspace, "rollback", snapshot_id)
    return (
        f"Rolled back to {snapshot_id}. Builds publish nothing until: "
        f"passagework release {workspace.root}"
    )


def release(workspace: Workspace) -> str:
    move = workspace.current()
    if not move.held:
        return "The workspace is not held."
    workspace.pointer.move(move.number, "release", move.snapshot_id)
    page.write_report(workspace)
    send_current(workspace)
    return "Released. The next build can publish."


def _published(workspace: Workspace) -> set[str]:
    return {move.snapshot_id for move in workspace.pointer.history()}


def _point_at(workspace: Workspace, action: Action, snapshot_id: str) -> None:
    move, snapshot = workspace.pointer.current(), workspace.snapshot(snapshot_id)
    mark_as_read(snapshot.folder, snapshot)
    snapshot.require(searched(), checksums=False)
    newer_fields.renew(workspace, snapshot_id)
    workspace.pointer.move(move.number if move else 0, action, snapshot_id)
    page.write_report(workspace)
    send_current(workspace)
