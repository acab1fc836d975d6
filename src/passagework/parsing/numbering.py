"""The numbers that Word works out for list items and headings. Its files do not store them."""

import re
from typing import Any, NamedTuple

from docx.oxml.ns import qn

from passagework.parsing.layout import marker

_STYLES = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}


class _Level(NamedTuple):
    start: int = 1
    style: str = "bullet"
    pattern: str = ""


class Numbering:
    def __init__(self, root: Any | None) -> None:
        shapes = {} if root is None else _by(root, "w:abstractNum", "w:abstractNumId")
        self._lists = {} if root is None else _by(root, "w:num", "w:numId")
        self._levels = {
            (shape, depth): _Level(
                number(level, "w:start", 0),
                value(level, "w:numFmt") or "decimal",
                (value(level, "w:lvlText") or "")[:100],
            )
            for shape, definition in shapes.items()
            for depth, level in _by(definition, "w:lvl", "w:ilvl").items()
        }
        self._counts: dict[str | None, dict[int, int]] = {}
        self._begun: set[str] = set()

    def next(self, name: str, depth: int) -> str:
        """Counts one more item of a list, and returns its label."""
        if (entry := self._lists.get(name)) is None:
            return "-"
        # Lists of one shape count on from each other, unless one says where it starts.
        shape = value(entry, "w:abstractNumId")
        counts = self._counts.setdefault(shape, {})
        if name not in self._begun:
            self._begun.add(name)
            for at, override in _by(entry, "w:lvlOverride", "w:ilvl").items():
                if value(override, "w:startOverride"):
                    counts[int(at)] = number(override, "w:startOverride", 1) - 1
        level = self._level(shape, depth)
        counts[depth] = counts.get(depth, level.start - 1) + 1
        for deeper in [at for at in counts if at > depth]:
            del counts[deeper]

        def shown(place: re.Match[str]) -> str:
            above = self._level(shape, at := int(place[1]) - 1)
            return marker(counts.setdefault(at, above.start), _STYLES.get(above.style, "1"))

        return "-" if level.style == "bullet" else re.sub(r"%(\d)", shown, level.pattern)

    def _level(self, shape: str | None, depth: int) -> _Level:
        return self._levels.get((shape or "", str(depth)), _Level())


def value(element: Any, path: str) -> str | None:
    found = None if element is None else element.find("/".join(map(qn, path.split("/"))))
    return None if found is None else found.get(qn("w:val"), "")


def number(element: Any, path: str, default: int) -> int:
    text = value(element, path)
    return int(text) if text and re.fullmatch("[0-9]{1,9}", text) else default


def _by(element: Any, tag: str, key: str) -> dict[str, Any]:
    return {child.get(qn(key)): child for child in element.iterfind(qn(tag))}
