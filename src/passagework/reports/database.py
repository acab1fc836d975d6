"""Making reports.duckdb from the facts, the pointer and the current snapshot."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import duckdb
import pyarrow as pa

from passagework.errors import PassageworkError
from passagework.hashing import digest, file_digest
from passagework.reports import facts, schema
from passagework.workspace import tables
from passagework.workspace.engines import OFFLINE, limited
from passagework.workspace.files import install_once, replacing, sync, temporary_name, user_cache
from passagework.workspace.parts import SCHEMAS, Table
from passagework.workspace.pointer import Move
from passagework.workspace.root import Workspace

# The current snapshot's passages are copied in, in id order, up to this many characters.
PASSAGE_TEXT_CAP = 100_000_000
# Users bring their own DuckDB, which may be older than ours. A file that is renamed into place
# once it is whole needs no write-ahead log.
_WRITING = "STORAGE_VERSION 'v1.0.0', RECOVERY_MODE 'no_wal_writes'"
_BLANK = "blank.duckdb"
_ATTEMPTS = 3
# Facts from before these tables had the column `measure` are all by nDCG@10.
_MEASURED = ("gate_tests", "query_changes", "tuning", "variant_results")


def refresh(workspace: Workspace, *, force: bool = False) -> None:
    """Remake the file unless it agrees with the pointer and the facts.

    The check is repeated afterwards, so that of two racing writers the last leaves it right.
    """
    written = None
    for _ in range(_ATTEMPTS):
        moves, files = workspace.pointer.history(), facts.finished_files(workspace)
        names = [f"{path.parent.name}/{path.name}" for path in files]
        # A purge changes facts, and not their names.
        receipts = len(workspace.purges.files("receipts"))
        stamp = digest(len(moves), names, _definitions(), receipts, *facts.damaged(workspace))
        if not files or stamp == (written or (not force and _stamp(workspace.reports))):
            return
        try:
            with replacing(workspace.reports) as temporary, _writable(temporary) as path:
                _write(path, workspace, moves, files, stamp)
            written = stamp
        except duckdb.Error:
            facts.set_aside_damaged(workspace)
            if facts.finished_files(workspace) == files:  # None was damaged, or packed meanwhile.
                raise


@contextmanager
def _writable(path: Path) -> Iterator[Path]:
    """DuckDB cannot write a database under a question mark, though it can read one."""
    if "?" not in str(path):
        yield path
        return
    elsewhere = temporary_name(user_cache() / path.name)
    try:
        yield elsewhere
        shutil.move(elsewhere, path)
    finally:
        elsewhere.unlink(missing_ok=True)


def connect(path: Path) -> tables.Database:
    """Open the file as it is now. `duckdb.connect` would reuse a connection to an older one."""
    db = duckdb.connect(config=OFFLINE)
    db.execute(f"ATTACH {tables.quote(path)} AS reports (READ_ONLY); USE reports")
    return db


def _stamp(path: Path) -> str | None:
    try:
        with connect(path) as db:
            return str(tables.scalar(db, "SELECT stamp FROM report_state"))
    except (duckdb.Error, IndexError):
        return None


def _definitions() -> list[tuple[str, str]]:
    return [*schema.statements("tables"), *schema.statements("views")]


def _blank() -> Path:
    """The tables and views with their comments, which take longer to make than to fill."""

    def make(folder: Path) -> None:
        with duckdb.connect(config=OFFLINE) as db:
            db.execute(f"ATTACH {tables.quote(folder / _BLANK)} AS reports ({_WRITING})")
            db.execute("USE reports; BEGIN")
            schema.create(db, "tables")
            schema.create(db, "views")
            schema.add_comments(db)
            db.execute("COMMIT; CHECKPOINT")
        sync(folder / _BLANK)

    made_by = duckdb.__version__, file_digest(Path(schema.__file__)), _WRITING
    name = f"reports-{digest(_definitions(), made_by)[:16]}"
    return install_once(user_cache() / name, make) / _BLANK


def _write(
    path: Path, workspace: Workspace, moves: list[Move], files: list[Path], stamp: str
) -> None:
    shutil.copyfile(_blank(), path)
    with duckdb.connect(config=limited()) as db:
        db.execute(f"SET temp_directory = {tables.quote(f'{path}.spill')}")
        db.execute(f"ATTACH {tables.quote(path)} AS reports ({_WRITING}); USE reports")
        db.execute("SET enable_progress_bar = false; BEGIN")
        for name, paths in groupby(files, lambda file: file.parent.name):
            db.execute(
                f"INSERT INTO {name} BY NAME SELECT * EXCLUDE (part) FROM {tables.scan(paths)}"
            )
        for name in _MEASURED:
            db.execute(f"UPDATE {name} SET measure = 'nDCG@10' WHERE measure IS NULL")
        rows = [(m.number, m.at.replace(tzinfo=None), m.action, m.snapshot_id) for m in moves]
        _insert(db, "pointer_moves", rows)
        _insert(db, "damaged_facts", [(name,) for name in facts.damaged(workspace)])
        current = moves[-1] if moves else None
        state = [current and current.snapshot_id, bool(current and current.held), stamp]
        db.execute("INSERT INTO report_state VALUES (?, ?, ?)", state)
        if current:
            _copy_contents(db, workspace, current.snapshot_id)
        db.execute("COMMIT; CHECKPOINT")


def _insert(db: tables.Database, table: str, rows: Sequence[tuple[object, ...]]) -> None:
    if rows:
        columns = list(zip(*rows, strict=True))
        db.register("given", pa.table({str(n): some for n, some in enumerate(columns)}))
        db.execute(f"INSERT INTO {table} FROM given")
        db.unregister("given")


def _copy_contents(db: tables.Database, workspace: Workspace, snapshot_id: str) -> None:
    try:
        snapshot = workspace.snapshot(snapshot_id)
    except PassageworkError:
        return  # The history is still worth having, and the next build replaces the snapshot.
    if not tables.scalar(db, "SELECT count(*) FROM builds WHERE snapshot_id = ?", [snapshot_id]):
        facts.insert_build(db, snapshot.manifest)  # Its own file was damaged.
    needed = (n for n in snapshot.manifest.files if n.startswith((*SCHEMAS, "expansions.")))
    if all(map(snapshot.is_intact, needed)) and "passages.parquet" in snapshot.manifest.files:
        with db.cursor() as own:  # A transaction can write to only one database.
            for name in SCHEMAS:
                Table(snapshot.folder, name).view(own)
            own.execute(tables.sql_file("stages/within_cap").format(cap=PASSAGE_TEXT_CAP))
            Table(snapshot.folder, "passages").view(own, "with_text", "FROM within_cap")
        expansions = tables.scan([snapshot.folder / "expansions.parquet"])
        db.execute(tables.sql_file("stages/copy_contents").format(expansions=expansions))
