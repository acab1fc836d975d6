"""The time that a run may spend on passages' model outputs."""

import time

from passagework.build.context import Build


def start(build: Build) -> None:
    """The clock starts once the run's first model is loaded, and all its shards share it."""
    if (minutes := build.recipe.budget.minutes) and not build.notes("budget"):
        build.note("budget", "ends", time.time() + 60 * minutes)


def is_spent(build: Build) -> bool:
    """A candidate's is also spent as soon as another run waits for the workspace."""
    if build.recipe.budget.minutes == 0 or build.lease.should_yield():
        return True
    return bool(time.time() >= build.notes("budget").get("ends", float("inf")))
