"""Build the vector indexes, reusing the current snapshot's where it can."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from passagework.build import caches, coverage
from passagework.build.context import Build
from passagework.indexes import faiss_index, faiss_writer, token_index
from passagework.models.colbert import unpack
from passagework.ranking.coverage import dense
from passagework.workspace import tables
from passagework.workspace.cache import Cache
from passagework.workspace.files import fresh_folder


def run(build: Build) -> None:
    if not tables.count_rows(build.table("passages")):
        return
    wanted = [
        (label, caches.embeddings(build, label), "passage") for label in build.setup.embedders
    ]
    if build.recipe.embeds_queries:
        wanted += [
            (faiss_index.queries_index(label), caches.query_vectors(build, label), "query")
            for label in build.setup.embedders
        ]
    for number, (name, cache, kind) in enumerate(wanted):
        if not coverage.expected(build, dense(name)):
            continue
        with build.timed("faiss", number) as stage:
            stage.computed = _write_vectors(build, f"{faiss_index.FOLDER}/{name}", cache, kind)
            stage.reused = max(0, tables.count_rows(build.table("passages")) - stage.computed)
    if build.setup.colbert and coverage.expected(build, "colbert"):
        with build.timed("colbert_index") as stage:
            stage.computed = _write_tokens(build, caches.tokens(build))


def _gaps(build: Build, cache: Cache) -> list[str]:
    """A digest of the passages that the cache lacks, if there are any."""
    if all(one.is_whole for one in coverage.recorded(build)):
        return []
    with build.database("passages") as db:
        cache.view(db, "cached")
        lacking = "SELECT text_hash FROM passages ANTI JOIN cached_keys ON key = text_hash"
        return [tables.fingerprint(db, lacking)] * bool(db.sql(f"{lacking} LIMIT 1").fetchall())


def _write_vectors(build: Build, name: str, cache: Cache, kind: str) -> int:
    """Returns the number of vectors indexed anew."""
    folder, inputs = fresh_folder(build.draft / name), build.notes("inputs")
    sources = ["passages", "expansions"] if kind == "query" else ["passages"]
    made_from = [inputs[f"{source}.parquet"] for source in sources] + _gaps(build, cache)
    settings = made_from, cache.folder.name, build.recipe.embed.index
    same_model = build.declare(f"{name} model", cache.folder.name)
    if build.plan.erasing:  # An approximate index keeps the vectors of deleted passages.
        build.declare(name, *settings)
        same_model = False
    elif build.inherit(name, *settings):
        return 0
    with build.database(*sources) as db:
        cache.view(db, "cached")
        db.execute(tables.sql_file("stages/passage_rows"))
        db.execute("CREATE TABLE asked (slot BIGINT)")
        db.execute(tables.sql_file(f"stages/{kind}_vectors"))
        slots = db.execute("SELECT slot, row FROM slots ORDER BY slot").fetchnumpy()

        def read(keys: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
            db.execute("DELETE FROM asked")
            db.from_arrow(pa.table({"slot": keys})).insert_into("asked")
            for batch in tables.batches(db, "FROM vectors") if len(keys) else ():
                values = batch["vector"].flatten().to_numpy()
                yield batch["slot"].to_numpy(), values.reshape(batch.num_rows, -1)

        first = "vector" if kind == "passage" else "vectors[1]"
        sample = f"SELECT len({first}) AS width FROM cached WHERE width > 0 LIMIT 1"
        width = tables.scalar(db, f"SELECT coalesce(max(width), 1) FROM ({sample})")
        added = faiss_writer.write_faiss(
            folder,
            faiss_writer.Vectors(slots["slot"], slots["row"], width, read),
            build.recipe.embed.index,
            build.parent_file(name) if same_model else None,
        )
        ids = db.sql("SELECT passage_id FROM rows ORDER BY row").to_arrow_table()["passage_id"]
        faiss_writer.write_ids(folder, ids.combine_chunks())
    return added


def _write_tokens(build: Build, cache: Cache) -> int:
    folder = fresh_folder(build.draft / token_index.FOLDER)
    passages_from = build.notes("inputs")["passages.parquet"]
    if build.inherit(token_index.FOLDER, passages_from, cache.folder.name, *_gaps(build, cache)):
        return 0
    with build.database("passages") as db:
        cache.view(db, "cached")
        db.execute(tables.sql_file("stages/passage_rows"))

        def passages() -> Iterator[tuple[int, np.ndarray]]:
            query = "SELECT row, vectors, tokens FROM cached JOIN rows ON key = text_hash"
            return ((r["row"], unpack(r["vectors"], r["tokens"])) for r in tables.rows(db, query))

        count = tables.count_rows(build.table("passages"))
        token_index.write_token_index(folder, passages, count)
    return count
