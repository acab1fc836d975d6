"""Cut documents into passages."""

import json
from collections.abc import Iterator
from itertools import batched

import pyarrow as pa

from passagework import progress, schemas
from passagework.build import caches, shards
from passagework.build.context import Build, StageRun
from passagework.build.part_writing import write_table
from passagework.build.results import Documents, Passages, Shard, Sharded
from passagework.build.rows import blocks_of
from passagework.build.stage import Stage
from passagework.hashing import digest
from passagework.parsing.records import blocks_from_json
from passagework.recipe import Recipe
from passagework.text.language import language_of
from passagework.text.passages import Span, cut, cut_along
from passagework.text.places import Places
from passagework.workspace import tables
from passagework.workspace.parts import view_or_empty

_MIN_SHARD_CHARS = 4_000_000


def plan(build: Build) -> Sharded:
    cache = caches.spans(build)
    with build.database("documents") as db:
        cache.view(db, "cached")
        keys = "SELECT DISTINCT cut_hash AS key FROM documents ORDER BY key"
        tables.write_query(db, build.uses_file(cache.folder.name, "chunk"), keys)
        uncut = "FROM documents ANTI JOIN cached_keys ON key = cut_hash"
        build.stored("documents").narrow(db, uncut)
        pending = tables.sql_file("stages/pending_documents")
        whole = Shard(0, build.result(Documents).documents, "documents")
        return Sharded(shards=shards.pack(build, "chunk", db, pending, whole, _MIN_SHARD_CHARS))


def run(build: Build, shard: Shard) -> None:
    number, cache, recipe = shard.number, caches.spans(build), build.recipe
    with build.timed("chunk", number) as stage, cache.open_writer() as writer:
        stage.computed, rows = shards.unfinished(build, "chunk", shard, cache)
        stage.reused = shard.reused + shard.size - stage.computed
        with progress.bar(f"chunk shard {number}", stage.computed, "documents") as bar:
            for row in rows:
                writer.add({"key": row["key"], "spans": json.dumps(_spans(row, recipe))})
                bar.update()


def _spans(document: tables.Row, recipe: Recipe) -> list[Span]:
    text, chunk = document["text"], recipe.chunk
    detected = language_of(text, recipe.language) if recipe.mixed_languages else None
    language = detected or recipe.language
    # A document that an earlier release read may have pages and headings, but no blocks.
    has_blocks = document["blocks"] or document["sections"] == "[]"
    if chunk.structure and chunk.unit == "passage" and has_blocks:
        spans = cut_along(text, blocks_of(document), chunk, language)
    else:
        spans = cut(text, json.loads(document["sections"]), chunk, language)
    return [span._replace(language=detected) for span in spans]


def assemble(build: Build) -> Passages:
    """Write the corpus's passages: the current snapshot's that still hold, then the new ones."""
    cache = caches.spans(build)
    with build.timed("passages") as stage, build.database("documents") as db:
        texts = tables.fingerprint(db, "SELECT docid, text_hash, cut_hash FROM documents")
        cut_alike = build.declare("chunking", cache.folder.name)
        if not build.inherit_table("passages", texts, cache.folder.name):
            cache.view(db, "cached")
            old = build.parent_table("passages") if cut_alike else None
            old_documents = None if old is None else build.parent_table("documents")
            view_or_empty(db, "old_documents", old_documents, "documents")
            db.execute(tables.sql_file("stages/changed_documents"))
            changed = "FROM documents ANTI JOIN unchanged USING (docid)"
            cache.narrow(db, "cached", f"SELECT cut_hash AS key {changed}")
            build.stored("documents").narrow(db, changed)
            write_table(build, db, "passages", old, "FROM unchanged", _batches(build, db, stage))
        count = len(build.stored("passages"))
        stage.reused = count - stage.computed
    return Passages(passages=count)


def _batches(build: Build, db: tables.Database, stage: StageRun) -> Iterator[pa.RecordBatch]:
    for documents in tables.batches(db, "FROM changed"):
        rows = _passages(documents.to_pylist(), build.recipe.chunk.unit == "document")
        for some in batched(rows, min(2000, build.recipe.partitions.passages)):
            stage.computed += len(some)
            yield pa.RecordBatch.from_pylist(list(some), schemas.PASSAGES)


def _passages(documents: list[tables.Row], whole: bool) -> Iterator[tables.Row]:
    for document in documents:
        docid, title = document["docid"], document["title"]
        places = Places(document["text"], blocks_from_json(document["blocks"] or "[]"))
        for ordinal, stored in enumerate(json.loads(document["spans"])):
            span = Span(*stored)
            text = document["text"][span.start : span.end]
            path = " > ".join(name for name in span.headings[: span.outer] if name != title)
            context = "\n".join(filter(None, [path, span.table_header]))
            yield {
                "passage_id": docid if whole else f"{docid}#{ordinal}",
                "docid": docid,
                "ordinal": ordinal,
                **span._asdict(),
                **places.at(span.start)._asdict(),
                "title": title,
                "context": context or None,
                "text": text,
                "text_hash": digest(schemas.titled(title, schemas.titled(context, text))),
            }


_CUT = Stage("chunk", "Split documents.", (Documents,), Sharded, plan, run, stores=(caches.SPANS,))
STAGES = _CUT, Stage("passages", "Gather the passages.", (_CUT,), Passages, assemble)
