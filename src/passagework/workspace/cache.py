"""Write-once caches of finished work, as Parquet files with a `key` column."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel

from passagework.hashing import digest, file_digest
from passagework.progress import say
from passagework.workspace.checksums import checksum
from passagework.workspace.files import sync, temporary_name
from passagework.workspace.tables import (
    Database,
    TableWriter,
    count_rows,
    padded,
    scan,
    write_batches,
)

_COMMIT_SECONDS = 30
_SMALL_PARTS, _SMALL_BYTES, _MERGED_BYTES = 8, 4 << 20, 64 << 20
# A large part is written again only once this share of it is unused.
_UNUSED_SHARE = 0.25


class Cache:
    """One folder for each stage and its settings. Each part is named for its own checksum."""

    def __init__(self, folder: Path, schema: pa.Schema) -> None:
        self.folder = folder
        self.schema = schema

    def parts(self) -> list[Path]:
        return cache_parts(self.folder)

    def view(self, db: Database, name: str) -> None:
        """Show the cache as view `name`, and its distinct keys as `name_keys`.

        A retried task can write a key into a second part. The view shows the first part's rows.
        """
        source = padded(db, self.parts(), self.schema)
        db.execute(
            f"CREATE OR REPLACE TABLE {name}_keys AS "
            f"SELECT key, min(part) AS part FROM {source} GROUP BY key;"
            f"CREATE OR REPLACE VIEW {name} AS SELECT * EXCLUDE (part) "
            f"FROM {source} SEMI JOIN {name}_keys USING (key, part)"
        )

    def narrow(self, db: Database, name: str, keys: str) -> None:
        """Have its view read only the parts with the `key`s of a query. Other rows may show too."""
        if sum(part.stat().st_size for part in self.parts()) > _SMALL_BYTES:
            holding = f"SELECT DISTINCT part FROM {name}_keys SEMI JOIN ({keys}) USING (key)"
            parts = sorted(Path(part) for (part,) in db.execute(holding).fetchall() if part)
            db.execute(
                f"CREATE OR REPLACE VIEW {name} AS SELECT * EXCLUDE (part) "
                f"FROM {padded(db, parts, self.schema)} SEMI JOIN {name}_keys USING (key, part)"
            )

    def entry_bytes(self) -> float:
        parts = self.parts()
        return sum(part.stat().st_size for part in parts) / max(1, sum(map(count_rows, parts)))

    def open_writer(self) -> "CacheWriter":
        return CacheWriter(self)


class Store(NamedTuple):
    """A kind of cache. A purge removes the caches of any kind that no stage or signal declares."""

    kind: str
    schema: pa.Schema
    traceable: bool = True
    """Each entry comes from a passage or document, and goes when no snapshot has that.

    Nothing says which document a query quotes, so a purge empties a cache of queries' outputs.
    """

    def open(self, root: Path, *settings: Any) -> Cache:
        return Cache(root / cache_name(self.kind, *settings), self.schema)


def keyed(kind: str, **columns: pa.DataType) -> Store:
    return Store(kind, pa.schema({"key": pa.string(), **columns}))


class CacheWriter:
    """Commits a part every half minute, so that a kill loses little."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._open: tuple[Path, TableWriter] | None = None
        self._committed = time.monotonic()
        self._between_entries = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Finished entries are kept after an error too, unless half of one would go with them."""
        if self._between_entries:
            self.commit()

    def add(self, row: Mapping[str, Any]) -> None:
        """Add an entry of one row."""
        self.add_row(row)
        self.end_entry()

    def add_row(self, row: Mapping[str, Any]) -> None:
        """Add one of an entry's rows. They all go into one part."""
        self._between_entries = False
        if self._open is None:
            path = temporary_name(self._cache.folder / "part")
            self._open = path, TableWriter(path, self._cache.schema)
        self._open[1].add(row)

    def end_entry(self) -> None:
        self._between_entries = True
        if time.monotonic() - self._committed > _COMMIT_SECONDS:
            self.commit()

    def commit(self) -> None:
        if self._open is not None:
            (path, writer), self._open = self._open, None
            writer.close()
            _name_part(path)
        self._committed = time.monotonic()


def cache_parts(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]*.parquet"))


def _name_part(path: Path, order: str | None = None) -> Path:
    """Parts sort by age, so a later duplicate never changes what a key means."""
    sync(path)
    order = order or f"{time.time_ns():020d}"
    return path.replace(path.with_name(f"{order}-{file_digest(path)[:32]}.parquet"))


