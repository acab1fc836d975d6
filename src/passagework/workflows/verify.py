"""Read every kept snapshot and cache in full, and compare each file with its checksum."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from passagework import progress
from passagework.errors import PassageworkError
from passagework.reports.formats import counted
from passagework.workspace.cache import cache_parts, checksum_in_name
from passagework.workspace.checksums import checksum
from passagework.workspace.root import Workspace
from passagework.workspace.snapshot import MANIFEST, DamagedError, mark_as_read

_LISTED = 10


class FoundDamageError(PassageworkError):
    may_pass = False


def verify(workspace: Workspace) -> str:
    """It takes no lease. What it finds is remembered, so the next build makes those files anew."""
    held: list[object] = []
    expected, damaged = dict(_expected(workspace, held)), []
    found: dict[int, str] = {}  # By inode, since snapshots share files.
    with progress.bar("verify", len(expected), "files") as bar:
        for path, wanted in expected.items():
            actual = ""
            with suppress(OSError):
                inode = path.stat().st_ino
                actual = found.get(inode) or checksum(workspace.root, path, afresh=True)
                found[inode] = actual
            if not (wanted and actual.startswith(wanted)) and _is_still_kept(workspace, path):
                damaged.append(path.relative_to(workspace.root).as_posix())
            bar.update()
    if damaged:
        more = f"\n  and {len(damaged) - _LISTED:,} more" * (len(damaged) > _LISTED)
        listed = "".join(f"\n  {name}" for name in damaged[:_LISTED])
        raise FoundDamageError(
            f"{counted(len(damaged), 'file')} damaged:{listed}{more}\nThe next build makes the "
            "current snapshot's files and the caches anew. Do not roll back to a damaged snapshot."
        )
    snapshots = counted(len(held), "snapshot")
    return f"All {len(found):,} files of {snapshots} and the caches match their checksums."


def _expected(workspace: Workspace, held: list[object]) -> Iterator[tuple[Path, str]]:
    """Retention leaves the snapshots alone for as long as `held` has them."""
    for snapshot_id in workspace.snapshot_ids():
        try:
            held.append(snapshot := workspace.snapshot(snapshot_id, brief=True))
        except DamagedError:
            yield workspace.snapshots / snapshot_id / MANIFEST, ""
            continue
        mark_as_read(snapshot.folder, snapshot)
        yield from ((snapshot.folder / n, one) for n, (_, one) in snapshot.manifest.files.items())
    for folder in workspace.cache.glob("*/"):
        yield from ((part, checksum_in_name(part)) for part in cache_parts(folder))


def _is_still_kept(workspace: Workspace, path: Path) -> bool:
    """Meanwhile a build may have merged a cache's part, or a purge erased a snapshot."""
    if path.is_relative_to(workspace.cache):
        return path.exists()
    return path.relative_to(workspace.snapshots).parts[0] in workspace.snapshot_ids()
