"""XLSX. Sheets with a text column give a document a row; the others together give one more."""

import re
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from itertools import count
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from passagework.parsing import office
from passagework.parsing.fields import as_id
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout
from passagework.parsing.records import Record
from passagework.parsing.separated import Row, filled
from passagework.parsing.tables import Table


def read(item: Item) -> Iterator[Record]:
    office.check_package(item)
    with closing(openpyxl.load_workbook(item.stream, read_only=True, data_only=True)) as book:
        sheets = ((sheet.title, Table(item, rows(sheet))) for sheet in book.worksheets)
        tables = {name: table for name, table in sheets if table.head}
        is_corpus = any(table.header for table in tables.values())
        if tables and not is_corpus and (item.named or item.options.text_field):
            max(tables.values(), key=lambda table: len(table.head)).refuse()
        layout = Layout()
        ordinals = count(1)
        for name, table in tables.items():
            if table.header:
                yield from table.records(ordinals)
            else:
                layout.sheet = name
                layout.add_heading(name, 1)
                layout.add_table(table.lines())
        if layout.text:
            yield item.document(layout, title=book.properties.title or "")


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
