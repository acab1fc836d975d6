"""What later builds know of the served documents' fields, so that tokens follow the newest rules.

`access/SNAPSHOT.parquet` has a row for each of that snapshot's documents whose fields have changed
since. A published row replaces the snapshot's own. A refused one may be damage: it can only hide.
"""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from passagework.workspace import tables
from passagework.workspace.files import replacing
from passagework.workspace.parts import Table
from passagework.workspace.refusals import standing_refusal
from passagework.workspace.root import Workspace

FOLDER = "access"
_FIELDS = ["docid", "title", "url", "date", "metadata"]
_SCHEMA = pa.schema({**dict.fromkeys(_FIELDS, pa.string()), "published": pa.bool_()})


def path_of(workspace: Workspace, snapshot_id: str) -> Path:
    return workspace.root / FOLDER / f"{snapshot_id}.parquet"


def version(path: Path) -> tuple[int, int] | None:
    """It changes whenever the file does."""
    try:
        return (found := path.stat()).st_mtime_ns, found.st_ino
    except FileNotFoundError:
        return None


def read(workspace: Workspace, snapshot_id: str) -> pa.Table:
    try:
        with pq.ParquetFile(path_of(workspace, snapshot_id)) as file:
            return file.read()
    except FileNotFoundError:
        return _SCHEMA.empty_table()


def renew(workspace: Workspace, snapshot_id: str) -> None:
    """Call this before a snapshot is served again."""
    published = {move.snapshot_id for move in workspace.pointer.history()}
    later = [one for one in workspace.snapshot_ids() if one > snapshot_id and one in published]
    # What is served knows best: the sources may have been put back as it has them.
    served = (move := workspace.pointer.current()) and move.snapshot_id
    parts = []
    for one in sorted(later, key=lambda one: one == served):
        # What replaces a snapshot after a purge has a new id, and fields that may be old.
        parts += [_fields(workspace, one, published=True), read(workspace, one)]
    _combine(workspace, snapshot_id, parts)


def note_refusal(workspace: Workspace, snapshot_id: str) -> None:
    """Call this with the served snapshot, once a later one is refused."""
    _combine(workspace, snapshot_id, [])


def _combine(workspace: Workspace, snapshot_id: str, parts: list[pa.Table]) -> None:
    """`parts` are in order, the newest last."""
    parts = [read(workspace, snapshot_id), *parts]
    if (refused := standing_refusal(workspace)) and refused != snapshot_id:
        parts.append(_fields(workspace, refused, published=False))
    ranked = (part.append_column("rank", pa.repeat(n, len(part))) for n, part in enumerate(parts))
    with tables.database(workspace.root) as db:
        db.register("served", _fields(workspace, snapshot_id, published=True).select(_FIELDS))
        db.register("known", pa.concat_tables(ranked))
        newer = db.sql(tables.sql_file("stages/newer_fields")).to_arrow_table()
    _write(workspace, snapshot_id, newer)


def carry(workspace: Workspace, old_id: str, new_id: str, purged: frozenset[str]) -> None:
    rows = [row for row in read(workspace, old_id).to_pylist() if row["docid"] not in purged]
    _write(workspace, new_id, pa.Table.from_pylist(rows, _SCHEMA))


def forget(workspace: Workspace, snapshot_id: str) -> None:
    """The snapshot is gone, or the sources are again as it has them."""
    path_of(workspace, snapshot_id).unlink(missing_ok=True)


def _write(workspace: Workspace, snapshot_id: str, rows: pa.Table) -> None:
    if not rows.num_rows:
        forget(workspace, snapshot_id)
        return
    with replacing(path_of(workspace, snapshot_id)) as temporary:
        pq.write_table(rows.cast(_SCHEMA), temporary)


def _fields(workspace: Workspace, snapshot_id: str, *, published: bool) -> pa.Table:
    """A snapshot whose documents cannot be read has nothing to say."""
    try:
        found = Table(workspace.snapshots / snapshot_id, "documents").columns(*_FIELDS)
    except (OSError, pa.ArrowException):
        return _SCHEMA.empty_table()
    return found.append_column("published", pa.repeat(published, len(found))).cast(_SCHEMA)
