"""Where some documents are, or have been."""

from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from passagework import schemas
from passagework.build.caches import LEDGER, PARSED
from passagework.workspace import tables, trained
from passagework.workspace.cache import Cache, drop_damaged
from passagework.workspace.parts import Table
from passagework.workspace.root import Workspace

_TEXT = "concat_ws(chr(10), title, text, url, metadata)"


@dataclass
class Traces:
    docids: frozenset[str]
    found: set[str] = field(default_factory=set)
    """Those of `docids` that the workspace has ever read."""
    texts: set[str] = field(default_factory=set)
    """Of every version that is still stored."""
    snapshots: list[str] = field(default_factory=list)
    """All since the first that had one of them: an index can keep a deleted passage's vector."""
    generated: set[str] = field(default_factory=set)
    """The ids of the `synthetic` queries that were written from them."""
    source_files: list[tables.Row] = field(default_factory=list)
    duplicates: list[str] = field(default_factory=list)
    trained_models: list[str] = field(default_factory=list)


def trace(workspace: Workspace, docids: frozenset[str], scratch: Path) -> Traces:
    traces = Traces(docids)
    with tables.database(scratch) as db:
        tables.texts(db, "purged", "docid", docids)
        holders = [one for one in workspace.snapshot_ids() if _holds(workspace, one, db, traces)]
        holders += _in_history(workspace, db, traces)
        _in_sources(workspace, db, traces)
    traces.snapshots = [one for one in workspace.snapshot_ids() if holders and one >= min(holders)]
    for folder in trained.folders(workspace.root):
        if (record := trained.read_record(folder)) and docids.intersection(record.documents):
            traces.trained_models.append(f"{trained.FOLDER}/{folder.name}")
    return traces


def _holds(workspace: Workspace, snapshot_id: str, db: tables.Database, traces: Traces) -> bool:
    folder = workspace.snapshots / snapshot_id
    try:  # Also the rows that it stores, but no longer has.
        rows = _purged_rows(db, Table(folder, "documents").parts, f"docid, {_TEXT}")
        rows += _purged_rows(db, [folder / "aliases.parquet"], "docid, ''")
    except duckdb.Error:
        return True  # There is no telling what a damaged one holds.
    traces.found.update(docid for docid, _ in rows)
    traces.texts.update(text for _, text in rows)
    return bool(rows)


def _in_history(workspace: Workspace, db: tables.Database, traces: Traces) -> list[str]:
    """Returns the snapshots that added, changed or deleted one of the documents."""

    def filed(table: str) -> list[Path]:
        return sorted((workspace.facts / table).glob("*.parquet"))

    changes = _purged_rows(db, filed("document_changes"), "docid, snapshot_id")
    traces.found.update(docid for docid, _ in changes)
    ranked = _purged_rows(db, filed("evidence_ranks"), "query_set, query_id")
    traces.generated = {query_id for name, query_id in ranked if name == "synthetic"}
    if paths := filed("duplicates"):
        query = tables.sql_file("stages/copies_of_purged").format(duplicates=tables.scan(paths))
        traces.duplicates = [docid for (docid,) in db.execute(query).fetchall()]
    return [snapshot_id for _, snapshot_id in changes]


def _in_sources(workspace: Workspace, db: tables.Database, traces: Traces) -> None:
    parsed, ledger = Cache(workspace.cache / PARSED, schemas.RECORDS), workspace.cache / LEDGER
    drop_damaged(parsed.folder)
    rows = _purged_rows(db, parsed.parts(), f"docid, {_TEXT}")
    traces.found.update(docid for docid, _ in rows)
    traces.texts.update(text for _, text in rows)
    parsed.view(db, "parsed")
    tables.view_as(db, "ledger", ledger if ledger.exists() else None, schemas.FILES)
    traces.source_files = list(tables.rows(db, tables.sql_file("stages/files_of_purged")))


def _purged_rows(db: tables.Database, paths: list[Path], columns: str) -> list[tuple[str, str]]:
    if not paths:
        return []
    query = f"SELECT DISTINCT {columns} FROM {tables.scan(paths)} SEMI JOIN purged USING (docid)"
    return db.execute(query).fetchall()