def checksum_in_name(part: Path) -> str:
    return part.stem.rpartition("-")[2]


def drop_damaged(folder: Path) -> None:
    """Remove every part that no longer matches its checksum, so that its work is done again."""
    for part in cache_parts(folder):
        if not checksum(folder.parent.parent, part).startswith(checksum_in_name(part)):
            say(f"{part} is damaged; its entries will be computed again.")
            part.unlink()


def prune(folder: Path, db: Database, live: str, *, wholly: bool) -> None:
    """Drop the entries whose keys are not in the table `live`, where that is worth the writing."""
    if not (parts := cache_parts(folder)):
        return
    db.execute(
        "CREATE OR REPLACE TABLE dead AS "
        f"SELECT part, key FROM {scan(parts)} ANTI JOIN {live} USING (key)"
    )
    for name, count in db.execute("SELECT part, count(*) FROM dead GROUP BY part").fetchall():
        part = Path(name)
        if (
            wholly
            or part.stat().st_size < _SMALL_BYTES
            or count >= _UNUSED_SHARE * count_rows(part)
        ):
            dead = db.sql("SELECT DISTINCT key FROM dead WHERE part = ?", params=[name])
            rewrite(part, partial(_without, dead.to_arrow_table()["key"].combine_chunks()))


def compact(folder: Path, db: Database) -> None:
    """Merge small parts once there are many. A kill leaves keys twice, which `view` allows for."""
    parts, by_schema = cache_parts(folder), defaultdict(list)
    for part in parts if len(parts) > _SMALL_PARTS else ():
        if part.stat().st_size < _SMALL_BYTES:
            by_schema[pq.read_schema(part)].append(part)
    if not (crowded := {k: small for k, small in by_schema.items() if len(small) > _SMALL_PARTS}):
        return
    db.execute(
        "CREATE OR REPLACE TABLE firsts AS "
        f"SELECT key, min(part) AS part FROM {scan(parts)} GROUP BY key ORDER BY part"
    )
    for schema, small in crowded.items():
        ends = accumulate(part.stat().st_size for part in small)
        groups = defaultdict(list)
        for part, end in zip(small, ends, strict=True):
            groups[end // _MERGED_BYTES].append(part)
        for group in groups.values():
            write_batches(merged := temporary_name(folder / "part"), schema, _standing(group, db))
            kept = _name_part(merged, order=group[0].stem.partition("-")[0])
            for part in set(group) - {kept}:
                part.unlink()


def _standing(parts: list[Path], db: Database) -> Iterator[pa.RecordBatch]:
    """Their rows, but for those whose key an earlier part has."""
    for part in parts:
        own = db.sql("SELECT key FROM firsts WHERE part = ?", params=[str(part)]).to_arrow_table()
        with pq.ParquetFile(part) as file:
            for group in range(file.num_row_groups):
                table = file.read_row_group(group)
                keys = own["key"].combine_chunks()
                yield from table.filter(pc.is_in(table["key"], keys)).to_batches()


def _without(keys: pa.Array, table: pa.Table) -> pa.Table:
    return table.filter(pc.invert(pc.is_in(table["key"], keys)))


def rewrite(part: Path, change: Callable[[pa.Table], pa.Table]) -> None:
    """Put a part through `change`, a row group at a time. It keeps its place in the order."""
    temporary, kept = temporary_name(part), 0
    with (
        pq.ParquetFile(part) as old,
        pq.ParquetWriter(temporary, old.schema_arrow, compression="zstd") as new,
    ):
        for group in range(old.num_row_groups):
            if (table := change(old.read_row_group(group))).num_rows:
                new.write_table(table)
                kept += table.num_rows
    if not kept or _name_part(temporary, order=part.stem.partition("-")[0]) != part:
        part.unlink()
    temporary.unlink(missing_ok=True)


def cache_name(stage: str, *settings: Any) -> str:
    """A cache's folder: the stage, and a digest of all that its output depends on but the text."""
    # Without defaults, so that a setting added in a later release leaves old caches in use.
    # Where a model is served, and how long it may take, do not change its answers.
    how: Any = {"endpoint": True, "timeout": True, "model": {"endpoint": True}}
    plain = [
        s.model_dump(mode="json", exclude_defaults=True, exclude=how)
        if isinstance(s, BaseModel)
        else s
        for s in settings
    ]
    return f"{stage}-{digest(plain)[:16]}"
