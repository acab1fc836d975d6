"""Say what a build would redo, and estimate its time and disk.

New files are parsed and chunked, since nothing else gives their passages, and each model with
work to do is timed on a few of them. The build reuses all of that.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

from passagework.build import job_stages
from passagework.build.context import Build, Options
from passagework.build.job import Job, all_jobs
from passagework.build.results import Checked, Encoded, Indexed, Passages
from passagework.build.stage import Forecast, NothingToDo, Stage
from passagework.recipe import Recipe
from passagework.reports import database
from passagework.workflows import begin, runner
from passagework.workspace import tables
from passagework.workspace.parts import view_or_empty
from passagework.workspace.root import Workspace

_WARM_UP, _SAMPLE = 4, 32
# Fewer passages than this say more of a stage's start than of its rate.
_TELLING = 1000


class Estimate(NamedTuple):
    stage: str
    work: str
    seconds: float | None
    size: float
    """In bytes."""
    basis: str


class Preview(NamedTuple):
    passages: int
    changed: int
    """The passages that the current snapshot does not have."""
    published: int | None
    estimates: list[Estimate]
    """For the stages that have work."""


def dry_run(workspace: Workspace, options: Options, recipe: Recipe | None = None) -> Preview | str:
    """A text says why a build would do nothing. By default the recipe is the workspace's own."""
    with runner.leased(workspace, "dry-run") as build:
        try:
            begin.begin(build, options, dry=True, recipe=recipe)
        except NothingToDo as held:
            return str(held)
        reading = runner.stages_for(Passages, lambda _: False)
        try:
            runner.make(build, Passages, models=False)
        except NothingToDo:
            return "Nothing changed, so a build would publish nothing."
        changed, parent = _changed(build), build.plan.parent
        read = (_read(build, one) for one in reading if runner.planned(build, one))
        return Preview(
            build.result(Passages).passages,
            changed,
            parent.passages if parent else None,
            [*read, *_estimates(build, changed)],
        )


def _read(build: Build, stage: Stage) -> Estimate:
    shards = runner.planned(build, stage)
    count = sum(shard.size for shard in shards)
    work = f"{count:,} {shards[0].unit}"
    if not (stage.runs_model and count):
        return Estimate(stage.name, work, 0, 0, "done now, and kept")
    rate = _from_history(
        build, "sum(computed) / sum(seconds)", f"stage = '{stage.name}' AND computed > 0"
    )
    basis = "rate of earlier builds" if rate else "known after its first build"
    return Estimate(
        stage.name, work, rate and count / rate, 0, f"{basis}; its text is not counted below"
    )


def _estimates(build: Build, changed: int) -> Iterator[Estimate]:
    by_job = [(job, _pending(build, job)) for job in all_jobs(build.recipe, build.setup)]
    yield from (_model(build, job, count) for job, count in by_job if count)
    waiting = {job.signal: count for job, count in by_job}
    for stage in runner.makers(Indexed):
        if stage.forecast and stage.is_on(build):
            yield _index(build, stage.name, stage.forecast(build, changed, waiting))

    checking = runner.stages_for(Checked, lambda stage: stage.meets(Encoded, Indexed))
    last = "snapshot_id = (SELECT max(snapshot_id) FROM stage_totals WHERE stage = 'gate')"
    seconds = _from_history(
        build, "sum(seconds)", f"{last} AND stage IN {tuple(one.name for one in checking)}"
    )
    basis = "as in the last build" if seconds else "known after the first build"
    yield Estimate("validate to gate", "all", seconds, 0, basis)


def _changed(build: Build) -> int:
    previous = None if build.plan.options.full else build.parent_table("passages")
    with build.database("passages") as db:
        view_or_empty(db, "previous", previous, "passages")
        new = "passages ANTI JOIN previous USING (passage_id, text_hash)"
        return int(tables.scalar(db, f"SELECT count(*) FROM {new}"))


def _pending(build: Build, job: Job) -> int:
    with job.database(build) as db:
        unseen = "passages ANTI JOIN cached_keys ON key = text_hash"
        count = int(tables.scalar(db, f"SELECT count(DISTINCT text_hash) FROM {unseen}"))
    return max(count, _pending(build, job.waits_for)) if job.waits_for else count


def _model(build: Build, job: Job, count: int) -> Estimate:
    # The workers that ran earlier builds may be much faster than this machine.
    rate = _earlier_rate(build, job.store.kind) if _was_built(build, job) else None
    basis = "rate of earlier builds" if rate else "timed on a sample"
    rate = rate or _sampled_rate(build, job)
    work = f"{count:,} passages" + (f", {job.target}" if job.target else "")
    size = count * job.cache(build).entry_bytes()
    return Estimate(job.store.kind, work, rate and count / rate, size, basis)


def _was_built(build: Build, job: Job) -> bool:
    """Otherwise the rate of its stage in the reports is another model's."""
    used = f"uses/{job.cache(build).folder.name}."
    return bool(build.plan.parent and any(f.startswith(used) for f in build.plan.parent.files))


def _sampled_rate(build: Build, job: Job) -> float | None:
    with job.database(build) as db:
        pending = job_stages.pending(build, db, job)
        # Keys are hashes, so the first are a fair sample.
        rows = list(tables.rows(db, f"FROM ({pending}) ORDER BY key LIMIT {_WARM_UP + _SAMPLE}"))
    rate = None
    with ExitStack() as stack, job.cache(build).open_writer() as writer:
        model = job.load(build.runtime, stack)
        for batch in filter(None, (rows[:_WARM_UP], rows[_WARM_UP:])):
            began = time.perf_counter()
            for row, output in zip(batch, model(batch), strict=True):
                writer.add({"key": row["key"], **output})
            rate = len(batch) / (time.perf_counter() - began)
    return rate


def _index(build: Build, stage: str, forecast: Forecast) -> Estimate:
    rate = _earlier_rate(build, stage)
    basis = "rate of earlier builds" if rate else "rate of the benchmark"
    seconds = forecast.passages / (rate or forecast.rate)
    return Estimate(stage, f"{forecast.passages:,} passages", seconds, forecast.size, basis)


def _earlier_rate(build: Build, stage: str) -> float | None:
    rate = "arg_max(computed / seconds, snapshot_id)"
    return _from_history(build, rate, f"stage = '{stage}' AND computed >= {_TELLING}")


def _from_history(build: Build, value: str, condition: str) -> float | None:
    if not build.workspace.reports.exists():
        return None
    with database.connect(build.workspace.reports) as db:
        found = tables.scalar(db, f"SELECT {value} FROM stage_totals WHERE {condition}")
    return None if found is None else float(found)
