"""Running passages through a model and into its cache, a shard at a time."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from typing import NamedTuple

from passagework import progress
from passagework.build import budget, caches, shards
from passagework.build.context import Build
from passagework.schemas import titled
from passagework.workspace import tables
from passagework.workspace.cache import Cache
from passagework.workspace.tables import Row

_BATCH = 256
_FIRST_BATCH = 16
_BATCH_SECONDS = 10

type Model = Callable[[list[Row]], Iterable[Row]]


class Job(NamedTuple):
    """One model's pass over the corpus."""

    stage: str
    """Its name in the reports."""
    target: str
    cache: Cache
    load: Callable[[ExitStack], Model]
    """Called only if there is work. The model gives a cache row for each passage."""
    min_shard: int
    """Enough passages to repay loading the model."""
    reads_queries: bool = False
    signal: str = ""
    """What `ranking.coverage` calls its output."""


def texts(passages: list[Row]) -> list[str]:
    return [titled(passage["title"], passage["text"]) for passage in passages]


def pending(build: Build, db: tables.Database, job: Job) -> str:
    """A query for the job's input: the rows of `passages` that it has yet to see."""
    job.cache.view(db, "cached")
    unseen = tables.sql_file("stages/pending_passages")
    if not job.reads_queries:
        return unseen
    caches.expansions(build).view(db, "generated")
    return f"FROM ({unseen}) JOIN (SELECT key, queries FROM generated) USING (key)"


def claim(build: Build, step: str, job: Job) -> None:
    """Have retention keep the job's output for these passages."""
    with build.database("passages") as db:
        keys = "SELECT DISTINCT text_hash AS key FROM passages ORDER BY key"
        tables.write_query(db, build.uses_file(job.cache.folder.name, step), keys)


def plan(build: Build, step: str, jobs: list[Job]) -> list[shards.Shard]:
    """Shards of the distinct passage texts that each job's cache lacks."""
    planned: list[shards.Shard] = []
    for job in jobs:
        claim(build, step, job)
        with build.database("passages") as db:
            planned += shards.pack(
                build,
                step,
                db,
                pending(build, db, job),
                unit="passages",
                min_weight=job.min_shard,
                total=tables.count_rows(build.table("passages")),
                target=job.target,
                first=len(planned),
            )
    return planned or [shards.DISABLED]


def run(build: Build, step: str, number: int, jobs: list[Job]) -> None:
    if not jobs:
        return
    shard = shards.shard(build, step, number)
    (job,) = (job for job in jobs if job.target == shard.target)
    with build.timed(job.stage, number) as stage, ExitStack() as stack:
        count, rows = shards.unfinished(build, step, number, job.cache)
        stage.reused = shard.reused + shard.size - count
        if not count or budget.is_spent(build):
            return
        model = job.load(stack)
        stage.model_loaded()
        budget.start(build)
        writer = stack.enter_context(job.cache.open_writer())
        with progress.bar(f"{step} shard {number}", count, "passages") as bar:
            if not bar.n:
                bar.reset()  # Loading the model says nothing about the time left.
            for batch in _while_there_is_time(build, rows):
                for row, output in zip(batch, model(batch), strict=True):
                    writer.add({"key": row["key"], **output})
                    bar.update()
                stage.computed += len(batch)


def _while_there_is_time(build: Build, rows: Iterator[Row]) -> Iterator[list[Row]]:
    """One batch at least. Under a budget, batches are kept short enough to stop in time."""
    size = _BATCH if build.recipe.budget.minutes is None else _FIRST_BATCH
    while batch := list(islice(rows, size)):
        began = time.monotonic()
        yield batch
        if budget.is_spent(build):
            return
        if time.monotonic() - began < _BATCH_SECONDS:
            size = min(_BATCH, 2 * size)
