"""Whether there is a refusal that the operator has still to deal with."""

from passagework.workspace.root import Workspace

LAPSED = "lapsed_refusals"


def standing_refusal(workspace: Workspace) -> str | None:
    """The newest snapshot, unless it was ever served, or the sources have since been put back."""
    published = {move.snapshot_id for move in workspace.pointer.history()}
    for newest in set(workspace.snapshot_ids()[-1:]) - published:
        if not (workspace.facts / LAPSED / f"{newest}.parquet").exists():
            return newest
    return None
