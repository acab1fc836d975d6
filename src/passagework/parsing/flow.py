"""anydoc's model of an RTF, Word 97 or OpenDocument file, as blocks.

Only `to_document` is called. It reads in this process, and has no way to use the network.
"""

from collections.abc import Iterable, Iterator
from string import ascii_lowercase
from typing import Any

import anydoc

from passagework.parsing import limits
from passagework.parsing.failures import FileError, too_large
from passagework.parsing.grid import Cell, spread
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout

_ROMAN = (
    (1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l"),
    (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i"),
)  # fmt: skip


def content(item: Item) -> bytes:
    """Pictures make such a file far larger than its text."""
    assert item.disk is not None
    if item.disk.stat().st_size > limits.DOCUMENT_FILE_SIZE:
        raise FileError(too_large("the file", limits.DOCUMENT_FILE_SIZE))
    return item.disk.read_bytes()


def parse(data: bytes, kind: Any) -> anydoc.Document:
    try:
        return anydoc.to_document(data, kind)
    except anydoc.EncryptedError:
        raise FileError("encrypted: save it again without a password", unreadable=True) from None
    except anydoc.ResourceLimitError as error:
        reason = f"too large: it is over its parser's limit {error.limit}; split it"
        raise FileError(reason, unreadable=True) from None


class Flow:
    def __init__(self) -> None:
        self.layout = Layout()
        self.links: list[str] = []

    def add_document(self, document: anydoc.Document) -> None:
        self.add(document.blocks)
        for note in document.notes:
            self.add(note.blocks)

    def add(self, blocks: Iterable[Any]) -> None:
        for block in blocks:
            match block.kind:
                case "heading":
                    self.layout.add_heading(self._words(block.content), block.level)
                case "paragraph":
                    self.layout.add(self._words(block.content))
                case "list":
                    self.layout.add_list(self._items(block.list, ""))
                case "table":
                    self._add_table(block.table)
                case "block_quote":
                    self.add(block.blocks)
                case "code_block" | "math":
                    self.layout.add_code(block.text)

    def text(self, blocks: Iterable[Any]) -> str:
        """For a place that holds no blocks of its own, such as a cell."""
        return "\n".join(filter(None, map(self._text, blocks)))

    def _text(self, block: Any) -> str:
        match block.kind:
            case "heading" | "paragraph":
                return self._words(block.content)
            case "list":
                return "\n".join(self._items(block.list, ""))
            case "table":
                cells = (slot.cell for row in block.table.grid for slot in row)
                return "\n".join(self.text(cell.blocks) for cell in cells if cell)
            case "block_quote":
                return self.text(block.blocks)
        return block.text or ""

    def _add_table(self, table: Any) -> None:
        rows = [[cell for slot in row if (cell := slot.cell)] for row in table.grid]
        if table.kind == "layout":
            self.add(block for row in rows for cell in row for block in cell.blocks)
            return
        cells = [[Cell(self.text(c.blocks), c.col_span, c.row_span) for c in row] for row in rows]
        self.layout.add_table(spread(cells), table.header_rows or 1)

    def _items(self, listed: Any, indent: str) -> Iterator[str]:
        for number, entry in enumerate(listed.items, listed.start):
            marker = entry.marker_label or _marker(listed.marker, number)
            for block in entry.blocks:
                if block.kind == "list":
                    yield from self._items(block.list, indent + "  ")
                elif text := " ".join(self._text(block).split()):
                    yield f"{indent}{marker} {text}"
                    marker = " "

    def _words(self, inlines: Iterable[Any]) -> str:
        parts = []
        for inline in inlines:
            match inline.kind:
                case "link":
                    parts.append(self._words(inline.content))
                    if inline.target.kind != "anchor":
                        self.links.append(inline.target.value)
                case "line_break":
                    parts.append("\n")
                case "checkbox":
                    parts.append("☒ " if inline.checked else "☐ ")
                case _:
                    parts.append(inline.text or "")
        return "".join(parts)


def _marker(family: str, number: int) -> str:
    if family == "bullet":
        return "-"
    written = str(number)
    if family.endswith("alpha") and 0 < number <= 26:
        written = ascii_lowercase[number - 1]
    elif family.endswith("roman") and 0 < number < 4000:
        written = ""
        for value, letters in _ROMAN:
            count, number = divmod(number, value)
            written += letters * count
    return f"{written.upper() if family.startswith('upper') else written}."
