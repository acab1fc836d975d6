"""`passagework prepare` and `passagework doctor`."""

from argparse import Namespace
from pathlib import Path

from passagework.errors import InputError, PassageworkError
from passagework.mirror.sending import send
from passagework.recipe import Recipe
from passagework.terminal import one_line, table
from passagework.workflows import doctor as checks
from passagework.workflows.prepare import prepare as fetch
from passagework.workspace import recipe_file
from passagework.workspace.candidate import read_candidate
from passagework.workspace.root import Workspace


def prepare(arguments: Namespace) -> None:
    recipes, root = _wanted(arguments)
    if arguments.serving and not arguments.directory:
        raise InputError("--serving packs models into a workspace, so name one.")
    print(table(list(fetch(recipes, root, serving=arguments.serving))))
    if arguments.serving:
        send(workspace := Workspace(root), workspace.recipe().publish)


def doctor(arguments: Namespace) -> None:
    recipes, root = _wanted(arguments)
    found = list(checks.examine(recipes, root, in_workspace=bool(arguments.directory)))
    rows = []
    for one in found:
        rows.append(("FAIL" if one.fix else "ok", one.name, one_line(one.found)))
        rows += [("", "", f"Fix: {one.fix}")] * bool(one.fix)
    print(table(rows))
    if failed := sum(bool(one.fix) for one in found):
        raise PassageworkError(f"{failed} of {len(found)} checks failed.")


def _wanted(arguments: Namespace) -> tuple[list[Recipe], Path]:
    """A workspace's recipe and its candidate, or else a preset."""
    if arguments.directory and arguments.preset:
        raise InputError("Give a workspace or --preset, not both.")
    if arguments.directory:
        workspace = Workspace(arguments.directory)
        recipe, root, candidate = workspace.recipe(), workspace.root, read_candidate(workspace.root)
        recipes = [
            recipe,
            *([recipe_file.changed(recipe, candidate.settings)] if candidate else []),
        ]
    else:
        settings = recipe_file.preset(arguments.preset or "cpu") | {"sources": ["none"]}
        recipes, root = [recipe_file.validate(settings, "The preset")], Path.cwd()
    return [recipe_file.changed(one, arguments.set) for one in recipes], root
