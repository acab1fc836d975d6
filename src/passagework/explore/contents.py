"""One document's text, with where its sections, pages and lines lie in it."""

import json
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from passagework.parsing.records import Block, blocks_from_json
from passagework.ranking.searcher import Searcher

_HEADING_CHARS = 200
# A definition in source code lies under any heading, and a method under its class.
_DEFINITION = 100


class Span(NamedTuple):
    start: int
    end: int


@dataclass
class Section:
    number: int
    headings: tuple[str, ...]
    """From the outermost down to its own."""
    start: int
    end: int

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


class Contents:
    def __init__(self, searcher: Searcher, number: int) -> None:
        position = searcher.catalog.documents["position"][number].as_py()
        stored = searcher.catalog.texts.row(position, "text", "blocks", "sections")
        self.text: str = stored["text"]
        self.blocks = blocks_from_json(stored["blocks"] or "[]")
        # Documents that release 286a0ba read have these, and no blocks.
        self._marks = json.loads(stored["sections"] or "[]")

    @cached_property
    def sections(self) -> list[Section]:
        """Each runs to the next heading that is no deeper, so it includes those under it."""
        found: list[Section] = []
        above: list[tuple[int, Section]] = []
        for start, level, name in self._headings():
            if level > _DEFINITION and above and above[-1][1].headings[-1] == name:
                continue
            while above and above[-1][0] >= level:
                above.pop()[1].end = start
            if name is not None:
                path = (*(above[-1][1].headings if above else ()), name)
                found.append(Section(len(found) + 1, path, start, len(self.text)))
                above.append((level, found[-1]))
        return found

    def _headings(self) -> list[tuple[int, int, str | None]]:
        """Where each starts, its level and its name. One with no name only ends others."""
        if not self.blocks:
            pairs = pairwise([(0, None, None), *self._marks])
            return [(start, 1, name) for before, (start, _, name) in pairs if name != before[2]]
        found: list[tuple[int, int, str | None]] = []
        slide = None
        for block in self.blocks:
            if block.slide != slide:
                found.append((block.start, 0, None))
                slide = block.slide
            if block.kind == "heading":
                name = " ".join(self.text[block.start : block.end][:_HEADING_CHARS].split())
                found.append((block.start, block.level, name))
            else:
                depth = block.name.count(".") + 1 if block.name else 0
                found.append((block.start, _DEFINITION + depth, block.name))
        return found

    def section_at(self, offset: int) -> Section | None:
        """The innermost."""
        return next((s for s in reversed(self.sections) if s.start <= offset < s.end), None)

    @cached_property
    def pages(self) -> list[tuple[int, int]]:
        """Each offset at which a page or slide starts or goes on, and its number."""
        return [(start, page) for start, page, _ in self._marks if page]

    def page_at(self, offset: int) -> int | None:
        place = bisect_right(self.pages, offset, key=lambda mark: mark[0])
        return self.pages[max(place, 1) - 1][1] if self.pages else None

    def of_pages(self, first: int, last: int) -> Span:
        size = len(self.text)
        start = next((at for at, page in self.pages if page >= first), size)
        return Span(
            start, next((at for at, page in self.pages if at >= start and page > last), size)
        )

    def line_at(self, offset: int) -> int | None:
        """In the file. It is exact for code and plain text, which keep their lines."""
        place = bisect_right(self.blocks, offset, key=lambda block: block.start)
        block = self.blocks[max(place, 1) - 1] if self.blocks else None
        if not (block and block.line):
            return None
        return block.line + self.text.count("\n", block.start, min(offset, block.end))

    def of_lines(self, first: int, last: int, within: Span) -> Span:
        """Where lines are counted anew, as in each sheet, it takes the first run of them."""
        inside = [b for b in self.blocks if b.line and within.start <= b.start < within.end]
        chosen: list[Span] = []
        for block, following in pairwise([*inside, None]):
            if block and (span := self._lines_in(block, following, first, last)):
                chosen.append(span)
            if chosen and block and following and (following.line or 0) < (block.line or 0):
                break
        return Span(chosen[0].start, chosen[-1].end) if chosen else Span(0, 0)

    def _lines_in(
        self, block: Block, following: Block | None, first: int, last: int
    ) -> Span | None:
        line, lines = block.line or 0, self.text[block.start : block.end].split("\n")
        final = line + len(lines) - 1
        if len(lines) == 1 and block.kind == "paragraph" and following:
            final = max(final, (following.line or 0) - 2)  # Markup may have wrapped it.
        if last < line or first > final:
            return None
        skipped = lines[: min(max(first - line, 0), len(lines) - 1)]
        start = block.start + sum(map(len, skipped)) + len(skipped)
        return Span(start, block.start + len("\n".join(lines[: last - line + 1])))
