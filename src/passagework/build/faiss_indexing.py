"""Writing a draft's FAISS index: the parent's partitions that still serve, and new ones."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

from passagework.build.context import Build
from passagework.build.job import Job
from passagework.build.part_writing import worth_keeping
from passagework.build.partitions import Indexer, Wanted
from passagework.build.results import Passages
from passagework.indexes import faiss_writer
from passagework.indexes.faiss_index import KEYS, partitions_of
from passagework.workspace import tables
from passagework.workspace.files import fresh_folder


class FaissIndexer(Indexer):
    """`keyed` also has each vector's `passage_id` and `text_hash`."""

    def __init__(self, name: str, job: Job, kind: str) -> None:
        self.name, self.job, self.kind = name, job, kind

    def database(self, build: Build) -> AbstractContextManager[tables.Database]:
        return self.job.database(build)

    def inherited(self, build: Build, wanted: Wanted) -> tuple[np.ndarray, np.ndarray]:
        earlier, kept = self._earlier(build, wanted)
        none = np.empty(0, np.int64)
        held = (earlier[folder] for folder in kept)
        return np.concatenate([none, *earlier.values()]), np.concatenate([none, *held])

    def _earlier(self, build: Build, wanted: Wanted) -> tuple[dict[Path, np.ndarray], list[Path]]:
        """The keys of each of the parent's partitions, and the partitions to keep."""
        kind = faiss_writer.kind_for(self.kind, len(wanted.keys))
        same_kind = build.declare(f"{self.name} kind", kind)
        same_model = build.declare(f"{self.name} model", self.job.cache(build).folder.name)
        if not (same_model and (parent := build.parent_file(self.name))):
            return {}, []
        keys, limits = (
            {one: np.load(one / KEYS) for one in partitions_of(parent)},
            build.recipe.partitions,
        )
        if not same_kind or build.result(Passages).passages <= limits.small:
            return keys, []
        left = [wanted.rows_of(some) >= 0 for some in keys.values()]
        small = [2 * len(mask) < limits.passages for mask in left]
        return keys, [list(keys)[number] for number in worth_keeping(build, left, small)]

    def write_partition(self, build: Build, db: tables.Database, folder: Path, total: int) -> None:
        self.job.cache(build).narrow(db, "cached", "SELECT text_hash AS key FROM new")
        vector = "vectors[place]" if self.job.after else "vector"
        query = (
            f"SELECT new.key, passage_id, {vector} AS vector "
            "FROM cached JOIN new ON cached.key = text_hash"
        )

        def batches() -> Iterator[faiss_writer.Batch]:
            for batch in tables.batches(db, query):
                vectors = batch["vector"].flatten().to_numpy().reshape(batch.num_rows, -1)
                yield batch["key"].to_numpy(), batch["passage_id"].to_pylist(), vectors

        count = tables.scalar(db, "SELECT count(*) FROM new")
        faiss_writer.write_partition(
            folder, batches(), count, faiss_writer.kind_for(self.kind, total)
        )

    def finish(
        self, build: Build, db: tables.Database, wanted: Wanted, partitions: Sequence[Path]
    ) -> None:
        kept = self._earlier(build, wanted)[1]
        if not partitions and (not kept or tables.scalar(db, "SELECT count(*) FROM new")):
            partitions = [fresh_folder(build.scratch / self.name)]
            self.write_partition(build, db, partitions[0], len(wanted.keys))
        folder = fresh_folder(build.draft / self.name)
        faiss_writer.join(folder, [*kept, *partitions], wanted.rows_of)
