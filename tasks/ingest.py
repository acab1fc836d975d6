"""Read one shard of files into the parse cache. A file whose content is there is not parsed."""

import errno
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tqdm import tqdm

from passagework import progress, schemas
from passagework.build import caches, shards
from passagework.build.context import Build, StageRun
from passagework.build.duplicates import Signer
from passagework.build.results import Files, Shard
from passagework.build.rows import content
from passagework.build.stage import Stage
from passagework.errors import UnreachableError, first_line
from passagework.hashing import digest, file_digest
from passagework.parsing.files import FileReader
from passagework.parsing.pieces import Piece
from passagework.parsing.records import Document, Record, Reject
from passagework.recipe import Source
from passagework.sources.listing import SourceFile, fetch
from passagework.sources.origin import file_metadata, file_url
from passagework.sources.remote import without_secrets
from passagework.tasks import scan
from passagework.workspace import tables
from passagework.workspace.cache import CacheWriter, rewrite
from passagework.workspace.root import Workspace

_MAX_ID_BYTES = 4096
_CHANGED = "it changed while it was being read"
_KEPT_BY_A_PURGE = ("key", "position", "record", "path", "docid", "transient")


def run(build: Build, shard: Shard) -> None:
    if build.result(Files).unchanged:
        return
    number = shard.number
    with (
        build.timed("ingest", number) as stage,
        caches.parsed(build.workspace).open_writer() as writer,
        progress.bar(f"ingest shard {number}", shard.size, "files") as bar,
        ExitStack() as stack,
    ):
        stage.reused = shard.reused
        reading = _Reading(build, stage, writer, bar, stack)
        ledger = (reading.read(row) for row in shards.work(build, "ingest", shard))
        tables.write_rows(build.staging / "ledger" / f"{number}.parquet", schemas.FILES, ledger)


class _Reading:
    def __init__(
        self, build: Build, stage: StageRun, writer: CacheWriter, bar: tqdm, stack: ExitStack
    ) -> None:
        self._build, self._stage, self._writer, self._bar = build, stage, writer, bar
        self._stack = stack
        self._sources = {source.path: source for source in build.recipe.sources}
        self._purged = build.workspace.purges.docids()
        # One task alone would do this on one core, where `collect` has them all.
        self._signer = Signer(build, stack) if len(build.result(Files).shards) > 1 else None
        self._readers: dict[str, FileReader] = {}
        with tables.database(build.scratch) as db:
            caches.parsed(build.workspace).view(db, "parsed")
            query = (
                "SELECT key, bool_or(transient) AS spoiled FROM parsed GROUP BY key ORDER BY key"
            )
            cached = db.execute(query).fetchnumpy()
        self._keys, self._spoiled = cached["key"].astype("S32"), cached["spoiled"]

    def read(self, row: tables.Row) -> tables.Row:
        """Make sure that the file's records are in the cache, and return its ledger row."""
        file = SourceFile(*(row[name] for name in SourceFile._fields))
        source = self._sources[row["source"]]
        settled = file.is_settled(time.time())
        once = digest(self._build.plan.snapshot_id, row["source"], file.name, time.time_ns())
        with ExitStack() as stack:
            try:
                path = stack.enter_context(fetch(file, source, self._build.scratch))
                before = path.stat()
                piece, known_by = _piece(row, path), [row["checksum"], row["lines"], row["records"]]
                known_by = known_by if piece else [file_digest(path)]
                key = digest(row["options"], file.name, file.named, *known_by)
            except OSError as error:
                if error.errno == errno.ENOSPC:
                    raise
                reason = f"cannot be read for now: {error.strerror or first_line(error)}"
                if file.named:
                    shown = without_secrets(source.path)
                    raise UnreachableError(f"Source {shown} {reason}") from None
                reject = Reject(reason=reason, path=file.name, unreadable=True, transient=True)
                return row | {"key": once, "trusted": self._store(once, [reject])}
            place = np.searchsorted(self._keys, key.encode())
            if place < len(self._keys) and self._keys[place] == key.encode():
                if not self._spoiled[place]:
                    self._stage.reused += 1
                    self._bar.update()
                    return row | {"key": key, "trusted": settled}
                key = once  # Cache entries are never overwritten.
            if source.path not in self._readers:
                reader = FileReader(self._build.recipe.ingest_options(source), self._build.scratch)
                self._readers[source.path] = self._stack.enter_context(reader)
            records = self._records(source, path, file, before, piece)
            lasting = self._store(key, records)
        return row | {"key": key, "trusted": settled and lasting}

    def _records(
        self,
        source: Source,
        path: Path,
        file: SourceFile,
        before: os.stat_result,
        piece: tuple[Piece, bytes] | None,
    ) -> Iterator[Record]:
        reader, prefix = (
            self._readers[source.path],
            self._build.recipe.ingest_options(source).url_prefix,
        )
        shown = 0.0
        for count, record in enumerate(reader.read(path, file, piece), 1):
            yield _with_origin(record, file, before.st_size, prefix)
            if not count % 500:  # The bar counts files, so a large one moves it by fractions.
                share = min(1, reader.position() / (piece[0].size if piece else before.st_size))
                self._bar.set_postfix_str(f"{count:,} records", refresh=False)
                self._bar.update(share - shown)
                shown = share
        self._bar.update(-shown)
        if piece:
            return
        # Or these records would be cached under the hash of other bytes.
        after = path.stat() if path.exists() else None
        if not after or (after.st_size, after.st_mtime_ns) != (before.st_size, before.st_mtime_ns):
            yield Reject(reason=_CHANGED, path=file.name, unreadable=True, transient=True)

    def _store(self, key: str, records: Iterable[Record]) -> bool:
        """Returns whether reading the same bytes again would give the same records."""
        lasting = True
        for position, record in enumerate(records):
            for row in _rows(record, self._purged):
                self._writer.add_row(row | {"key": key, "position": position})
                lasting &= not row["transient"]
                if self._signer and "text" in row:
                    self._signer.sign(row)
        self._writer.end_entry()
        self._stage.computed += 1
        self._bar.update()
        return lasting


