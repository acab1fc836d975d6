"""List the sources, and plan the reading of the files that may have changed."""

from contextlib import suppress
from itertools import islice
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from passagework import schemas
from passagework.build import caches, shards, unchanged
from passagework.build.context import Build
from passagework.build.results import Files, Shard
from passagework.hashing import digest, file_digest
from passagework.parsing import pieces
from passagework.parsing.files import version
from passagework.parsing.records import Reject
from passagework.recipe import Source
from passagework.sources.listing import SourceFile, list_files
from passagework.workspace import tables
from passagework.workspace.cache import drop_damaged
from passagework.workspace.files import remove_tree, replacing

_MIN_SHARD_BYTES = 16 << 20
_BATCH = 20_000
_COUNT = "SELECT count(*) FROM"
_PIECES = pa.schema(
    dict.fromkeys(("source", "name", "checksum"), pa.string())
    | dict.fromkeys(("start", "size", "lines", "records"), pa.int64())
)


def listing_file(build: Build) -> Path:
    return build.staging / "listing.parquet"


def load_files(build: Build, db: tables.Database) -> None:
    """Make the table `files`, once every shard has left its part of the ledger."""
    ledger = tables.scan((build.staging / "ledger").glob("*.parquet"))
    db.execute(f"CREATE TABLE files AS SELECT * EXCLUDE (part) FROM {ledger}")


def plan(build: Build) -> Files:
    with build.timed("scan") as run:
        with (
            replacing(listing_file(build)) as temporary,
            pq.ParquetWriter(temporary, schemas.LISTING, use_dictionary=False) as writer,
        ):
            for source in build.recipe.sources:
                _list(build, source, writer)
        paths = [source.path for source in build.recipe.sources]
        listing = digest(paths, file_digest(listing_file(build)))
        if unchanged.is_proven(build, listing):
            return Files(shards=(Shard(0),), listing=listing, unchanged=True)
        if build.plan.options.full:
            remove_tree(caches.parsed(build.workspace).folder)
            remove_tree(caches.spans(build).folder)
        drop_damaged(caches.parsed(build.workspace).folder)

        with tables.database(build.scratch, listing=listing_file(build)) as db:
            _open_ledger(db, build.workspace.cache / caches.LEDGER)
            caches.parsed(build.workspace).view(db, "parsed")
            db.execute(tables.sql_file("stages/match_ledger"))
            known = f"SELECT {', '.join(schemas.FILES.names)} FROM matched WHERE key IS NOT NULL"
            tables.write_query(db, build.staging / "ledger" / "known.parquet", known)
            _cut_large_files(build, db)
            pending = tables.sql_file("stages/pending_files")
            run.computed = tables.scalar(
                db, f"SELECT ({_COUNT} ({known})) + ({_COUNT} ({pending}))"
            )
            whole = Shard(0, run.computed, "files")
            planned = shards.pack(build, "ingest", db, pending, whole, _MIN_SHARD_BYTES)
            return Files(shards=planned, listing=listing)


def _cut_large_files(build: Build, db: tables.Database) -> None:
    """Make the table `pieces`. A remote file has none, since each task would download it."""
    options = {one.path: build.recipe.ingest_options(one) for one in build.recipe.sources}
    large = "SELECT source, name, location FROM matched WHERE key IS NULL AND size > ?"
    rows = [
        {"source": source, "name": name} | piece._asdict()
        for source, name, location in db.execute(large, [2 * pieces.SIZE]).fetchall()
        if Path(location).is_absolute()
        for piece in pieces.cut(Path(location), name, options[source])
    ]
    db.from_arrow(pa.Table.from_pylist(rows, _PIECES)).create("pieces")


def _list(build: Build, source: Source, writer: pq.ParquetWriter) -> None:
    options = build.recipe.ingest_options(source)
    shared = (
        source.path,
        digest(version(), options.model_dump(mode="json", exclude={"exclude", "gitignore"})),
    )
    entries, width = list_files(source, options, build.workspace.root), len(SourceFile._fields)
    while True:
        # This is most of what an unchanged run over many files does. The cells are held in one
        # list, as a batch of tuples would keep the garbage collector busy for a third of the time.
        cells: list[object] = []
        rejects: list[Reject] = []
        for entry in islice(entries, _BATCH):
            if isinstance(entry, SourceFile):
                cells.extend(entry)
            else:
                rejects.append(entry)
        if count := len(cells) // width:
            same = (pa.repeat(value, count) for value in shared)
            blank = pa.nulls(count)
            columns = [*same, *(cells[n::width] for n in range(width)), blank, blank]
            writer.write_table(pa.table(columns, schema=schemas.LISTING))
        if rejects:
            rows = [
                {
                    "source": source.path,
                    "name": r.path,
                    "reason": r.reason,
                    "unreadable": r.unreadable,
                }
                for r in rejects
            ]
            writer.write_table(pa.Table.from_pylist(rows, schemas.LISTING))
        if count + len(rejects) < _BATCH:
            return


def _open_ledger(db: tables.Database, path: Path) -> None:
    """Without a readable ledger, every file is hashed again, and nothing else is lost."""
    db.from_arrow(schemas.FILES.empty_table()).create("ledger")
    with suppress(duckdb.Error):
        db.execute(f"INSERT INTO ledger BY NAME SELECT * EXCLUDE (part) FROM {tables.scan([path])}")
