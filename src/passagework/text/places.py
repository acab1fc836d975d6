"""Where in its file each passage of a document starts."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote

from passagework.parsing.records import Block


class Place(NamedTuple):
    line: int | None
    fragment: str | None
    """What PDF viewers, browsers or code hosts go by, to follow the document's URL."""


class Places:
    """Ask in the order of the text: it is walked only once."""

    def __init__(self, text: str, blocks: Sequence[Block]) -> None:
        self._text, self._ahead = text, list(reversed(blocks))
        self._block: Block | None = None
        self._anchor: str | None = None
        self._counted = self._lines = 0

    def at(self, start: int) -> Place:
        while self._ahead and (self._block is None or self._ahead[-1].start <= start):
            self._block = self._ahead.pop()
            self._anchor = self._block.anchor or self._anchor
            self._counted, self._lines = self._block.start, 0
        if (block := self._block) is None:
            return Place(None, None)
        line = block.line
        if line and block.kind == "code":  # Other blocks need not keep the lines of their file.
            self._lines += self._text.count("\n", self._counted, start)
            self._counted, line = max(start, self._counted), line + self._lines
        if block.page:
            return Place(line, f"#page={block.page}")
        if self._anchor:
            return Place(line, f"#{quote(self._anchor, safe='/:@!$&+,;=?%')}")
        return Place(line, f"#L{line}" if line and block.kind == "code" else None)