def _piece(row: tables.Row, path: Path) -> tuple[Piece, bytes] | None:
    if row["piece"] is None:
        return None
    piece = Piece(*(row[name] for name in ("piece", "piece_size", "lines", "records", "checksum")))
    if (content := piece.read(path)) is None:
        raise OSError(_CHANGED)
    return piece, content


def _with_origin(record: Record, file: SourceFile, size: int, prefix: str | None) -> Record:
    """This is cached with the content, so a file that is only touched keeps its earlier time."""
    if not isinstance(record, Document) or (record.record is not None and not prefix):
        return record
    metadata = file_metadata(
        record.metadata, record.path, record.record, file.name, size, file.modified
    )
    return replace(record, metadata=metadata, url=file_url(record.url, prefix, file.name))


def _rows(record: Record, purged: frozenset[str]) -> Iterator[tables.Row]:
    row: tables.Row = {"path": record.path, "record": record.record, "transient": False}
    if isinstance(record, Reject):
        flags = {"unreadable": record.unreadable, "transient": record.transient}
        yield row | flags | {"reason": record.reason}
    elif record.deleted or record.docid in purged:
        reason = schemas.DELETED if record.deleted else schemas.PURGED
        yield row | {"docid": record.docid, "reason": reason}
    elif len(record.docid.encode()) > _MAX_ID_BYTES:
        yield row | {"reason": f"its id is longer than {_MAX_ID_BYTES:,} bytes"}
    else:
        yield row | content(record)
        for page in record.scans:
            image = {"image": page.image, "text_hash": sha256(page.image).hexdigest()[:32]}
            place = {"docid": record.docid, "page": page.page, "start": page.start}
            yield row | place | image | {"reason": schemas.SCAN}


def _erase(workspace: Workspace, purged: frozenset[str], scratch: Path) -> dict[str, int]:
    """A record keeps its id and place, as it would if its file were parsed now."""
    docids, count = pa.array(purged, pa.string()), 0

    def emptied(table: pa.Table) -> pa.Table:
        theirs = pc.is_in(table["docid"], docids)
        hit = pc.and_(theirs, pc.is_null(table["reason"]))
        images = pc.and_(theirs, pc.is_in(table["reason"], pa.array([schemas.SCAN])))
        rows = table.filter(hit).select(_KEPT_BY_A_PURGE).to_pylist()
        bare = pa.Table.from_pylist(
            [row | {"reason": schemas.PURGED} for row in rows], table.schema
        )
        return pa.concat_tables([table.filter(pc.invert(pc.or_(hit, images))), bare])

    with tables.database(scratch) as db:
        tables.texts(db, "purged", "docid", purged)
        for part in caches.parsed(workspace).parts():
            held = f"FROM {tables.scan([part])} SEMI JOIN purged USING (docid) WHERE reason IS NULL"
            if rows := tables.scalar(db, f"SELECT count(*) {held}"):
                rewrite(part, emptied)
                count += rows
    return {"parsed_records": count}


STAGES = (
    Stage(
        "ingest",
        "Parse new and changed files.",
        (),
        Files,
        scan.plan,
        run,
        connects=True,
        erase=_erase,
    ),
)
