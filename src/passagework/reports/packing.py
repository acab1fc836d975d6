"""Merging old facts into few files, so that a year of nights costs no more to read than a week.

No row is lost. A pack is written after a note of the files that it replaces, and the note is
removed after them. So at no moment does a reader that heeds the notes see a row twice.
"""

import json
import uuid
from pathlib import Path

from passagework.workspace import tables
from passagework.workspace.files import write_text
from passagework.workspace.root import Workspace

PACKED = "packed"
_NOTE = ".replaces"
LOGS = "query_log"
# Packing waits for this many files, and leaves a pack alone once it is this large.
_FILES, _FULL_BYTES = 10, 4 << 20


def replaced(workspace: Workspace) -> set[Path]:
    """Files that a pack holds already, and that a kill kept from being removed."""
    found: set[Path] = set()
    for note in workspace.facts.glob(f"*/*{_NOTE}"):
        try:
            if note.with_suffix(".parquet").exists():
                found.update(note.with_name(name) for name in json.loads(note.read_bytes()))
        except FileNotFoundError:  # The packing has ended meanwhile.
            continue
    return found


def finish(workspace: Workspace) -> None:
    for path in [*replaced(workspace), *workspace.facts.glob(f"*/*{_NOTE}")]:
        path.unlink(missing_ok=True)


def pack(workspace: Workspace, scratch: Path) -> None:
    """Call this with the lease held. The files of kept and served snapshots stay as they are."""
    move = workspace.pointer.current()
    kept = {*workspace.snapshot_ids(), move and move.snapshot_id}

    def loose(table: str) -> list[Path]:
        pattern = "served-*" if table == LOGS else "[0-9]*"
        paths = sorted(workspace.facts.glob(f"{table}/{pattern}.parquet"))
        return [path for path in paths if path.stem not in kept]

    names = [LOGS] * (len(loose(LOGS)) >= _FILES)
    if len(loose("builds")) >= _FILES:
        # A build's own row says that its other files are whole, so it goes last.
        others = {path.name for path in workspace.facts.glob("*/")} - {LOGS, "builds"}
        names += [*sorted(others), "builds"]
    for name in names:
        if paths := loose(name):
            packs = sorted(workspace.facts.glob(f"{name}/{PACKED}-*.parquet"))
            _merge([one for one in packs if one.stat().st_size < _FULL_BYTES] + paths, scratch)
            finish(workspace)


def _merge(paths: list[Path], scratch: Path) -> None:
    merged = paths[0].with_name(f"{PACKED}-{uuid.uuid4().hex[:16]}.parquet")
    write_text(merged.with_suffix(_NOTE), json.dumps([path.name for path in paths]))
    with tables.database(scratch) as db:
        tables.write_query(db, merged, f"SELECT * EXCLUDE (part) FROM {tables.scan(paths)}")
