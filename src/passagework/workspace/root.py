"""A workspace: one folder that holds a recipe and everything built from it."""

import os
from pathlib import Path
from typing import Self

from passagework.errors import InputError
from passagework.recipe import Recipe
from passagework.workspace.files import write_text
from passagework.workspace.pointer import Move, Pointer
from passagework.workspace.purges import Purges
from passagework.workspace.recipe_file import read_recipe, recipe_text
from passagework.workspace.snapshot import Snapshot
from passagework.workspace.tokens import Tokens

RECIPE = "recipe.yaml"
FOLLOWED = "followed"  # Marks a folder that `serve --follow` keeps.


def workspace_path(directory: str | os.PathLike[str]) -> Path:
    return Path(directory).expanduser().resolve()


class Workspace:
    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self.root = workspace_path(directory)
        if not (self.root / RECIPE).is_file():
            raise InputError(
                f"{directory} is not a workspace: it has no {RECIPE}. "
                "Create one with `passagework init DIR --source PATH`."
            )
        self.pointer = Pointer(self.root / "pointer")
        self.purges = Purges(self.root)
        self.tokens = Tokens(self.root)
        self.snapshots = self.root / "snapshots"
        self.cache = self.root / "cache"
        self.staging = self.root / "staging"
        self.training = self.root / "training"
        self.facts = self.root / "facts"
        self.lease = self.root / "lease"
        self.reports = self.root / "reports.duckdb"

    @classmethod
    def create(cls, directory: Path, recipe: Recipe) -> Self:
        write_text(directory / RECIPE, recipe_text(recipe))
        return cls(directory)

    def require_original(self) -> None:
        if (self.root / FOLLOWED).exists():
            raise InputError(f"{self.root} is a copy that a server keeps. Change its original.")

    def recipe(self) -> Recipe:
        self.require_original()
        return read_recipe(self.root / RECIPE)

    def snapshot_ids(self) -> list[str]:
        """The snapshots on disk, oldest first."""
        return sorted(path.name for path in self.snapshots.glob("[0-9]*"))

    def snapshot(self, snapshot_id: str, *, brief: bool = False) -> Snapshot:
        if snapshot_id not in (known := self.snapshot_ids()):
            listed = ", ".join(known[-8:]) or "none"
            raise InputError(f"There is no snapshot {snapshot_id}. Kept snapshots: {listed}.")
        return Snapshot(self.snapshots / snapshot_id, brief=brief)

    def current(self) -> Move:
        move = self.pointer.current()
        if move is None:
            raise InputError(f"Nothing is published yet. Run `passagework build {self.root}`.")
        return move
