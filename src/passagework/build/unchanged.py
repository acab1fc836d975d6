"""Knowing from the sources' listing alone that the current snapshot is up to date."""

from passagework.build.context import Build
from passagework.build.results import Files
from passagework.hashing import digest
from passagework.workspace.files import write_text

_STAMP = "listing.stamp"


def is_proven(build: Build, listing: str) -> bool:
    plan, path = build.plan, build.workspace.cache / _STAMP
    if not plan.parent or plan.options.full or plan.has_work or not path.exists():
        return False
    return path.read_bytes() == digest(plan.parent.snapshot_id, plan.settings, listing).encode()


def remember(build: Build, snapshot_id: str, *, trusted: bool) -> None:
    """That snapshot has what was listed. The times prove that only if all files are `trusted`."""
    stamp = digest(snapshot_id, build.plan.settings, build.result(Files).listing)
    write_text(build.workspace.cache / _STAMP, stamp if trusted else "")
