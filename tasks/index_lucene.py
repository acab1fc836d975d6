"""Build the catalog and the Lucene indexes, reusing the current snapshot's where it can."""

import numpy as np
import pyarrow as pa

from passagework import progress
from passagework.build import caches, coverage
from passagework.build.context import Build
from passagework.hashing import file_digest
from passagework.indexes import catalog
from passagework.indexes.analysis import analyzer_name
from passagework.indexes.lucene_index import IMPACTS, KEYS, ROWS, TEXT
from passagework.indexes.lucene_writer import VERSION, LuceneWriter
from passagework.tasks import model_jobs
from passagework.workspace import tables
from passagework.workspace.files import fresh_folder, save_array


def run(build: Build) -> None:
    language = build.recipe.language
    with build.database("documents", "passages", "aliases") as db:
        with build.timed("lucene") as stage:
            _write_expansions(build, db)
            db.execute(tables.sql_file("stages/passage_rows"))
            _write_catalog(build, db)
            coverage.record(build, model_jobs.jobs(build))
            db.execute(tables.sql_file("stages/text_entries"))
            stage.computed, stage.reused = _write_index(build, db, TEXT, language)
        if build.setup.splade and coverage.expected(build, "splade"):
            with build.timed("splade_index") as stage:
                cache = caches.impacts(build)
                cache.view(db, "impacts")
                db.execute(tables.sql_file("stages/impact_entries"))
                stage.computed, stage.reused = _write_index(build, db, IMPACTS, cache.folder.name)
    build.note("manifest", "analyzer", analyzer_name(language))


def _write_expansions(build: Build, db: tables.Database) -> None:
    """The generated queries to index: all of them, or the share that Doc2Query-- keeps."""
    caches.expansions(build).view(db, "generated")
    caches.query_scores(build).view(db, "scored")
    keep = build.recipe.expand.keep if build.setup.query_filter else 1
    db.execute(tables.sql_file("stages/keep_queries").format(keep=float(keep)))
    if not build.inherit("expansions.parquet", tables.fingerprint(db, "FROM kept_queries")):
        tables.write_query(db, build.table("expansions"), "FROM kept_queries")
    tables.view(db, "expansions", build.table("expansions"))


def _write_catalog(build: Build, db: tables.Database) -> None:
    folder, inputs = fresh_folder(build.draft / catalog.FOLDER), build.notes("inputs")
    documents = tables.scan([build.table("documents")])
    db.execute(tables.sql_file("stages/catalog").format(documents=documents))
    made_from = {
        # It holds positions in this very file, which an equal corpus may order otherwise.
        "documents": file_digest(build.table("documents")),
        "passages": inputs["passages.parquet"],
        "aliases": tables.fingerprint(db, "FROM aliases"),
    }
    for name, digest in made_from.items():
        if not build.inherit(f"{catalog.FOLDER}/{name}.arrow", digest):
            batches = db.sql(f"FROM catalog_{name}").to_arrow_reader(65_536)
            catalog.write_arrow(folder / f"{name}.arrow", batches)


def _write_index(build: Build, db: tables.Database, name: str, settings: str) -> tuple[int, int]:
    """Index the view `entries`, whose keys are in `keyed`. Returns the counts added and reused."""
    folder = fresh_folder(build.draft / name)
    keyed = db.execute("SELECT key, row FROM keyed ORDER BY row").fetchnumpy()
    wanted = keyed["key"]
    parent_keys = build.parent_file(KEYS.format(name))
    if reusing := build.inherit(name, VERSION, settings) and parent_keys:
        keys = np.load(reusing)
    else:
        fresh_folder(folder)
        keys = np.empty(0, np.int64)
    gone, new = keys[~np.isin(keys, wanted)], wanted[~np.isin(wanted, keys)]
    if len(gone) or len(new) or not reusing:
        db.execute("DROP TABLE IF EXISTS new")
        db.from_arrow(pa.table({"key": new})).create("new")
        batches = tables.batches(db, "FROM entries SEMI JOIN new USING (key)")
        language = build.recipe.language if name == TEXT else None
        with LuceneWriter(folder, language, len(wanted)) as writer:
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
