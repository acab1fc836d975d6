"""A document's text, put together block by block."""

import re
from collections.abc import Iterable

from passagework.parsing import limits
from passagework.parsing.failures import FileError, too_large
from passagework.parsing.records import Block, Kind, Scan

_BAR = re.compile(r"(?<!\S)\|(?!\S)")
_LIKE_A_BAR = re.compile(r"(?<!\S)\\*\|(?!\S)")
_ESCAPE = re.compile(r"(?<!\S)\\(?=\\*\|(?!\S))")
# Where a line may break, and which way it runs. Left in, they hide a word from a search.
_HINTS = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")


class Layout:
    """Each block takes the page, slide, sheet and line that are set when it is added."""

    def __init__(self) -> None:
        self._parts: list[str] = []
        self._length = 0
        self._blocks: list[Block] = []
        self._scans: list[Scan] = []
        self.page: int | None = None
        self.slide: int | None = None
        self.sheet: str | None = None
        self.line: int | None = None

    def add(self, text: str, gap: str = "\n\n", anchor: str | None = None) -> None:
        """A paragraph. A gap of a space, or of nothing, continues a sentence across a page."""
        self._add("paragraph", visible(text).strip(), gap, anchor=anchor)

    def add_plain(self, text: str) -> None:
        """Text that has no markup, with every character between its first and last word kept."""
        end = 0
        for block in paragraphs(text):
            gap = text[end : block.start] if end else "\n\n"
            self._add("paragraph", text[block.start : block.end], gap)
            end = block.end

    def add_heading(self, text: str, level: int, anchor: str | None = None) -> None:
        self._add("heading", " ".join(visible(text).split()), level=level, anchor=anchor)

    def add_list(self, items: Iterable[str], anchor: str | None = None) -> None:
        """An item to a line, each with whatever marker and indentation it is given."""
        lines = filter(None, (visible(item).rstrip() for item in items))
        self._add("list", "\n".join(lines).strip(), anchor=anchor)

    def add_code(self, text: str, anchor: str | None = None) -> None:
        """Keeps every line and its indentation, less the blank lines at either end."""
        text = text.rstrip()
        indent = len(text) - len(text.lstrip())
        self._add("code", text[text.rfind("\n", 0, indent) + 1 :], anchor=anchor)

    def add_table(
        self, rows: Iterable[Iterable[str]], header_rows: int = 1, anchor: str | None = None
    ) -> None:
        """A row to a line, which `cells` splits again. Only the blank margins are left out."""
        kept: list[list[str]] = []
        headers = size = right = 0
        left = limits.RECORD_SIZE
        for number, row in enumerate(rows):
            texts = [" ".join(visible(cell).split()) for cell in row]
            if filled := [column for column, cell in enumerate(texts) if cell]:
                left, right = min(left, filled[0]), max(right, filled[-1] + 1)
                kept.append([_escaped(cell) for cell in texts[:right]])
                headers += number < header_rows
                size += sum(map(len, texts)) + 3 * right
                self._check(size)
        lines = (" | ".join(row[left:] + [""] * (right - len(row))).strip() for row in kept)
        self._check(3 * (right - left) * len(kept))
        self._add("table", "\n".join(lines), header_rows=headers, anchor=anchor)

    def add_scan(self, image: bytes) -> None:
        self._scans.append(Scan(self.page or 1, self._length, image))

    def _add(
        self,
        kind: Kind,
        text: str,
        gap: str = "\n\n",
        level: int = 0,
        header_rows: int = 0,
        anchor: str | None = None,
    ) -> None:
        if not text:
            return
        gap = gap if self._parts else ""
        start = self._length + len(gap)
        self._check(len(gap) + len(text))
        self._parts += (gap, text)
        self._length = start + len(text)
        place = (self.page, self.slide, self.sheet, self.line, anchor)
        self._blocks.append(Block(kind, start, self._length, level, header_rows, *place))

    def _check(self, more: int) -> None:
        if self._length + more > limits.RECORD_SIZE:
            raise FileError(too_large("its text", limits.RECORD_SIZE))

    @property
    def text(self) -> str:
        return "".join(self._parts)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return tuple(self._blocks)

    @property
    def first_heading(self) -> str:
        """The first of the top level, which stands in for a missing title."""
        top = (at for at, block in enumerate(self._blocks) if block.level == 1)
        return next((self._parts[2 * at + 1] for at in top), "")

    @property
    def scans(self) -> tuple[Scan, ...]:
        return tuple(self._scans)


def visible(text: str) -> str:
    return text if text.isascii() else _HINTS.sub("", text)


def cells(line: str) -> list[str]:
    """The cells of one line of a table. A lone bar inside a cell is written `\\|`."""
    return [_ESCAPE.sub("", cell.strip()) for cell in _BAR.split(line)]


def _escaped(cell: str) -> str:
    return _LIKE_A_BAR.sub(r"\\\g<0>", cell) if "|" in cell else cell


def paragraphs(text: str, numbered: bool = False) -> tuple[Block, ...]:
    """The blocks of a text that has no markup. `numbered` says that its lines are a file's."""
    blocks = []
    start = counted = 0
    line = 1
    for end in (*(gap.end() for gap in _BLANK_LINE.finditer(text)), len(text)):
        if part := text[start:end].lstrip():
            start = end - len(part)
            line, counted = line + text.count("\n", counted, start), start
            stop = start + len(part.rstrip())
            blocks.append(Block("paragraph", start, stop, line=line if numbered else None))
        start = end
    return tuple(blocks)


def marker(number: int, style: str) -> str:
    """An item's number in one of the styles 1, a, A, i and I."""
    if style in ("a", "A") and 0 < number <= 26:
        return chr(ord(style) + number - 1)
    if style in ("i", "I") and 0 < number < 40:
        units = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")[number % 10]
        roman = "x" * (number // 10) + units
        return roman.upper() if style == "I" else roman
    return str(number)
