"""The stages of a signal: running its jobs into their caches, and indexing their outputs."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import Any

from passagework import progress
from passagework.build import budget, coverage, pace, shards
from passagework.build.context import Build
from passagework.build.job import Job, Jobs
from passagework.build.partitions import Indexer, partitioned_stage
from passagework.build.results import Encoded, Indexed, Passages, Shard
from passagework.build.stage import Stage
from passagework.recipe import Recipe
from passagework.workspace import tables
from passagework.workspace.manifest import Setup
from passagework.workspace.tables import Row

_BATCH = 256
_FIRST_BATCH = 16
_BATCH_SECONDS = 10


def model_stage(name: str, doc: str, jobs: Jobs, *after: Stage | type[Passages]) -> Stage:
    def plan(build: Build) -> Encoded:
        return Encoded(shards=_plan(build, name, jobs(build.recipe, build.setup)))

    on, shard = partial(_has_any, jobs), partial(_run, name, jobs)
    needs = after or (Passages,)
    return Stage(name, doc, needs, Encoded, plan, shard, enabled=on, runs_model=True, jobs=jobs)


def index_stage(
    name: str, doc: str, write: Callable[[Build, Job, tables.Database], int], *after: Stage
) -> Stage:
    """`write` indexes the views `passages` and `cached`, and returns the entries that it added."""
    jobs = partial(_jobs_of, after)

    def run(build: Build) -> Indexed:
        for number, job in enumerate(coverage.begun(build, jobs)):
            with build.timed(name, number) as stage, job.database(build) as db:
                stage.computed = write(build, job, db)
                stage.reused = max(0, coverage.expected(build, job) - stage.computed)
        return Indexed()

    return Stage(name, doc, after, Indexed, run, enabled=partial(_has_any, jobs))


def partitioned_index_stage(
    name: str, doc: str, indexer: Callable[[Build, Job], Indexer], *after: Stage, **more: Any
) -> Stage:
    """As `index_stage`, for an index that can be written in partitions."""

    def indexers(build: Build) -> list[Indexer]:
        return [indexer(build, job) for job in coverage.begun(build, jobs)]

    jobs = partial(_jobs_of, after)
    return partitioned_stage(name, doc, after, indexers, enabled=partial(_has_any, jobs), **more)


def _jobs_of(stages: Sequence[Stage], recipe: Recipe, setup: Setup) -> list[Job]:
    return [job for stage in stages for job in stage.jobs(recipe, setup)]


def _has_any(jobs: Jobs, build: Build) -> bool:
    return bool(jobs(build.recipe, build.setup))


def pending(build: Build, db: tables.Database, job: Job) -> str:
    """A query for the job's input, in its `database`: the passages that it has yet to see."""
    unseen = tables.sql_file(job.pending)
    if not job.after:
        return unseen
    job.after.cache(build).view(db, "earlier")
    return f"FROM ({unseen}) JOIN earlier USING (key)"


def claim(build: Build, user: str, job: Job) -> None:
    """Have retention keep the job's output for these passages."""
    with job.database(build) as db:
        keys = "SELECT DISTINCT text_hash AS key FROM passages ORDER BY key"
        tables.write_query(db, build.uses_file(job.cache(build).folder.name, user), keys)


def _plan(build: Build, name: str, jobs: list[Job]) -> tuple[Shard, ...]:
    """Shards of the distinct passage texts that each job's cache lacks."""
    planned: tuple[Shard, ...] = ()
    for job in jobs:
        claim(build, name, job)
        whole = Shard(len(planned), coverage.wanted(build, job), target=job.target)
        if budget.waits(build, job.place):
            planned += (whole._replace(size=0),)
            continue
        with job.database(build) as db:
            unseen = "FROM passages ANTI JOIN cached_keys ON key = text_hash"
            build.stored("passages").narrow(db, unseen, job.stored_view)
            own = shards.pack(build, name, db, pending(build, db, job), whole, job.min_shard)
        pace.planned(build, job.store.kind, own)
        planned += own
    return planned


def _run(name: str, jobs: Jobs, build: Build, shard: Shard) -> None:
    (job,) = (job for job in jobs(build.recipe, build.setup) if job.target == shard.target)
    if budget.waits(build, job.place):
        return
    with build.timed(job.store.kind, shard.number) as stage, ExitStack() as stack:
        stage.cache = job.cache(build).folder.name
        count, rows = shards.unfinished(build, name, shard, job.cache(build))
        stage.reused = shard.reused + shard.size - count
        if not count or budget.is_spent(build):
            return
        encode = job.load(build.runtime, stack)
        stage.model_loaded()
        budget.start(build)
        writer = stack.enter_context(job.cache(build).open_writer())
        with progress.bar(f"{name} shard {shard.number}", count, "passages") as bar:
            if not bar.n:
                bar.reset()  # Loading the model says nothing about the time left.
            for batch in _while_there_is_time(build, rows):
                for row, output in zip(batch, encode(batch), strict=True):
                    writer.add({"key": row["key"], **output})
                    bar.update()
                stage.computed += len(batch)
                pace.advanced(build, job.store.kind, shard, stage)


def _while_there_is_time(build: Build, rows: Iterator[Row]) -> Iterator[list[Row]]:
    """One batch at least. Under a budget, batches are kept short enough to stop in time.

    A step of a first build starts with short ones too, which tell its rate soon.
    """
    size = _FIRST_BATCH if budget.is_limited(build) else _BATCH
    while batch := list(islice(rows, size)):
        began = time.monotonic()
        yield batch
        if budget.is_spent(build):
            return
        if build.recipe.budget.minutes is None or time.monotonic() - began < _BATCH_SECONDS:
            size = min(_BATCH, 2 * size)
