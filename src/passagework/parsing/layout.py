"""A document's text, put together block by block, with its pages and headings."""

from collections.abc import Iterable

from passagework.parsing import limits
from passagework.parsing.failures import FileError, too_large
from passagework.parsing.records import Section


class Layout:
    def __init__(self) -> None:
        self._parts: list[str] = []
        self._length = 0
        self._sections: list[Section] = []
        self.page: int | None = None
        self.heading: str | None = None

    def add(self, block: str, gap: str = "\n\n") -> None:
        """Adds text under the current page and heading."""
        if not (block := block.strip()):
            return
        if self._parts:
            self._parts.append(gap)
            self._length += len(gap)
        last = self._sections[-1] if self._sections else Section(0)
        if (last.page, last.heading) != (self.page, self.heading):
            self._sections.append(Section(self._length, self.page, self.heading))
        self._parts.append(block)
        self._length += len(block)
        if self._length > limits.RECORD_SIZE:
            raise FileError(too_large("its text", limits.RECORD_SIZE))

    def add_heading(self, heading: str) -> None:
        if heading := " ".join(heading.split()):
            self.heading = heading
            self.add(heading)

    def add_table(self, rows: Iterable[Iterable[str]]) -> None:
        gap = "\n\n"
        for row in rows:
            if line := " | ".join(" ".join(cell.split()) for cell in row if cell.strip()):
                self.add(line, gap)
                gap = "\n"

    @property
    def text(self) -> str:
        return "".join(self._parts)

    @property
    def sections(self) -> tuple[Section, ...]:
        return tuple(self._sections)
