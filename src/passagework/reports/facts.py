"""Append-only Parquet files in `facts/<table>/`, which outlive their snapshots.

A build's files are named for its snapshot. Any other file's name starts with a letter.
"""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from passagework.reports import schema
from passagework.workspace import tables
from passagework.workspace.manifest import Manifest
from passagework.workspace.root import Workspace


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
        db.execute(
            "INSERT INTO builds VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [
                snapshot_id,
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
        for name in [*names, "builds"]:
            path = workspace.facts / name / f"{snapshot_id}.parquet"
            tables.write_query(db, path, f"FROM {name}")


def add(workspace: Workspace, table: str, name: str, rows: list[tables.Row], scratch: Path) -> None:
    """File rows that belong to no build. A row may leave columns out."""
    if rows:
        columns = dict.fromkeys(column for row in rows for column in row)
        with tables.database(scratch) as db:
            db.execute(dict(schema.statements("tables"))[table])
            db.register("given", pa.table({c: [row.get(c) for row in rows] for c in columns}))
            db.execute(f"INSERT INTO {table} BY NAME FROM given")
            tables.write_query(db, workspace.facts / table / f"{name}.parquet", f"FROM {table}")


def build_count(workspace: Workspace) -> int:
    """The highest number that a snapshot has had."""
    ids = [path.stem for path in _files(workspace, "builds")] + workspace.snapshot_ids()
    return max((int(one.partition("-")[0]) for one in ids), default=0)


def finished_snapshots(workspace: Workspace) -> set[str]:
    """Those that were published or refused. Any other was killed before the pointer moved."""
    published = {move.snapshot_id for move in workspace.pointer.history()}
    return published | {
        path.stem
        for path in _files(workspace, "builds")
        if path.stem not in published and pq.ParquetFile(path).read()["reason"][0].is_valid
    }


def finished_files(workspace: Workspace) -> list[Path]:
    finished = finished_snapshots(workspace)
    paths = sorted(workspace.facts.glob("*/*.parquet"))
    return [path for path in paths if path.stem in finished or not path.stem[0].isdigit()]


def drop_unfinished(workspace: Workspace, finished: set[str]) -> None:
    for path in _files(workspace, "*"):
        if path.stem not in finished:
            path.unlink()


def _files(workspace: Workspace, table: str) -> list[Path]:
    return sorted(workspace.facts.glob(f"{table}/[0-9]*.parquet"))
