"""Copying the DAG files into a folder, with the list of workspaces that they serve."""

import json
from collections.abc import Sequence
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from passagework.dags.passagework_wiring import registry
from passagework.errors import InputError
from passagework.workflows import graph
from passagework.workspace.files import write_text
from passagework.workspace.root import Workspace


def entry(workspace: Workspace, python: str) -> registry.Entry:
    section = workspace.recipe().airflow.model_dump(mode="json", exclude_defaults=True)
    return registry.Entry(str(workspace.root), python, section)


def add(folder: Path, entries: Sequence[registry.Entry]) -> list[str]:
    """Add to the workspaces that are listed there, or update them. Returns their names."""
    try:
        listed = {one.path: one for one in registry.listed(folder)}
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{folder / registry.FILE} is damaged. Fix or remove it.") from None
    listed |= {one.path: one for one in entries}
    write_text(folder / graph.FILE, graph.text())
    _copy(files("passagework") / "dags", folder)
    content = {"workspaces": [one._asdict() for one in listed.values()]}
    write_text(folder / registry.FILE, json.dumps(content, indent=2) + "\n")
    names = registry.names((one.path, one.airflow.get("name")) for one in listed.values())
    by_path = dict(zip(listed, names, strict=True))
    return [by_path[one.path] for one in entries]


def replace(folder: Path, entries: Sequence[registry.Entry]) -> list[str]:
    (folder / registry.FILE).unlink(missing_ok=True)
    return add(folder, entries)


def _copy(source: Traversable, folder: Path) -> None:
    # Folders go first, so that a running Airflow never sees a DAG file without its imports.
    for item in sorted(source.iterdir(), key=lambda item: item.is_file()):
        if item.is_dir() and item.name != "__pycache__":
            _copy(item, folder / item.name)
        elif item.name == "__init__.py" and source.name == "dags":
            continue  # The folder is the user's, and may have its own.
        elif item.name.endswith((".py", ".airflowignore")):
            write_text(folder / item.name, item.read_text("utf-8"))


def add_plugin(folder: Path) -> None:
    """Into an Airflow's plugins folder."""
    source = files("passagework.scheduler") / "pages_plugin.py"
    write_text(folder / "passagework_pages.py", source.read_text("utf-8"))
