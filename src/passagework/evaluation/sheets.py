"""Sheets in which people grade a pool, as XLSX or CSV."""

import csv
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import openpyxl
from openpyxl.styles import Alignment, Font
from openpyxl.worksheet.datavalidation import DataValidation

from passagework.errors import InputError, first_line
from passagework.evaluation.pooling import GRADES, Pair
from passagework.judgments.lines import read_lines
from passagework.parsing.fields import plain
from passagework.parsing.formats import workbook
from passagework.parsing.separated import Row, filled, find_header, read_rows
from passagework.workspace.files import replacing

SUFFIXES = (".xlsx", ".csv")
_WIDTHS = {"query_id": 10, "query": 36, "docid": 16, "title": 28, "passage": 100, "grade": 8}
_READ = ("query_id", "query", "docid", "grade")
_SCALE = "0: does not help. 1: answers a part. 2: answers among other things. 3: answers it."
_GRADE = re.compile(r"\+?0*(\d)(?:[.,]0{1,2}|\.0+)?(?:[eE]\+0+)?")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")
# A spreadsheet takes a CSV cell that starts with this for text. Reading drops one from any cell.
_GUARD = "'"


class Graded(NamedTuple):
    row: int
    pair: Pair
    grade: int | None


def write_sheet(path: Path, pairs: list[Pair]) -> None:
    with replacing(path) as temporary:
        (_write_xlsx if path.suffix.lower() == ".xlsx" else _write_csv)(temporary, pairs)


def _write_csv(path: Path, pairs: list[Pair]) -> None:
    def guarded(text: str) -> str:
        """Only what could pass for a formula, a number, a date or a truth value."""
        plain_text = text[:1].isalpha() and not re.fullmatch(
            r"(?i)true|false|\w+\W*\d.{0,12}", text
        )
        return text if plain_text or not text else _GUARD + text

    # Excel needs the byte-order mark to read UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([list(_WIDTHS), *([*map(guarded, pair), ""] for pair in pairs)])


def _write_xlsx(path: Path, pairs: list[Pair]) -> None:
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title, sheet.freeze_panes = "judgments", "A2"
    sheet.append(list(_WIDTHS))
    for cell, width in zip(sheet[1], _WIDTHS.values(), strict=True):
        cell.font = Font(bold=True)
        sheet.column_dimensions[cell.column_letter].width = width
    wrapped = Alignment(wrap_text=True, vertical="top")
    for row, pair in enumerate(pairs, 2):
        for column, text in enumerate(pair, 1):
            text = _GUARD * text.startswith(_GUARD) + text
            cell = sheet.cell(row, column, _NOT_IN_XML.sub(lambda m: f"_x{ord(m[0]):04X}_", text))
            # The type keeps `=1+1` from being a formula, and the prefix does so after an edit.
            cell.data_type, cell.quotePrefix, cell.alignment = "s", True, wrapped
    choices = f'"{",".join(map(str, GRADES))}"'
    grades = DataValidation("list", choices, allow_blank=True, prompt=_SCALE, showInputMessage=True)
    grades.add(f"F2:F{len(pairs) + 1}")
    sheet.add_data_validation(grades)
    book.save(path)


def read_sheet(path: Path) -> list[Graded]:
    """Every row, graded or not. People may sort rows, and move, add or drop other columns."""
    found = []
    for rows in _tables(path):
        _, header, rows = find_header(rows, _is_header)
        if header:
            found.append([_graded(path, header, row) for row in rows if not _is_header(row.cells)])
    if not found:
        raise InputError(f"{path} needs a row of headings with {', '.join(_READ)}.")
    return [one for table in found for one in table if one]


def consistent(path: Path, rows: list[Graded]) -> dict[Pair, int]:
    """The grades, if no two rows disagree about one or about a query's text."""
    queries: dict[str, Graded] = {}
    pairs: dict[tuple[str, str], Graded] = {}
    for one in (one for one in rows if one.grade is not None):
        query_id, query, docid, *_ = one.pair
        if (first := queries.setdefault(query_id, one)).pair.query.split() != query.split():
            raise _bad_row(path, one.row, f"query {query_id!r} has other text in row {first.row}")
        if (first := pairs.setdefault((query_id, docid), one)).grade != one.grade:
            raise _bad_row(path, one.row, f"row {first.row} gives this document another grade")
    return {one.pair: one.grade for one in pairs.values() if one.grade is not None}


def _bad_row(path: Path, row: int, problem: str) -> InputError:
    return InputError(f"{path}, row {row}: {problem}.")


def _is_header(cells: list[str]) -> bool:
    return set(map(plain, _READ)) <= set(map(plain, cells))


def _tables(path: Path) -> list[Iterator[Row]]:
    if path.suffix.lower() != ".xlsx":
        return [_as_shown(read_rows(read_lines(path), _is_header, ",")[1])]
    try:
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            return [iter(list(workbook.rows(sheet))) for sheet in book.worksheets]
    except Exception as error:  # A damaged package fails in zipfile, in XML or in openpyxl.
        reason = getattr(error, "strerror", None) or first_line(error)
        raise InputError(f"{path} cannot be read as XLSX: {reason}") from None


def _as_shown(rows: Iterator[Row]) -> Iterator[Row]:
    """Numbered as a spreadsheet does, where a line break within a cell starts no new row."""
    breaks = 0
    for row in rows:
        yield row._replace(line=row.line - breaks)
        breaks += sum(len(re.findall(r"\r\n?|\n", cell)) for cell in row.cells)


def _graded(path: Path, header: Row, row: Row) -> Graded | None:
    names = list(map(plain, header.cells))
    if twice := [name for name in _READ if names.count(plain(name)) > 1]:
        raise _bad_row(path, header.line, f"two columns are named {twice[0]}; keep one")
    if row.problem:
        raise _bad_row(path, row.line, row.problem)
    cells = dict(zip(names, row.cells, strict=False))
    *ids, written = (cells.get(plain(n), "").strip().removeprefix(_GUARD).strip() for n in _READ)
    if not written:
        if path.suffix.lower() != ".xlsx" and filled(row.cells[len(names) :]):
            raise _bad_row(path, row.line, "there are more cells than headings")
        return Graded(row.line, Pair(*ids), None) if all(ids) else None  # Or else a note.
    if not all(ids):
        raise _bad_row(path, row.line, f"there is a grade but no {_READ[ids.index('')]}")
    if not (match := _GRADE.fullmatch(written)) or int(match[1]) not in GRADES:
        raise _bad_row(path, row.line, f"the grade {written[:40]!r} must be 0, 1, 2, 3 or blank")
    return Graded(row.line, Pair(*ids), int(match[1]))
