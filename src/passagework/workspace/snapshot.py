"""A sealed snapshot: an immutable folder whose manifest was written last."""

import contextlib
import json
import uuid
import weakref
from pathlib import Path

from passagework.errors import InputError, PassageworkError
from passagework.workspace.checksums import checksum as stored_checksum
from passagework.workspace.heartbeat import Heartbeat, is_alive
from passagework.workspace.manifest import BRIEF, FORMAT_VERSION, Manifest

MANIFEST = "manifest.json"


class NewerFormatError(InputError):
    pass


class DamagedError(PassageworkError):
    def __init__(self, snapshot_id: str, name: str) -> None:
        super().__init__(
            f"Snapshot {snapshot_id} is damaged ({name}). "
            "Run `passagework build` to rebuild it, or roll back."
        )


class Snapshot:
    def __init__(self, folder: Path, *, brief: bool = False) -> None:
        self.folder = folder
        self.id = folder.name
        try:
            stored = json.loads((folder / MANIFEST).read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise NewerFormatError(f"{folder} needs a newer Passagework. Upgrade this one.")
            self.manifest = Manifest.model_validate(stored, context=BRIEF if brief else None)
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise DamagedError(self.id, MANIFEST) from None

    def is_intact(self, name: str, *, checksum: bool = True) -> bool:
        size, expected = self.manifest.files[name]
        path = self.folder / name
        if not path.is_file() or path.stat().st_size != size:
            return False
        return not checksum or stored_checksum(self.folder.parent.parent, path) == expected

    def damaged_files(self) -> list[str]:
        return [name for name in self.manifest.files if not self.is_intact(name)]

    def require(self, prefixes: tuple[str, ...], *, checksums: bool) -> None:
        """Raise if a file whose name starts so is missing, cut short or (`checksums`) altered."""
        for name in self.manifest.files:
            if name.startswith(prefixes) and not self.is_intact(name, checksum=checksums):
                raise DamagedError(self.id, name)


def reader_marks(snapshot_folder: Path) -> Path:
    return snapshot_folder.parent.parent / "readers" / snapshot_folder.name


def mark_as_read(snapshot_folder: Path, reader: object) -> None:
    """Keep retention away from a snapshot for as long as `reader` exists."""
    mark = reader_marks(snapshot_folder) / uuid.uuid4().hex
    with contextlib.suppress(OSError):  # A workspace may be mounted read-only.
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
        weakref.finalize(reader, _unmark, mark, Heartbeat(mark))


def _unmark(mark: Path, heartbeat: Heartbeat) -> None:
    heartbeat.stop()
    with contextlib.suppress(OSError):
        mark.unlink()


def is_being_read(snapshot_folder: Path) -> bool:
    return any(is_alive(mark) for mark in reader_marks(snapshot_folder).glob("*"))
