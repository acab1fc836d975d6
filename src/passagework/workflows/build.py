"""A whole build in one process."""

from passagework.build.context import Options
from passagework.build.results import Published
from passagework.build.stage import NothingToDo
from passagework.recipe import Recipe
from passagework.workflows import begin, runner
from passagework.workspace.root import Workspace


def build_workspace(workspace: Workspace, options: Options, recipe: Recipe | None = None) -> str:
    """Returns the outcome in a sentence. By default the recipe is the workspace's own."""
    try:
        with runner.leased(workspace, "build") as build:
            begin.begin(build, options, recipe=recipe)
            runner.make(build, Published)
            return build.result(Published).message
    except NothingToDo as reason:
        return str(reason)
