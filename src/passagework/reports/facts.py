"""Append-only Parquet files in `facts/<table>/`, which outlive their snapshots.

A build's files are named for its snapshot. Any other file's name starts with a letter,
as do those of the packs that old files are merged into.
"""

from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from passagework.progress import say
from passagework.reports import packing, schema
from passagework.workspace import tables
from passagework.workspace.manifest import Manifest
from passagework.workspace.refusals import LAPSED, standing_refusal
from passagework.workspace.root import Workspace

DAMAGED = "damaged"


def add_build(workspace: Workspace, manifest: Manifest, staged: Path, scratch: Path) -> None:
    """File the rows that a build's tasks left in `staged/<table>/`, then the build's own row."""
    snapshot_id = manifest.snapshot_id
    with tables.database(scratch) as db:
        schema.create(db, "tables")
        names = sorted(folder.name for folder in staged.iterdir())
        for name in names:
            for path in sorted((staged / name).glob("*.parquet")):
                rows = f"SELECT ? AS snapshot_id, * EXCLUDE (part) FROM {tables.scan([path])}"
                db.execute(f"INSERT INTO {name} BY NAME {rows}", [snapshot_id])
        insert_build(db, manifest)
        for name in [*names, "builds"]:
            path = workspace.facts / name / f"{snapshot_id}.parquet"
            tables.write_query(db, path, f"FROM {name}")


def insert_build(db: tables.Database, manifest: Manifest) -> None:
    db.execute(
        "INSERT INTO builds VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            manifest.snapshot_id,
            manifest.parent_id,
            manifest.created_at.replace(tzinfo=None),
            manifest.refusal,
            manifest.documents,
            manifest.passages,
            manifest.rejected,
            manifest.stale,
            manifest.model_dump_json(include={"recipe", "setup", "code_version"}),
        ],
    )


def add(workspace: Workspace, table: str, name: str, rows: list[tables.Row], scratch: Path) -> None:
    """File rows that belong to no build. A row may leave columns out."""
    if rows:
        columns = dict.fromkeys(column for row in rows for column in row)
        with tables.database(scratch) as db:
            db.execute(dict(schema.statements("tables"))[table])
            db.register("given", pa.table({c: [row.get(c) for row in rows] for c in columns}))
            db.execute(f"INSERT INTO {table} BY NAME FROM given")
            tables.write_query(db, workspace.facts / table / f"{name}.parquet", f"FROM {table}")


def table_of_build(workspace: Workspace, table: str, snapshot_id: str) -> pa.Table | None:
    """Of a snapshot that is kept or served, whose files are never packed."""
    return _read(workspace, workspace.facts / table / f"{snapshot_id}.parquet")


def build_count(workspace: Workspace) -> int:
    """The highest number that a snapshot has had."""
    ids = [path.stem for path in _files(workspace, "builds")] + workspace.snapshot_ids()
    ids += [move.snapshot_id] if (move := workspace.pointer.current()) else []
    return max((int(one.partition("-")[0]) for one in ids), default=0)


def finished_snapshots(workspace: Workspace) -> set[str]:
    """Those that were published or refused. Any other was killed before the pointer moved."""
    finished = {move.snapshot_id for move in workspace.pointer.history()}
    for path in _files(workspace, "builds"):
        if path.stem not in finished and (row := _read(workspace, path)):
            finished.update([path.stem] * row["reason"][0].is_valid)
    return finished


def finished_files(workspace: Workspace) -> list[Path]:
    finished = finished_snapshots(workspace)
    paths = sorted(set(workspace.facts.glob("*/*.parquet")) - packing.replaced(workspace))
    return [path for path in paths if path.stem in finished or not path.stem[0].isdigit()]


def is_of_builds(path: Path) -> bool:
    """Logged queries, agents' answers and the like are not."""
    is_packed = path.name.startswith(packing.PACKED) and path.parent.name != packing.LOGS
    return is_packed or path.stem[0].isdigit()


def lapse_refusal(workspace: Workspace, scratch: Path) -> bool:
    """Note that the last snapshot's refusal no longer matters. Returns whether that is news."""
    if (refused := standing_refusal(workspace)) is None:
        return False
    row = {"snapshot_id": refused, "lapsed_at": datetime.now(UTC).replace(tzinfo=None)}
    add(workspace, LAPSED, refused, [row], scratch)
    return True


def set_aside_damaged(workspace: Workspace) -> None:
    for path in list(workspace.facts.glob("*/*.parquet")):
        _read(workspace, path)


def damaged(workspace: Workspace) -> list[str]:
    paths = sorted((workspace.facts / DAMAGED).glob("*"))
    return [path.relative_to(workspace.root).as_posix() for path in paths]


def _read(workspace: Workspace, path: Path) -> pa.Table | None:
    """None if the file is missing, or if it is damaged, in which case it is set aside."""
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return None
    try:
        table = pq.ParquetFile(pa.BufferReader(content)).read()
        table.validate(full=True)
        return table
    except (OSError, pa.ArrowException):
        aside = workspace.facts / DAMAGED / f"{path.parent.name}.{path.stem}.damaged"
        aside.parent.mkdir(exist_ok=True)
        path.replace(aside)
        say(f"Warning: {path} is damaged, so the reports lack its rows. It is now {aside}.")
        return None


def drop_unfinished(workspace: Workspace, finished: set[str]) -> None:
    for path in _files(workspace, "*"):
        if path.stem not in finished:
            path.unlink()


def _files(workspace: Workspace, table: str) -> list[Path]:
    return sorted(workspace.facts.glob(f"{table}/[0-9]*.parquet"))
