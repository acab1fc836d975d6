"""A first build's steps: each is a run that lets one more tier of models work, and publishes."""

from passagework.build.context import Build
from passagework.build.results import Covered, Result
from passagework.recipe import Recipe
from passagework.workspace.manifest import Coverage, Manifest, Tier


class NextStep(Result, frozen=True):
    """Left by a run that another should follow at once."""

    tier: int


def first_tier(recipe: Recipe, parent: Manifest | None, *, is_new: bool) -> int:
    """A build starts with no model, or else with the first that the served snapshot lacks."""
    minutes = recipe.budget.minutes
    if not recipe.publish.early or minutes == 0 or (parent and minutes):
        return Tier.ALL
    if parent is None:
        # The gate would hold a step without models against what an unreadable snapshot scored.
        return Tier.WORDS if is_new else Tier.ALL
    return min((one.tier for one in parent.coverage if not one.is_whole), default=Tier.ALL)


def waiting(build: Build) -> list[Coverage]:
    """The gaps that this run leaves to later steps. Ask once the draft's coverage is known."""
    gaps = (one for one in build.result(Covered).coverage if not one.is_whole)
    return [one for one in gaps if one.tier > build.plan.tier]


def go_on(build: Build, gaps: list[Coverage]) -> None:
    """A budget has one clock, so all its models share a step."""
    tier = Tier.ALL if build.recipe.budget.minutes else min(one.tier for one in gaps)
    build.keep(NextStep(tier=tier))


def following(build: Build) -> int | None:
    return next((one.tier for one in build.results(NextStep)), None)
