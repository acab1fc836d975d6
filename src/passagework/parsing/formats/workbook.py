"""XLSX. Sheets with a text column give a document a row; the others together give one more."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import datetime
from itertools import count
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from passagework.parsing import office
from passagework.parsing.fidelity import measure
from passagework.parsing.fields import as_id
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout
from passagework.parsing.records import Record
from passagework.parsing.separated import Row, filled
from passagework.parsing.tables import Table

_PARTS = r"xl/(?:sharedStrings|worksheets/sheet|drawings/drawing|comments(?:/comment)?)\d*\.xml"


def read(item: Item) -> Iterator[Record]:
    office.check_package(item)
    with closing(openpyxl.load_workbook(item.stream, read_only=True, data_only=True)) as book:
        sheets = ((sheet.title, rows(sheet)) for sheet in book.worksheets)
        title = book.properties.title or ""
        yield from read_sheets(item, sheets, lambda: office.plain(item, _PARTS), title=title)


def read_sheets(
    item: Item,
    sheets: Iterable[tuple[str, Iterator[Row]]],
    plain: Callable[[], str] | None = None,
    **fields: Any,
) -> Iterator[Record]:
    """`plain` extracts the whole workbook, so it is asked only if that is one document."""
    found = ((name, Table(item, lines)) for name, lines in sheets)
    tables = [(name, table) for name, table in found if table.head]
    is_corpus = any(table.header for _, table in tables)
    if tables and not is_corpus and (item.named or item.options.text_field):
        max((table for _, table in tables), key=lambda table: len(table.head)).refuse()
    layout = Layout()
    ordinals = count(1)
    for name, table in tables:
        if table.header:
            yield from table.records(ordinals)
        else:
            _add_sheet(layout, name, table)
    if text := layout.text:
        fidelity = measure(plain(), text) if plain and not is_corpus else None
        yield item.document(layout, fidelity=fidelity, **fields)


def _add_sheet(layout: Layout, name: str, table: Table) -> None:
    """Lone cells above the first fuller row are titles and notes, and no header."""
    layout.sheet, layout.line = name, None
    layout.add_heading(name, 1)
    titles = next((at for at, row in enumerate(table.head) if len(filled(row.cells)) > 1), 0)
    lines = table.lines()
    for row, cells in zip(table.head[:titles], lines, strict=False):
        layout.line = row.line
        layout.add(" ".join(cells))
    layout.line = table.head[titles].line
    layout.add_table(lines)


def rows(sheet: Any) -> Iterator[Row]:
    # Some writers declare a smaller range than they fill.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(), 1):
        if filled(cells := [_shown(cell) for cell in row]):
            yield Row(number, cells)


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("T00:00:00")
    # An id such as 007 is often the number 7 with the format 000.
    if type(value) is int and re.fullmatch("0{2,}", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return as_id(value)
