"""What git ignores in a checkout. Git itself is never run: it need not be installed."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Self

IGNORED = "ignored: by .gitignore; to read it, make it a source or set ingest.gitignore to false"
# No rule is written for such a name, so one that matches it matches everything.
_ANY_NAME = "0f3c9a7e"


class Checkout:
    """Takes names relative to a source's folder. The user's global rules do not apply."""

    def __init__(self, top: Path, folder: str = "", above: str = "") -> None:
        """`top` is `folder` of the source, or the source is `above` in it. Both end in a slash."""
        from dulwich.ignore import IgnoreFilter, IgnoreFilterManager

        self._folder, self._above = folder, above
        self._control = _control_folder(top)
        own = []
        with suppress(OSError):
            own.append(IgnoreFilter.from_path(self._control / "info" / "exclude"))
        self._rules = IgnoreFilterManager(str(top), own, ignorecase=False)

    @classmethod
    def around(cls, root: Path) -> Self | None:
        """None if git ignores all of the source too: such a folder is data, and was asked for."""
        root = root.resolve()
        top = next((one for one in (root, *root.parents) if os.path.exists(one / ".git")), None)  # noqa: PTH110
        if top is None:
            return None
        checkout = cls(top, above="" if top == root else f"{root.relative_to(top).as_posix()}/")
        is_data = top != root and checkout._matches(checkout._above + _ANY_NAME)
        return None if is_data else checkout

    def ignores(self, name: str, is_folder: bool) -> bool:
        """As in git, a tracked file is never ignored, and nor is a folder that holds one."""
        path = self._above + name.removeprefix(self._folder)
        return self._matches(path, is_folder) and os.fsencode(path) not in self._tracked

    def _matches(self, path: str, is_folder: bool = False) -> bool:
        try:
            if is_folder:
                return self._rules.may_prune_directory(f"{path}/")
            return bool(self._rules.is_ignored(path))
        except (OSError, UnicodeError):  # Git too goes on without rules that it cannot read.
            return False

    @cached_property
    def _tracked(self) -> set[bytes]:
        from dulwich.index import Index

        tracked: set[bytes] = set()
        # Without an index that can be read, the rules alone decide.
        with suppress(Exception):
            for path in Index(self._control / "index"):
                while path and path not in tracked:
                    tracked.add(path)
                    path = path.rpartition(b"/")[0]
        return tracked


def _control_folder(top: Path) -> Path:
    """In a worktree or a submodule, `.git` is a file that names it."""
    control = top / ".git"
    with suppress(OSError, ValueError):
        if control.is_file():
            return top / os.fsdecode(control.read_bytes()).removeprefix("gitdir:").strip()
    return control
