"""Recording which documents each model has reached."""

import numpy as np

from passagework.build.context import Build
from passagework.build.model_stage import Job
from passagework.indexes import catalog
from passagework.ranking.coverage import FILE
from passagework.workspace import tables
from passagework.workspace.files import save_array
from passagework.workspace.manifest import Coverage


def measure(build: Build, jobs: list[Job]) -> list[tuple[Coverage, np.ndarray]]:
    """For each job: its counts, and whether it has all the passages of each document."""
    found = []
    with build.database("passages") as db:
        for job in jobs:
            job.cache.view(db, "cached")
            counts = db.execute(tables.sql_file("stages/coverage")).fetchnumpy()
            sums = {name: int(counts[name].sum()) for name in ("passages", "covered")}
            about = Coverage(stage=job.stage, target=job.target, signal=job.signal, **sums)
            found.append((about, np.asarray(counts["covered"] == counts["passages"])))
    return found


def record(build: Build, jobs: list[Job]) -> None:
    found = measure(build, jobs)
    for about, documents in found:
        if about.signal and not about.is_whole:
            save_array(build.draft / catalog.FOLDER / FILE.format(about.signal), documents)
    if lacking := "; ".join(about.label for about, _ in found if not about.is_whole):
        build.warn(f"The budget ran out, and the next build goes on from here. {lacking}.")
    build.note("manifest", "coverage", [about.model_dump() for about, _ in found])
    build.record("coverage", "all", (about.model_dump(exclude={"signal"}) for about, _ in found))


def recorded(build: Build) -> list[Coverage]:
    return [Coverage(**one) for one in build.notes("manifest").get("coverage", ())]


def expected(build: Build, signal: str = "", stage: str = "") -> int:
    """The passages that a model must have reached: all of them, unless there is a budget."""
    for one in recorded(build) if build.recipe.budget.minutes is not None else ():
        if one.signal == signal and (signal or one.stage == stage):
            return one.covered
    return int(build.notes("manifest")["passages"])
