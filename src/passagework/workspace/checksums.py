"""Large files' checksums, remembered so that a night does not read again what it shares.

One holds while the file has the same inode, size and time. So any write is noticed at once, and
only a disk's own decay has to wait for `passagework verify`.
"""

from contextlib import suppress
from pathlib import Path

from passagework.hashing import file_digest

FOLDER = "checksums"
_LARGE = 1 << 20
_DIGITS = 64


def checksum(root: Path, path: Path, *, afresh: bool = False) -> str:
    """Of a file that is written once, in the workspace at `root`."""
    if (name := _name(path)) is None:
        return file_digest(path)
    note = root / FOLDER / name
    with suppress(OSError, UnicodeError):
        if not afresh and len(known := note.read_text()) == _DIGITS:
            return known
    found = file_digest(path)
    with suppress(OSError):  # A workspace may be mounted read-only.
        note.parent.mkdir(exist_ok=True)
        note.write_text(found)
    return found


def forget_removed(root: Path) -> None:
    if notes := set((root / FOLDER).glob("*")):
        kept = (path for name in ("snapshots", "cache") for path in (root / name).rglob("*"))
        for note in notes - {root / FOLDER / name for name in map(_name, kept) if name}:
            note.unlink(missing_ok=True)


def _name(path: Path) -> str | None:
    with suppress(FileNotFoundError):
        if (found := path.stat()).st_size >= _LARGE:
            return f"{found.st_ino}-{found.st_size}-{found.st_mtime_ns}"
    return None
