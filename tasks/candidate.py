"""The stages of a candidate recipe's run, which fills the caches and publishes nothing."""

import shlex
import uuid

from passagework.build import coverage, job_stages, retention
from passagework.build.context import Build
from passagework.build.job import all_jobs
from passagework.build.results import Done, Encoded, Outcome, Passages, Result
from passagework.build.stage import Stage
from passagework.workspace.candidate import Candidate, read_candidate

CLAIMS = "candidate"


class Trying(Result, frozen=True):
    settings: tuple[str, ...]


class Recorded(Outcome, frozen=True):
    pass


def claim(build: Build) -> Done:
    """The outputs are claimed before they are made, so that a killed run keeps them."""
    for job in all_jobs(build.recipe, build.setup):
        job_stages.claim(build, CLAIMS, job)
    tag = uuid.uuid4().hex
    retention.keep_compared(build, tag, CLAIMS)
    retention.forget_compared(build.workspace, CLAIMS, but=tag)
    return Done()


def record(build: Build) -> Recorded:
    settings, now = build.result(Trying).settings, read_candidate(build.workspace.root)
    if not now or now.settings != settings:
        retention.forget_compared(build.workspace, CLAIMS)
        return Recorded(message="The candidate was dropped during this run.")
    jobs = all_jobs(build.recipe, build.setup)
    if any(job.waits_for for job in jobs):  # Its keys were not known before.
        claim(build)
    found = tuple(coverage.measure(build, job)[0] for job in jobs)
    (candidate := Candidate(settings=settings, coverage=found)).save(build.workspace.root)
    return Recorded(message=f"Candidate {shlex.join(settings)}: {candidate.progress}.")


CLAIM = Stage("claim", "Keep builds from removing the candidate's work.", (Passages,), Done, claim)
STAGES = CLAIM, Stage("record", "Note how much is covered.", (CLAIM, Encoded), Recorded, record)
