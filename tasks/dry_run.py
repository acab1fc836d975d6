"""Say what a build would redo, and estimate its time and disk.

New files are parsed and chunked, since nothing else gives their passages, and each model with
work to do is timed on a few of them. The build reuses all of that.
"""

import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from passagework import schemas
from passagework.build import model_stage
from passagework.build.context import Build, Options
from passagework.build.model_stage import Job
from passagework.indexes import lucene_writer
from passagework.indexes.lucene_index import TEXT
from passagework.reports import database
from passagework.tasks import begin, model_jobs, pipeline
from passagework.workspace import tables
from passagework.workspace.root import Workspace

_READING = pipeline.ORDER[: pipeline.ORDER.index("embed")]
_CHECKING = ("validate", "synthesize", "tune", "evaluate", "gate")
_WARM_UP, _SAMPLE = 4, 32
# Fewer passages than this say more of a stage's start than of its rate.
_TELLING = 1000
# For a workspace with no rates of its own, on two cores, from benchmarks/scale.py.
_PASSAGES_A_SECOND = {"lucene": 16_000, "faiss": 4000}
_LUCENE_BYTES_PER_CHARACTER = 1.26


class Estimate(NamedTuple):
    stage: str
    work: str
    seconds: float | None
    size: float
    """In bytes."""
    basis: str


def dry_run(workspace: Workspace, options: Options) -> list[Estimate] | str:
    """The stages that have work, or else why a build would do nothing."""
    build = Build(workspace, f"dry-run-{uuid.uuid4().hex[:12]}")
    build.lease.acquire(whole_build=True)
    try:
        with build.lease.kept():
            if held := begin.begin(build, options, dry=True):
                return held
            if any(pipeline.run_step(build, step) for step in _READING):
                return "Nothing changed, so a build would publish nothing."
            return list(_estimates(build))
    finally:
        pipeline.finish(build)


def _estimates(build: Build) -> Iterator[Estimate]:
    for stage, unit in (("ingest", "files"), ("chunk", "documents")):
        count = sum(size for _, size, *_ in build.notes(f"{stage} shards").values())
        yield Estimate(stage, f"{count:,} {unit}", 0, 0, "done now, and kept")
    passages = tables.count_rows(build.table("passages"))
    with build.database("passages") as db:
        changed = _changed(build, db)
        by_job = [(job, _pending(db, job)) for job in model_jobs.jobs(build)]
        yield from (_model(build, db, job, count) for job, count in by_job if count)
        characters = tables.scalar(db, "SELECT sum(strlen(title) + strlen(text)) FROM passages")

    expanded = max([count for job, count in by_job if job.stage == "expand"], default=0)
    same_terms = build.declare(TEXT, lucene_writer.VERSION, build.recipe.language)
    size = _LUCENE_BYTES_PER_CHARACTER * (characters or 0)
    size += _bytes(build.draft.glob("*.parquet"))
    yield _index(build, "lucene", max(changed, expanded) if same_terms else passages, size)
    if dense := [(job, count) for job, count in by_job if job.stage.startswith("embed")]:
        size = passages * sum(_entry_bytes(job) for job, _ in dense)
        yield _index(build, "faiss", sum(max(changed, count) for _, count in dense), size)

    last = "snapshot_id = (SELECT max(snapshot_id) FROM stage_totals WHERE stage = 'gate')"
    seconds = _from_history(build, "sum(seconds)", f"{last} AND stage IN {_CHECKING}")
    basis = "as in the last build" if seconds else "known after the first build"
    yield Estimate("validate to gate", "all", seconds, 0, basis)


def _changed(build: Build, db: tables.Database) -> int:
    previous = None if build.plan.options.full else build.parent_file("passages.parquet")
    tables.view_or_empty(db, "previous", previous, schemas.PASSAGES)
    new = "passages ANTI JOIN previous USING (passage_id, text_hash)"
    return int(tables.scalar(db, f"SELECT count(*) FROM {new}"))


def _pending(db: tables.Database, job: Job) -> int:
    job.cache.view(db, "cached")
    unseen = "passages ANTI JOIN cached_keys ON key = text_hash"
    return int(tables.scalar(db, f"SELECT count(DISTINCT text_hash) FROM {unseen}"))


def _model(build: Build, db: tables.Database, job: Job, count: int) -> Estimate:
    # The workers that ran earlier builds may be much faster than this machine.
    rate = _earlier_rate(build, job.stage) if job.cache.parts() else None
    basis = "rate of earlier builds" if rate else "timed on a sample"
    rate = rate or _sampled_rate(build, db, job)
    work = f"{count:,} passages" + (f", {job.target}" if job.target else "")
    return Estimate(job.stage, work, rate and count / rate, count * _entry_bytes(job), basis)


def _sampled_rate(build: Build, db: tables.Database, job: Job) -> float | None:
    pending = model_stage.pending(build, db, job)
    # Keys are hashes, so the first are a fair sample.
    rows = list(tables.rows(db, f"FROM ({pending}) ORDER BY key LIMIT {_WARM_UP + _SAMPLE}"))
    rate = None
    with ExitStack() as stack, job.cache.open_writer() as writer:
        model = job.load(stack)
        for batch in filter(None, (rows[:_WARM_UP], rows[_WARM_UP:])):
            began = time.perf_counter()
            for row, output in zip(batch, model(batch), strict=True):
                writer.add({"key": row["key"], **output})
            rate = len(batch) / (time.perf_counter() - began)
    return rate


def _index(build: Build, stage: str, count: int, size: float) -> Estimate:
    rate = _earlier_rate(build, stage)
    basis = "rate of earlier builds" if rate else "rate of the benchmark"
    seconds = count / (rate or _PASSAGES_A_SECOND[stage])
    return Estimate(stage, f"{count:,} passages", seconds, size, basis)


def _earlier_rate(build: Build, stage: str) -> float | None:
    rate = "arg_max(computed / seconds, snapshot_id)"
    return _from_history(build, rate, f"stage = '{stage}' AND computed >= {_TELLING}")


def _from_history(build: Build, value: str, condition: str) -> float | None:
    if not build.workspace.reports.exists():
        return None
    with database.connect(build.workspace.reports) as db:
        found = tables.scalar(db, f"SELECT {value} FROM stage_totals WHERE {condition}")
    return None if found is None else float(found)


def _entry_bytes(job: Job) -> float:
    parts = job.cache.parts()
    return _bytes(parts) / max(1, sum(map(tables.count_rows, parts)))


def _bytes(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths)
