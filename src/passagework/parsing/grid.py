"""Tables whose cells span rows and columns, as plain rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from passagework.parsing.failures import FileError

SPANNED_CELLS = 2_000_000
_REPEATED_LENGTH = 200


class Cell(NamedTuple):
    text: str
    columns: int = 1
    rows: int = 1


def spread(rows: Sequence[Sequence[Cell]]) -> Iterator[list[str]]:
    """A cell's text stands in every place that it covers, so that each row can be read alone.

    One cell across a whole row is a label for the rows below, and is written once.
    """
    width = max((start + 1 for row in _placed(rows) for start, _, _ in row), default=0)
    for row in _placed(rows):
        texts: list[str] = []
        for start, cell, is_first in row:
            texts += [""] * (start - len(texts))
            again = shortened(cell.text)
            is_label = len(row) == 1 and start == 0 and cell.columns >= width
            texts.append(cell.text if is_first else again)
            texts += [again] * (0 if is_label else min(cell.columns, width - start) - 1)
        yield texts


def _placed(rows: Sequence[Sequence[Cell]]) -> Iterator[list[tuple[int, Cell, bool]]]:
    """Each row's cells with their first columns, and whether they start in that row."""
    above: list[tuple[int, Cell]] = []
    spanned = 0
    for row in rows:
        placed = []
        column = 0
        above.reverse()
        for cell in row:
            while above and above[-1][0] <= column:
                start, held = above.pop()
                placed.append((start, held, False))
                column = max(column, start + held.columns)
            # A cell that runs into one from above stops there.
            if above and column + cell.columns > above[-1][0]:
                cell = cell._replace(columns=above[-1][0] - column)
            placed.append((column, cell, True))
            column += cell.columns
        placed += [(start, held, False) for start, held in reversed(above)]
        if placed:
            spanned += placed[-1][0] + 1 - len(row)
        if spanned > SPANNED_CELLS:
            raise FileError(f"too large: a table's spans cover over {SPANNED_CELLS:,} cells")
        above = [(start, c._replace(rows=c.rows - 1)) for start, c, _ in placed if c.rows > 1]
        yield placed


def shortened(text: str) -> str:
    if len(text) <= _REPEATED_LENGTH:
        return text
    return text[:_REPEATED_LENGTH].rsplit(" ", 1)[0] + " …"
