"""Rows of text with separators, as spreadsheets and scripts write them."""

import csv
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from passagework.parsing import limits
from passagework.parsing.failures import too_large
from passagework.parsing.quoting import Rest, rest_of_row

SEPARATORS = "\t,;|"
# Titles, notes and empty rows may stand above a header, up to this many rows.
HEAD = 50


class Row(NamedTuple):
    line: int
    cells: list[str]
    problem: str | None = None


class _TooLargeError(Exception):
    pass


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """Rows that are not empty. A stray quote costs its own line, never the lines after it.

    A row over the size limit has a problem and no cells.
    """
    csv.field_size_limit(max(limits.RECORD_SIZE, csv.field_size_limit()))
    source = iter(lines)
    again: Iterator[str] = iter(())
    taken: list[str] = []
    number = 1
    # A quote that is open before this line is known not to close, so no line is read thrice.
    doomed = size = 0

    def feed() -> Iterator[str]:
        nonlocal size
        while not (taken and number < doomed):
            if (line := next(again, None) or next(source, None)) is None:
                return
            size = size + len(line) if taken else len(line)
            taken.append(line)
            if size > limits.RECORD_SIZE:
                raise _TooLargeError
            yield line

    def parse(text: Iterable[str], strict: bool) -> Iterator[list[str]]:
        return csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)

    reader = parse(feed(), strict=True)
    while True:
        try:
            row = Row(number, next(reader))
        except StopIteration:
            return
        except (csv.Error, _TooLargeError):
            reader = parse(feed(), strict=True)
            rest = Rest(0, iter(()))
            if size > limits.RECORD_SIZE and number >= doomed:
                rest = rest_of_row(taken[-1], len(taken) > 1, chain(again, source), separator)
            if rest.lines and (len(taken) > 1 or rest.length):
                doomed = number + len(taken) + rest.length - 1
                again = chain(taken[1:], rest.lines)
                del taken[1:]
            if rest.lines is None or len(taken[0]) > limits.RECORD_SIZE:
                row = Row(number, [], too_large("it", limits.RECORD_SIZE))
                number += 0 if rest.lines else rest.length
            elif separator == "\t":  # Most TSV has no quoting: its quotes are text.
                row = Row(number, taken[0].rstrip("\r\n").split("\t"))
            else:
                problem = "a quote is not closed" if taken[0].count('"') % 2 else None
                row = Row(number, next(parse(taken, strict=False)), problem)
        number += len(taken)
        taken.clear()
        if row.problem or any(cell.strip() for cell in row.cells):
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
