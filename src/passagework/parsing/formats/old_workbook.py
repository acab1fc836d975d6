"""Excel 97 to 2003, read as XLSX is."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import office_oxide
import xlrd

from passagework.parsing import flow
from passagework.parsing.failures import FileError
from passagework.parsing.fields import as_id
from passagework.parsing.formats import delimited, workbook
from passagework.parsing.items import Item
from passagework.parsing.records import Record
from passagework.parsing.separated import Row, filled

_FIGURE = re.compile(r"[\W\d]*\d")


def read(item: Item) -> Iterator[Record]:
    # Many programs export other formats under this suffix, since Excel opens them.
    head = item.stream.peek(512)[:512]
    if head.startswith(b"PK\x03\x04"):
        yield from workbook.read(item)
        return
    if b"\0" not in head or head.startswith(b"\xff\xfe"):
        if head.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
            raise FileError("unsupported: markup under the suffix .xls; save it as .xlsx")
        yield from delimited.read(item)
        return
    data = flow.content(item)
    try:
        book = xlrd.open_workbook(
            file_contents=data, logfile=io.StringIO(), formatting_info=True, ragged_rows=True
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            reason = "encrypted: save it again without a password"
            raise FileError(reason, unreadable=True) from None
        raise
    sheets = ((sheet.name, _rows(book, sheet)) for sheet in book.sheets())
    yield from workbook.read_sheets(item, sheets, lambda: _plain(data))


def _plain(data: bytes) -> str:
    """Only cells with words: the two libraries write numbers and dates in different ways."""
    with suppress(office_oxide.OfficeOxideError):
        text = office_oxide.Document.from_bytes(data, "xls").plain_text()
        return "\n".join(cell for cell in re.split("[\t\n]", text) if not _FIGURE.match(cell))
    return ""


def _rows(book: Any, sheet: Any) -> Iterator[Row]:
    for number, row in enumerate(sheet.get_rows(), 1):
        if filled(cells := [_shown(book, cell) for cell in row]):
            yield Row(number, cells)


def _shown(book: Any, cell: Any) -> str:
    match cell.ctype:
        case xlrd.XL_CELL_BOOLEAN:
            return str(bool(cell.value))
        case xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code.get(cell.value, "")
        case xlrd.XL_CELL_DATE:
            with suppress(ValueError, OverflowError):
                moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
                shown = moment.time() if 0 <= cell.value < 1 else moment
                return shown.isoformat().removesuffix("T00:00:00")
        case xlrd.XL_CELL_NUMBER if cell.value.is_integer():
            # An id such as 007 is often the number 7 with the format 000.
            style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
            if style and re.fullmatch("0{2,}", style.format_str or ""):
                return as_id(cell.value).zfill(len(style.format_str))
    return as_id(cell.value)
