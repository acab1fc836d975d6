"""Encode each passage with each of the recipe's dense, SPLADE and ColBERT models."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from passagework.build import caches, model_stage, shards
from passagework.build.context import Build
from passagework.build.model_stage import Job, Model, texts
from passagework.indexes.lucene_writer import impact_text
from passagework.models.colbert import load_colbert
from passagework.models.embedder import load_embedder
from passagework.models.splade import Splade
from passagework.ranking.coverage import dense
from passagework.workspace.tables import Row


def _dense(build: Build, label: str, _: ExitStack) -> Model:
    embedder = load_embedder(build.setup.embedders[label], build.runtime)

    def embed(rows: list[Row]) -> Iterator[Row]:
        for vector, truncated in zip(*embedder.embed(texts(rows), queries=False), strict=True):
            yield {"vector": vector, "truncated": truncated}

    return embed


def _splade(build: Build, _: ExitStack) -> Model:
    assert build.setup.splade
    model = Splade(build.setup.splade, build.runtime)

    def encode(rows: list[Row]) -> Iterator[Row]:
        for impacts, truncated in zip(*model.encode(texts(rows), queries=False), strict=True):
            yield {"impacts": impact_text(impacts), "terms": len(impacts), "truncated": truncated}

    return encode


def _colbert(build: Build, _: ExitStack) -> Model:
    assert build.setup.colbert
    model = load_colbert(build.setup.colbert, build.runtime)
    return lambda rows: model.encode_passages(texts(rows))


def jobs(build: Build) -> list[Job]:
    wanted = []
    for label in build.setup.embedders:
        cache, load = caches.embeddings(build, label), partial(_dense, build, label)
        wanted.append(Job("embed", label, cache, load, 5000, signal=dense(label)))
    if build.setup.splade:
        cache, load = caches.impacts(build), partial(_splade, build)
        wanted.append(Job("splade", "SPLADE", cache, load, 2000, signal="splade"))
    if build.setup.colbert:
        cache, load = caches.tokens(build), partial(_colbert, build)
        wanted.append(Job("colbert", "ColBERT", cache, load, 2000, signal="colbert"))
    return wanted


def plan(build: Build) -> list[shards.Shard]:
    return model_stage.plan(build, "embed", jobs(build))


def run(build: Build, number: int) -> None:
    model_stage.run(build, "embed", number, jobs(build))
