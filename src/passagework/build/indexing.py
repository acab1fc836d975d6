"""Writing a draft's catalog and indexes, reusing the current snapshot's where that is possible."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from passagework import progress
from passagework.build.context import Build
from passagework.build.results import Passages
from passagework.build.searching import size_java
from passagework.build.stage import Forecast
from passagework.hashing import file_digest
from passagework.indexes import catalog, faiss_writer
from passagework.indexes.lucene_index import KEYS, ROWS
from passagework.indexes.lucene_writer import VERSION, Field, LuceneWriter
from passagework.workspace import tables
from passagework.workspace.files import fresh_folder, replacing, save_array


def write_catalog(build: Build, db: tables.Database) -> None:
    documents = tables.scan([build.table("documents")])
    db.execute(tables.sql_file("stages/catalog").format(documents=documents))
    made_from = {
        # It holds positions in this very file, which an equal corpus may order otherwise.
        "documents": file_digest(build.table("documents")),
        "passages": build.inputs["passages.parquet"],
        "aliases": tables.fingerprint(db, "FROM aliases"),
    }
    for name, digest in made_from.items():
        if not build.inherit(file := f"{catalog.FOLDER}/{name}.arrow", digest):
            with replacing(build.draft / file) as path:
                catalog.write_arrow(path, db.sql(f"FROM catalog_{name}").to_arrow_reader(65_536))


def define_language(build: Build, db: tables.Database) -> None:
    """As a macro, since the cursors that stream the entries do not see a connection's variables."""
    language = tables.quote(build.recipe.language)
    db.execute(f"CREATE OR REPLACE MACRO usual_language() AS {language}")


def _new_entries(db: tables.Database) -> Iterable[pa.RecordBatch]:
    return tables.batches(db, "FROM entries SEMI JOIN new USING (key)")


def write_lucene(
    build: Build,
    db: tables.Database,
    name: str,
    fields: Sequence[Field],
    *settings: object,
    entries: Callable[[tables.Database], Iterable[pa.RecordBatch]] = _new_entries,
) -> tuple[int, int]:
    """Index the entries whose keys are in `keyed`. Returns the counts added and reused.

    `entries` gives those whose keys are in the table `new`, by default from the view `entries`.
    """
    folder = fresh_folder(build.draft / name)
    keyed = db.execute("SELECT key, row FROM keyed ORDER BY row").fetchnumpy()
    wanted = keyed["key"]
    size_java(len(wanted))
    parent_keys = build.parent_file(KEYS.format(name))
    if reusing := build.inherit(name, VERSION, *settings) and parent_keys:
        keys = np.load(reusing)
    else:
        fresh_folder(folder)
        keys = np.empty(0, np.int64)
    gone, new = keys[~np.isin(keys, wanted)], wanted[~np.isin(wanted, keys)]
    if len(gone) or len(new) or not reusing:
        db.execute("DROP TABLE IF EXISTS new")
        db.from_arrow(pa.table({"key": new})).create("new")
        batches = entries(db)
        with LuceneWriter(folder, fields, len(wanted)) as writer:
            writer.delete(gone)
            with progress.bar(name, len(new), "passages") as bar:
                for batch in batches:
                    writer.add(batch)
                    bar.update(batch.num_rows)
            keys = writer.commit()
    order = np.argsort(wanted)
    rows = keyed["row"][order[np.searchsorted(wanted, keys, sorter=order)]]
    save_array(build.draft / KEYS.format(name), keys)
    save_array(build.draft / ROWS.format(name), rows)
    return len(new), len(wanted) - len(new)


def forecast(
    build: Build,
    changed: int,
    bytes_per_character: float,
    rate: float,
    name: str,
    *settings: object,
) -> Forecast:
    """For an index of the documents' text. `name` and `settings` are as for `write_lucene`."""
    with build.database("documents") as db:
        characters = tables.scalar(db, "SELECT sum(strlen(text)) FROM documents") or 0
    if not build.declare(name, VERSION, *settings):
        changed = build.result(Passages).passages
    return Forecast(changed, bytes_per_character * characters, rate)


def write_faiss(build: Build, db: tables.Database, name: str, kind: str, *, extends: bool) -> int:
    """Index the view `vectors`, whose keys are in `slots`. Returns the number indexed anew.

    The view must show only the keys in the table `asked`, and `widths` gives their length.
    """
    slots = db.execute("SELECT slot, row FROM slots ORDER BY slot").fetchnumpy()

    def read(keys: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        db.execute("DELETE FROM asked")
        db.from_arrow(pa.table({"slot": keys})).insert_into("asked")
        for batch in tables.batches(db, "FROM vectors") if len(keys) else ():
            values = batch["vector"].flatten().to_numpy()
            yield batch["slot"].to_numpy(), values.reshape(batch.num_rows, -1)

    width = tables.scalar(db, "SELECT coalesce(max(width), 1) FROM (FROM widths LIMIT 1)")
    vectors = faiss_writer.Vectors(slots["slot"], slots["row"], width, read)
    parent = build.parent_file(name) if extends else None
    added = faiss_writer.write_faiss(build.draft / name, vectors, kind, parent)
    ids = db.sql("SELECT passage_id FROM rows ORDER BY row").to_arrow_table()["passage_id"]
    faiss_writer.write_ids(build.draft / name, ids.combine_chunks())
    return added
