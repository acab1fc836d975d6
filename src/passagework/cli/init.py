"""`passagework init`."""

import glob
import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from passagework.cli.multilingual import suited_to_languages
from passagework.errors import InputError
from passagework.judgments.questions import has_questions
from passagework.progress import say
from passagework.workflows.begin import check_inputs
from passagework.workspace import recipe_file
from passagework.workspace.root import RECIPE, Workspace, workspace_path


def init(arguments: Namespace) -> None:
    print(f"Wrote {create(arguments)}. Next: passagework build {arguments.directory}")


def create(arguments: Namespace) -> Path:
    """Returns the path of the new recipe."""
    root = workspace_path(arguments.directory)
    if (root / RECIPE).exists():
        raise InputError(f"{root} is already a workspace. Edit its {RECIPE} to change it.")
    if root.exists() and not root.is_dir():
        raise InputError(f"{root} is a file. Name a folder for the workspace.")
    if not (arguments.source or arguments.feed):
        raise InputError("Name the documents with --source PATH, or --feed PATH.")
    feeds = [
        {"path": from_workspace(feed, root), "ingest": {"feed": True}} for feed in arguments.feed
    ]
    queries, qrels = _judgment_files(arguments.queries, arguments.qrels)
    settings = recipe_file.preset(arguments.preset) | {
        "sources": [*(from_workspace(source, root) for source in arguments.source), *feeds],
        "queries": queries and from_workspace(queries, root, local=True),
        "qrels": [from_workspace(path, root, local=True) for path in qrels],
    }
    recipe_file.apply(settings, arguments.set)
    for section in settings.values():
        if isinstance(section, dict) and "model" in section:
            section["model"] = _model_from_workspace(section["model"], root)
    recipe = recipe_file.validate(settings, "The recipe")
    if any(source.path == "." for source in recipe.sources):
        raise InputError("A workspace cannot be its own source. Name another folder for it.")
    with _tentatively(root):
        recipe, notes = suited_to_languages(recipe, root, arguments.preset, arguments.set)
        for note in notes:
            say(note)
        for warning in check_inputs(recipe, root):
            say(f"Warning: {warning}")
        Workspace.create(root, recipe)
    return root / RECIPE


@contextmanager
def _tentatively(root: Path) -> Iterator[None]:
    """A path such as ../raw leads nowhere until the folder exists. A failure leaves no folder."""
    new = [folder for folder in (root, *root.parents) if not folder.exists()]
    root.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):  # It has a recipe now.
            for folder in new:
                folder.rmdir()


def _judgment_files(queries: str | None, qrels: list[str]) -> tuple[str | None, list[str]]:
    """A file of questions that name their documents need be given only once."""
    given = [queries] if queries else qrels
    if not given or (queries and qrels):
        return queries, qrels
    paths = [Path(name).expanduser() for name in given]
    whole = all(path.is_file() and has_questions(path) for path in paths)
    return (given[0], given) if whole else (queries, qrels)


def from_workspace(name: str, root: Path, *, local: bool = False) -> str:
    """A path inside the workspace is kept relative, so that the folder can be moved."""
    path = Path(os.path.abspath(Path(name).expanduser()))  # noqa: PTH100 (links stay links)
    if not (local or path.exists() or (glob.has_magic(name) and "://" not in name)):
        return name  # A URL or a data set, or else a mistake that the check of sources names.
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


def _model_from_workspace(model: object, root: Path) -> object:
    if isinstance(model, list):
        return [_model_from_workspace(one, root) for one in model]
    return from_workspace(model, root) if isinstance(model, str) else model
