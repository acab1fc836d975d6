"""Writing a draft's Lucene index, on the segments of the current snapshot's."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from passagework import progress
from passagework.build.context import Build
from passagework.build.partitions import Indexer, Wanted
from passagework.build.results import Passages
from passagework.build.searching import size_java
from passagework.build.stage import Forecast
from passagework.indexes.lucene_index import KEYS, ROWS
from passagework.indexes.lucene_writer import VERSION, Field, LuceneWriter
from passagework.workspace import tables
from passagework.workspace.files import fresh_folder, save_array


class LuceneIndexer(Indexer):
    """A partition is some of its segments, so there is one index however large the corpus is."""

    def __init__(self, name: str, fields: Sequence[Field], *settings: object) -> None:
        """An index is begun afresh if its `settings` are not the parent's."""
        self.name, self._fields, self._settings = name, fields, (VERSION, *settings)

    def entries(self, build: Build, db: tables.Database) -> Iterable[pa.RecordBatch]:
        """Those of the table `new`, with the columns that `LuceneWriter.add` takes."""
        raise NotImplementedError

    def inherited(self, build: Build, wanted: Wanted) -> tuple[np.ndarray, np.ndarray]:
        path = build.parent_file(KEYS.format(self.name))
        is_same = build.declare(self.name, *self._settings) and build.parent_file(self.name)
        keys = np.load(path) if is_same and path else np.empty(0, np.int64)
        return keys, keys

    def write_partition(self, build: Build, db: tables.Database, folder: Path, total: int) -> None:
        with LuceneWriter(folder, self._fields) as writer:
            self._add(build, db, writer)
            writer.commit()

    def finish(
        self, build: Build, db: tables.Database, wanted: Wanted, partitions: Sequence[Path]
    ) -> None:
        size_java(len(wanted.keys))
        folder, keys = fresh_folder(build.draft / self.name), self.inherited(build, wanted)[0]
        if len(keys):
            build.inherit(self.name, *self._settings)
        rows = wanted.rows_of(keys)
        gone, left = keys[(rows < 0) & (keys >= 0)], np.count_nonzero(rows >= 0)
        is_large = build.result(Passages).passages > build.recipe.partitions.small
        keeps_deletions = is_large and not build.plan.erasing
        is_same = 0 < left == len(wanted.keys) and not len(gone)
        if not is_same or (left < len(keys) and not keeps_deletions):
            with LuceneWriter(folder, self._fields) as writer:
                writer.delete(gone)
                for partition in partitions:
                    writer.adopt(partition)
                if not partitions:
                    self._add(build, db, writer)
                keys = writer.commit(keeps_deletions=keeps_deletions)
            rows = wanted.rows_of(keys)
        save_array(build.draft / KEYS.format(self.name), keys)
        save_array(build.draft / ROWS.format(self.name), rows)

    def _add(self, build: Build, db: tables.Database, writer: LuceneWriter) -> None:
        if count := tables.scalar(db, "SELECT count(*) FROM new"):
            with progress.bar(self.name, count, "entries") as bar:
                for batch in self.entries(build, db):
                    writer.add(batch)
                    bar.update(batch.num_rows)

    def forecast(
        self, build: Build, changed: int, bytes_per_character: float, rate: float
    ) -> Forecast:
        """For an index of the documents' text."""
        with build.database("documents") as db:
            characters = tables.scalar(db, "SELECT sum(characters) FROM documents") or 0
        if not build.declare(self.name, *self._settings):
            changed = build.result(Passages).passages
        return Forecast(changed, bytes_per_character * characters, rate)


def define_language(build: Build, db: tables.Database) -> None:
    """As a macro, since the cursors that stream the entries do not see a connection's variables."""
    language = tables.quote(build.recipe.language)
    db.execute(f"CREATE OR REPLACE MACRO usual_language() AS {language}")
