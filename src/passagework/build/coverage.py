"""Which documents each model has reached."""

import numpy as np

from passagework.build import budget, pace
from passagework.build.context import Build
from passagework.build.job import Job, Jobs, all_jobs
from passagework.build.results import Covered, Documents, Passages
from passagework.indexes import catalog
from passagework.ranking.coverage import FILE
from passagework.workspace import tables
from passagework.workspace.files import save_array
from passagework.workspace.manifest import Coverage

_RECORDED = {"stage", "target", "passages", "covered"}


def measure(build: Build, job: Job) -> tuple[Coverage, np.ndarray]:
    """The job's counts, and whether it has all the passages of each document."""
    with job.database(build) as db:
        counts = db.execute(tables.sql_file("stages/coverage")).fetchnumpy()
    sums: tables.Row = {name: int(counts[name].sum()) for name in ("passages", "covered")}
    ahead: tables.Row = {
        "tier": job.place,
        "title": job.title,
        "rate": pace.expected_rate(job.model),
    }
    about = Coverage(stage=job.store.kind, target=job.target, signal=job.signal, **sums, **ahead)
    return about, np.asarray(counts["covered"] == counts["passages"]) & bool(about.covered)


def record(build: Build) -> None:
    found = [measure(build, job) for job in all_jobs(build.recipe, build.setup)]
    for about, documents in found:
        path = build.draft / catalog.FOLDER / FILE.format(about.signal)
        if about.signal and not documents.all():
            save_array(path, documents)
        else:
            path.unlink(missing_ok=True)  # An earlier attempt at this task may have had gaps.
    whole = (*filter(None, [build.result(Documents).scanned]), *(about for about, _ in found))
    missing = [about for about in whole if not about.is_whole]
    if any(budget.waits(build, about.tier) for about in missing):
        later = ", ".join(dict.fromkeys(about.title or about.stage for about in missing))
        early = "This is an early step of a first build, so it is not tuned or fully scored"
        build.warn(f"{early}. Still to come: {later}.", aloud=False)
    elif lacking := "; ".join(about.label for about in missing):
        build.warn(f"The budget ran out, and the next build goes on from here. {lacking}.")
    build.keep(Covered(coverage=whole))
    build.record("coverage", "all", (one.model_dump(include=_RECORDED) for one in whole))


def wanted(build: Build, job: Job) -> int:
    """The passages that the job does not skip."""
    return measure(build, job)[0].passages if job.skips else build.result(Passages).passages


def expected(build: Build, job: Job) -> int:
    """The passages that a model must have reached: all of them, unless its time is limited."""
    if not budget.is_limited(build):
        return wanted(build, job)
    return measure(build, job)[0].covered


def begun(build: Build, jobs: Jobs) -> list[Job]:
    """The jobs that have any output to index and check."""
    return [job for job in jobs(build.recipe, build.setup) if expected(build, job)]


def gaps(build: Build, job: Job) -> list[str]:
    """A digest of the passages that the job has not reached, if there are any."""
    if expected(build, job) == wanted(build, job):
        return []
    with job.database(build) as db:
        lacking = "SELECT text_hash FROM passages ANTI JOIN cached_keys ON key = text_hash"
        return [tables.fingerprint(db, lacking)]
