"""The stages of a candidate recipe's run, which fills the caches and publishes nothing."""

import shlex
import uuid

from passagework.build import coverage, model_stage, retention
from passagework.build.context import Build
from passagework.build.job import all_jobs
from passagework.build.results import Encoded, Outcome, Passages, Result
from passagework.build.stage import Stage
from passagework.workspace.candidate import Candidate, read_candidate

CLAIMS = "candidate"


class Trying(Result, frozen=True):
    settings: tuple[str, ...]


class Claimed(Result, frozen=True):
    pass


class Recorded(Outcome, frozen=True):
    pass


def claim(build: Build) -> Claimed:
    """The outputs are claimed before they are made, so that a killed run keeps them."""
    for job in all_jobs(build.recipe, build.setup):
        model_stage.claim(build, CLAIMS, job)
    tag = uuid.uuid4().hex
    retention.keep_compared(build, tag, CLAIMS)
    retention.forget_compared(build.workspace, CLAIMS, but=tag)
    return Claimed()


def record(build: Build) -> Recorded:
    settings, now = build.result(Trying).settings, read_candidate(build.workspace.root)
    if not now or now.settings != settings:
        retention.forget_compared(build.workspace, CLAIMS)
        return Recorded(message="The candidate was dropped during this run.")
    found = tuple(coverage.measure(build, job)[0] for job in all_jobs(build.recipe, build.setup))
    (candidate := Candidate(settings=settings, coverage=found)).save(build.workspace.root)
    return Recorded(message=f"Candidate {shlex.join(settings)}: {candidate.progress}.")


STAGES = (
    Stage(
        "claim", "Keep builds from removing the candidate's outputs.", (Passages,), Claimed, claim
    ),
    Stage("record", "Note how much is covered.", (Claimed, Encoded), Recorded, record),
)
