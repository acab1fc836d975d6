"""What git ignores in a checkout. Git itself is never run: it need not be installed."""

import fnmatch
import io
import os
import re
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

IGNORED = "ignored: by .gitignore; to read it, make it a source or set ingest.gitignore to false"
# No rule is written for such a name, so one that matches it matches everything.
_ANY_NAME = "0f3c9a7e"


class _Rules(NamedTuple):
    """One file of them."""

    start: int
    """How much of a path from the top is the folder that they stand in."""
    patterns: list[Any]
    bases: re.Pattern[bytes]
    """Matches every base name that a pattern may, and spares most files the patterns."""


class Checkout:
    """Takes names relative to a source's folder. The user's global rules do not apply."""

    def __init__(self, top: Path, folder: str = "", above: str = "") -> None:
        """`top` is `folder` of the source, or the source is `above` in it. Both end in a slash."""
        self._top, self._folder, self._above = top, folder, above
        self._control = _control_folder(top)
        self._in_force = lru_cache(1000)(self._find_rules)

    @classmethod
    def around(cls, root: Path) -> Self | None:
        """None if git ignores all of the source too: such a folder is data, and was asked for."""
        root = root.resolve()
        top = next((one for one in (root, *root.parents) if os.path.exists(one / ".git")), None)  # noqa: PTH110
        if top is None:
            return None
        checkout = cls(top, above="" if top == root else f"{root.relative_to(top).as_posix()}/")
        is_data = top != root and checkout._matches(os.fsencode(checkout._above + _ANY_NAME))
        return None if is_data else checkout

    def ignores(self, name: str, is_folder: bool) -> bool:
        """As in git, a tracked file is never ignored, and nor is a folder that holds one."""
        path = os.fsencode(self._above + name.removeprefix(self._folder))
        return self._matches(path, is_folder) and path not in self._tracked

    def _matches(self, path: bytes, is_folder: bool = False) -> bool:
        folder, _, base = path.rpartition(b"/")
        if (in_force := self._in_force(folder)) is None:
            return True
        for start, patterns, bases in in_force:
            if bases.match(base):
                for pattern in reversed(patterns):
                    if pattern.matches(path[start:], is_folder):
                        return pattern.is_exclude
        return False

    def _find_rules(self, folder: bytes) -> list[_Rules] | None:
        """The nearest first. None in an ignored folder, from which no rule can take a file back."""
        own = self._top / os.fsdecode(folder) / ".gitignore"
        if not folder:
            return _read(own, 0) + _read(self._control / "info" / "exclude", 0)
        if self._matches(folder, is_folder=True):
            return None
        return _read(own, len(folder) + 1) + (self._in_force(folder.rpartition(b"/")[0]) or [])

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


def _read(path: Path, start: int) -> list[_Rules]:
    try:
        data = path.read_bytes() if path.is_file() else b""
    except OSError:  # Git too goes on without rules that it cannot read.
        return []
    if not data:
        return []
    from dulwich.ignore import IgnoreFilter, read_ignore_patterns

    lines = read_ignore_patterns(io.BytesIO(data.removeprefix(b"\xef\xbb\xbf")))
    patterns = IgnoreFilter(lines).patterns
    written = (one.pattern.decode("latin-1").removeprefix("!").rstrip("/") for one in patterns)
    # fnmatch has no escapes, and reads brackets in another way than git.
    bases = {re.sub(r"\\?\[.*\]|\\.", "*", one).rpartition("/")[2] for one in written}
    either = "|".join(map(fnmatch.translate, bases))
    return [_Rules(start, patterns, re.compile(either.encode("latin-1")))]


def _control_folder(top: Path) -> Path:
    """In a worktree or a submodule, `.git` is a file that names it."""
    control = top / ".git"
    with suppress(OSError, ValueError):
        if control.is_file():
            return top / os.fsdecode(control.read_bytes()).removeprefix("gitdir:").strip()
    return control
