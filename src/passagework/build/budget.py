"""The time that a run may spend on passages' model outputs."""

import time

from passagework.build.context import Build
from passagework.build.results import Result
from passagework.workspace.manifest import Tier


class Deadline(Result, frozen=True):
    at: float


def waits(build: Build, tier: int) -> bool:
    """Whether the models of this tier get no time at all, as a later step will run them."""
    return tier > build.plan.tier


def is_limited(build: Build) -> bool:
    return build.recipe.budget.minutes is not None or build.plan.tier < Tier.ALL


def start(build: Build) -> None:
    """The clock starts once the run's first model is loaded, and all its shards share it."""
    if (minutes := build.recipe.budget.minutes) and not build.results(Deadline):
        build.keep(Deadline(at=time.time() + 60 * minutes))


def is_spent(build: Build) -> bool:
    """A candidate's is also spent as soon as another run waits for the workspace."""
    if build.recipe.budget.minutes == 0 or build.lease.should_yield():
        return True
    return any(time.time() >= deadline.at for deadline in build.results(Deadline))
