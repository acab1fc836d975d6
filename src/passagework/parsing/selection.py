"""Which of the files under a folder belong to a source."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase, translate
from typing import NamedTuple

HIDDEN = "hidden: skipped because its name starts with a dot; to read it, make it a source"
_GENERATED = "generated: installed packages or compiled files; to read it, make it a source"
_GENERATED_FOLDERS = ("node_modules", "site-packages", "__pycache__")


class SourceFile(NamedTuple):
    name: str
    """Its path from the source's folder or the glob's fixed prefix; a lone file's base name."""
    location: str
    size: int
    stamp: str
    """Changes when the file does: its time in nanoseconds, or `tag:` and its ETag."""
    modified: float | None
    named: bool
    """The source names this very file."""

    def is_settled(self, now: float) -> bool:
        """Whether its next change is sure to change its stamp. Some clocks tick every 2 s."""
        return self.modified is None or self.stamp.startswith("tag:") or now - self.modified > 3


def printable(name: str) -> str:
    """A name as valid UTF-8, with its other bytes written as `\\xNN`."""
    if name.isascii():
        return name
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def split_glob(path: str) -> tuple[str, tuple[str, ...]]:
    """The fixed prefix, and the segments from the first one that has a wildcard."""
    parts = path.split("/")
    for index, part in enumerate(parts):
        if re.search(r"[*?]|\[.+\]", part):
            return "/".join(parts[:index]) + "/", tuple(filter(None, parts[index:]))
    return path, ()


class Selection:
    """Names are relative to the folder. A glob that matches a folder takes all that is in it."""

    def __init__(self, exclude: Sequence[str], glob: tuple[str, ...] = ()) -> None:
        self._glob = glob
        patterns = [pattern.removeprefix("./").rstrip("/") for pattern in exclude]
        patterns += [pattern.removeprefix("**/") for pattern in patterns]
        patterns += [pattern.removesuffix("/**") for pattern in patterns]
        self._exclude = re.compile("|".join(map(translate, patterns))) if patterns else None

    def takes(self, name: str, folder: bool) -> bool:
        """For an entry of a folder that was itself taken."""
        if self._excludes(name):
            return False
        return not self._glob or _matches(self._glob, name.split("/"), folder)

    def hides(self, base: str) -> bool:
        return base.startswith(".") and not any(
            part.startswith(".") and fnmatchcase(base, part) for part in self._glob
        )

    def spells(self, base: str) -> bool:
        """Whether the glob asks for it by name or suffix, and not only by a wildcard."""
        return any(part.strip("*.") and fnmatchcase(base, part) for part in self._glob)

    def passes_over(self, folder: str) -> str | None:
        """The reason, for a folder's base name that tools give to what they fill."""
        return _GENERATED if folder in _GENERATED_FOLDERS and not self.spells(folder) else None

    def excludes_path(self, name: str) -> bool:
        parts = name.split("/")
        return any(self._excludes("/".join(parts[: end + 1])) for end in range(len(parts)))

    def _excludes(self, name: str) -> bool:
        if self._exclude is None:
            return False
        return bool(self._exclude.match(name) or self._exclude.match(name.rpartition("/")[2]))


def _matches(glob: Sequence[str], parts: Sequence[str], folder: bool) -> bool:
    if not glob:
        return True
    if not parts:
        return folder
    if glob[0] == "**":
        return _matches(glob[1:], parts, folder) or _matches(glob, parts[1:], folder)
    return fnmatchcase(parts[0], glob[0]) and _matches(glob[1:], parts[1:], folder)
