"""A whole build in one process."""

from passagework.build import steps
from passagework.build.context import Options
from passagework.build.results import Published
from passagework.build.stage import NothingToDo
from passagework.progress import say
from passagework.recipe import Recipe
from passagework.workflows import begin, runner
from passagework.workspace.manifest import Tier
from passagework.workspace.root import Workspace


def build_workspace(workspace: Workspace, options: Options, recipe: Recipe | None = None) -> str:
    """Returns the last step's outcome in a sentence. By default the recipe is the workspace's own.

    Any other recipe is built in one step, since it is adopted only if all of it passes.
    """
    tier: int | None = Tier.ALL if recipe else None
    while True:
        with runner.leased(workspace, "build") as build:
            try:
                begin.begin(build, options, recipe=recipe, tier=tier)
                runner.make(build, Published)
                outcome = build.result(Published).message
            except NothingToDo as reason:
                outcome = str(reason)
            if (tier := steps.following(build)) is None:
                return outcome
        say(outcome)
        options = options.model_copy(update={"full": False})
