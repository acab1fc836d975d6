"""Rows of text with separators, as spreadsheets and scripts write them."""

import csv
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from passagework.parsing import limits

SEPARATORS = "\t,;|"
# Titles, notes and empty rows may stand above a header, up to this many rows.
HEAD = 50


class Row(NamedTuple):
    line: int
    cells: list[str]
    problem: str | None = None


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Rows that are not empty. A stray quote costs its own line, never the lines after it."""
    csv.field_size_limit(max(limits.RECORD_SIZE, csv.field_size_limit()))
    source = iter(lines)
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while (line := again.popleft() if again else next(source, None)) is not None:
            taken.append(line)
            yield line

    def parse(text: Iterable[str], strict: bool) -> Iterator[list[str]]:
        return csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)

    reader = parse(feed(), strict=True)
    number = 1
    while True:
        try:
            row = Row(number, next(reader))
        except StopIteration:
            return
        except csv.Error:
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            reader = parse(feed(), strict=True)
            if separator == "\t":  # Most TSV has no quoting: its quotes are text.
                row = Row(number, taken[0].rstrip("\r\n").split("\t"))
            else:
                problem = "a quote is not closed" if taken[0].count('"') % 2 else None
                row = Row(number, next(parse(taken, strict=False)), problem)
        number += len(taken)
        taken.clear()
        if any(cell.strip() for cell in row.cells):
            yield row


def read_rows(
    lines: Iterable[str], is_header: Callable[[list[str]], bool], usual: str
) -> tuple[str, Iterator[Row]]:
    """The separator that gives a header, or else the most regular rows, and those rows."""
    lines = iter(lines)
    head = list(islice(lines, HEAD))

    def merit(separator: str) -> tuple[int, int, bool]:
        rows = [row.cells for row in split_rows(head, separator)]
        header = next((len(cells) for cells in rows if is_header(cells)), 0)
        widths = [len(cells) for cells in rows if len(cells) > 1]
        regular = 0 if header else max(map(widths.count, widths), default=0)
        # Prose has commas in it, so another separator must fit much better than the usual one.
        return header, regular * (2 if separator == usual else 1), separator == usual

    separator = max(SEPARATORS, key=merit)
    return separator, split_rows(chain(head, lines), separator)


def find_header(
    rows: Iterator[Row], is_header: Callable[[list[str]], bool]
) -> tuple[list[Row], Row | None, Iterator[Row]]:
    """The first rows, the header among them if there is one, and the rows of data."""
    head = list(islice(rows, HEAD))
    for index, row in enumerate(head):
        # One cell that reads like a column's name is a title, if a wider header follows.
        if is_header(row.cells) and not (
            len(filled(row.cells)) == 1
            and any(is_header(r.cells) and len(filled(r.cells)) > 1 for r in head[index + 1 :])
        ):
            return head, row, chain(head[index + 1 :], rows)
    return head, None, chain(head, rows)


def filled(cells: list[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]
