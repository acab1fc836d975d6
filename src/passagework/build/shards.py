"""Packing pending work into shards."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from passagework.build.context import Build
from passagework.build.results import Shard
from passagework.workspace import tables
from passagework.workspace.cache import Cache
from passagework.workspace.tables import Database, Row

# For each cache. Airflow maps over at most 1,024 items.
MAX_SHARDS = 128
_PARALLEL = ("ingest", "chunk")


def pack(
    build: Build, stage: str, db: Database, pending: str, whole: Shard, min_weight: int
) -> tuple[Shard, ...]:
    """Split the query `pending`, which has a `weight` column, into one shard or more.

    `whole` is all the work, pending or not, under the first number to use. There is always one
    shard, even with nothing to do, as Airflow skips all that follows an empty map.
    """
    count, weight = db.execute(f"SELECT count(*), sum(weight) FROM ({pending})").fetchall()[0]
    wanted = max(1, min(MAX_SHARDS, (weight or 0) // min_weight))
    if stage in _PARALLEL and wanted > 1:
        wanted += wanted % 2  # Or one of two cores would idle through the last shard.
    schema = db.sql(f"FROM ({pending}) LIMIT 0").to_arrow_table().schema
    packed = 0

    def place(row: Row) -> int:
        nonlocal packed
        packed += row["weight"]
        return int((packed - row["weight"]) * wanted // weight)

    groups = groupby(tables.rows(db, pending), place) if count else iter([(0, iter([]))])
    return tuple(
        whole._replace(
            number=number,
            size=tables.write_rows(file(build, stage, number), schema, rows),
            reused=whole.size - count if number == whole.number else 0,
        )
        for number, (_, rows) in enumerate(groups, whole.number)
    )


def work(build: Build, stage: str, shard: Shard) -> Iterator[Row]:
    return tables.read_rows(file(build, stage, shard.number))


def unfinished(build: Build, stage: str, shard: Shard, cache: Cache) -> tuple[int, Iterator[Row]]:
    """A shard's rows that are not in the cache, which a failed attempt may have added to."""
    with tables.database(build.scratch, work=file(build, stage, shard.number)) as db:
        cache.view(db, "cached")
        keys = db.execute("SELECT key FROM work ANTI JOIN cached_keys USING (key)").fetchall()
    missing = {key for (key,) in keys}
    return len(missing), (row for row in work(build, stage, shard) if row["key"] in missing)


def file(build: Build, stage: str, number: int) -> Path:
    return build.staging / "shards" / stage / f"{number}.parquet"
