"""Every pass that a model makes over the passages, in the order in which they get the budget."""

from passagework.build.context import Build
from passagework.build.model_stage import Job
from passagework.tasks import embed, expand, refine

# Embedding is about ten times as fast as Doc2query, and usually gains more.
STEPS = ("embed", "expand", "refine")


def jobs(build: Build) -> list[Job]:
    return [*embed.jobs(build), *expand.jobs(build), *refine.jobs(build)]
