"""An index's stage. It adds a few entries itself, and has many written by mapped tasks."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from passagework.build import shards
from passagework.build.context import Build
from passagework.build.results import Indexed, Passages, Result, Shard, Sharded
from passagework.build.stage import Stage
from passagework.workspace import tables
from passagework.workspace.files import fresh_folder, save_array


class Wanted(NamedTuple):
    """The entries that an index is to have, in the order of their keys."""

    keys: np.ndarray
    rows: np.ndarray

    def rows_of(self, keys: np.ndarray) -> np.ndarray:
        """-1 for a key that is not wanted."""
        if not len(self.keys):
            return np.full(len(keys), -1, np.int32)
        order = np.argsort(keys)  # Looking them up in order is several times as fast.
        places = np.empty(len(keys), np.int64)
        places[order] = np.searchsorted(self.keys, keys[order]).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.rows[places], -1).astype(np.int32)


class Indexer:
    """How one index is written. An entry's key changes whenever anything indexed for it does."""

    name: str
    """Its folder in a snapshot."""

    def database(self, build: Build) -> AbstractContextManager[tables.Database]:
        return build.database("documents", "passages")

    def make_keys(self, build: Build, db: tables.Database) -> bool:
        """Make the table `keyed`, with each entry's `key`, catalog `row`, `docid` and `stored_row`.

        Returns False, and need not, if it has shared the parent's whole index.
        """
        raise NotImplementedError

    def inherited(self, build: Build, wanted: Wanted) -> tuple[np.ndarray, np.ndarray]:
        """The keys that the parent's index has, and those of them that need not be added again."""
        raise NotImplementedError

    def write_partition(self, build: Build, db: tables.Database, folder: Path, total: int) -> None:
        """Index the table `new`, which has some rows of `keyed`, out of `total`."""
        raise NotImplementedError

    def finish(
        self, build: Build, db: tables.Database, wanted: Wanted, partitions: Sequence[Path]
    ) -> None:
        """Put the draft's index together. With no `partitions`, it is to add the table `new`."""
        raise NotImplementedError


type Indexers = Callable[[Build], Sequence[Indexer]]


def partitioned_stage(
    name: str,
    doc: str,
    needs: tuple[Stage | type[Result], ...],
    indexers: Indexers,
    makes: type[Indexed] = Indexed,
    result: Callable[[Build], Indexed] = lambda _: Indexed(),
    **more: Any,
) -> Stage:
    def plan(build: Build) -> Result:
        planned: list[Shard] = []
        for number, indexer in enumerate(indexers(build)):
            planned += _plan(build, name, number, indexer, len(planned))
        return Sharded(shards=tuple(planned)) if planned else result(build)

    def write(build: Build, shard: Shard) -> None:
        (indexer,) = (one for one in indexers(build) if one.name == shard.target)
        number = len(indexers(build)) + shard.number
        with build.timed(name, number), indexer.database(build) as db:
            tables.view(db, "new", shards.file(build, name, shard.number))
            folder = fresh_folder(_folder(build, name) / str(shard.number))
            indexer.write_partition(build, db, folder, len(_wanted(build, indexer).keys))

    def join(build: Build) -> Result:
        (planned,), every = build.results(Sharded, name), indexers(build)
        with build.timed(name, len(every) + len(planned.shards)):
            for indexer in every:
                own = (str(one.number) for one in planned.shards if one.target == indexer.name)
                if folders := [_folder(build, name) / number for number in own]:
                    with tables.database(build.scratch) as db:
                        indexer.finish(build, db, _wanted(build, indexer), folders)
        return result(build)

    return Stage(name, doc, needs, makes, plan, write, join, **more)


def _plan(build: Build, stage: str, number: int, indexer: Indexer, first: int) -> list[Shard]:
    with build.timed(stage, number) as run, indexer.database(build) as db:
        if not indexer.make_keys(build, db):
            run.reused = build.result(Passages).passages
            return []
        keyed = db.execute("SELECT key, row::INTEGER AS row FROM keyed ORDER BY key").fetchnumpy()
        wanted = Wanted(keyed["key"], keyed["row"])
        earlier, held = indexer.inherited(build, wanted)
        run.reused = int(np.count_nonzero(wanted.rows_of(earlier) >= 0))
        run.computed = len(wanted.keys) - run.reused
        db.register("held", pa.table({"key": held}))
        db.execute("CREATE TABLE new AS FROM keyed ANTI JOIN held USING (key)")
        db.unregister("held")
        # An entry for a whole document is as much work as its passages.
        weight = max(1, build.result(Passages).passages / max(1, len(wanted.keys)))
        work = tables.scalar(db, "SELECT count(*) FROM new") * weight
        if (count := min(shards.MAX_SHARDS, -int(-work // build.recipe.partitions.passages))) < 2:
            indexer.finish(build, db, wanted, ())
            return []
        for field, values in wanted._asdict().items():
            save_array(_folder(build, indexer.name) / f"{field}.npy", values)
        db.execute(tables.sql_file("stages/partitions").format(count=count))
        own = "FROM new SEMI JOIN (FROM homes WHERE partition = {}) USING (docid)"
        return [
            Shard(
                first + partition,
                tables.write_query(
                    db, shards.file(build, stage, first + partition), own.format(partition)
                ),
                "entries",
                target=indexer.name,
            )
            for partition in range(1 + tables.scalar(db, "SELECT max(partition) FROM homes"))
        ]


def _folder(build: Build, name: str) -> Path:
    return build.staging / "partitions" / name


def _wanted(build: Build, indexer: Indexer) -> Wanted:
    files = (_folder(build, indexer.name) / f"{field}.npy" for field in Wanted._fields)
    return Wanted(*(np.load(file, mmap_mode="r") for file in files))
