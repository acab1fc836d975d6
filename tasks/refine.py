"""Work on the generated queries: score them for Doc2Query--, and embed them for Doc2Query++."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from passagework.build import caches, model_stage, shards
from passagework.build.context import Build
from passagework.build.model_stage import Job, Model, texts
from passagework.indexes.faiss_index import queries_index
from passagework.models.embedder import load_embedder
from passagework.models.rerankers import load_reranker
from passagework.ranking.coverage import dense
from passagework.workspace.tables import Row


def _scorer(build: Build, _: ExitStack) -> Model:
    assert build.setup.query_filter
    model = load_reranker(build.setup.query_filter, build.runtime)

    def score(rows: list[Row]) -> Iterator[Row]:
        for row, text in zip(rows, texts(rows), strict=True):
            distinct = list(dict.fromkeys(row["queries"]))
            scores = dict(zip(distinct, model.score([(q, text) for q in distinct]), strict=True))
            yield {"scores": [scores[query] for query in row["queries"]]}

    return score


def _embedder(build: Build, label: str, _: ExitStack) -> Model:
    embedder = load_embedder(build.setup.embedders[label], build.runtime)

    def embed(rows: list[Row]) -> Iterator[Row]:
        distinct = list(dict.fromkeys(query for row in rows for query in row["queries"]))
        embedded = list(embedder.embed(distinct, queries=True)[0]) if distinct else []
        vectors = dict(zip(distinct, embedded, strict=True))
        return ({"vectors": [vectors[query] for query in row["queries"]]} for row in rows)

    return embed


def jobs(build: Build) -> list[Job]:
    wanted = []
    if build.setup.query_filter:
        load = partial(_scorer, build)
        wanted.append(Job("filter", "filter", caches.query_scores(build), load, 400, True))
    for label in build.setup.embedders if build.recipe.embeds_queries else ():
        cache, load = caches.query_vectors(build, label), partial(_embedder, build, label)
        signal = dense(queries_index(label))
        wanted.append(Job("embed_queries", f"{label} queries", cache, load, 2000, True, signal))
    return wanted


def plan(build: Build) -> list[shards.Shard]:
    return model_stage.plan(build, "refine", jobs(build))


def run(build: Build, number: int) -> None:
    model_stage.run(build, "refine", number, jobs(build))
