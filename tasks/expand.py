"""Generate queries for each passage with Doc2query."""

from contextlib import ExitStack, closing

from passagework.build import caches, model_stage, shards
from passagework.build.context import Build
from passagework.build.model_stage import Job, Model, texts
from passagework.models.doc2query import load_generator
from passagework.ranking.coverage import DOC2QUERY


def jobs(build: Build) -> list[Job]:
    spec = build.setup.generator
    if spec is None:
        return []

    def load(stack: ExitStack) -> Model:
        generator = stack.enter_context(closing(load_generator(spec, build.runtime)))
        return lambda rows: (expansion._asdict() for expansion in generator.generate(texts(rows)))

    return [Job("expand", "", caches.expansions(build), load, min_shard=400, signal=DOC2QUERY)]


def plan(build: Build) -> list[shards.Shard]:
    return model_stage.plan(build, "expand", jobs(build))


def run(build: Build, number: int) -> None:
    model_stage.run(build, "expand", number, jobs(build))
