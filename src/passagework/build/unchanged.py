"""Knowing from the sources' listing alone that the current snapshot is up to date."""

from passagework.build.context import Build
from passagework.hashing import digest
from passagework.workspace.files import write_text

_STAMP = "listing.stamp"
_TOPIC = "listing"


def note_listing(build: Build, listing: str) -> None:
    """`listing` is a digest of every file's name, size and time, and how it is to be read."""
    plan, path = build.plan, build.workspace.cache / _STAMP
    build.note(_TOPIC, "digest", listing)
    if plan.parent and not (plan.options.full or plan.has_work) and path.exists():
        build.note(
            _TOPIC, "same", path.read_bytes() == _stamp(build, plan.parent.snapshot_id).encode()
        )


def is_proven(build: Build) -> bool:
    return bool(build.notes(_TOPIC).get("same"))


def remember(build: Build, snapshot_id: str, *, trusted: bool) -> None:
    """That snapshot has what was listed. The times prove that only if all files are `trusted`."""
    write_text(build.workspace.cache / _STAMP, _stamp(build, snapshot_id) if trusted else "")


def _stamp(build: Build, snapshot_id: str) -> str:
    return digest(snapshot_id, build.plan.settings, build.notes(_TOPIC).get("digest"))
