"""Tables, found by how their cells line up, whether or not rules are drawn between them."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from passagework.parsing.pdf.grid import body_rows, find_columns, header_row
from passagework.parsing.pdf.page import FIGURE, MARKER, Piece, Row, Span, count_words

_YEAR = re.compile(r"(?:19|20)\d\d(?: ?\(\w\)|\*)?")
_NUMBERING = re.compile(rf"{MARKER.pattern}|\d+(?:\.\d+)+\.?|\*+|†")
_MOST_HEADER_LINES = 14
_MOST_LABELS = 6
_MOST_COLUMNS = 100


def split_tables(rows: list[Row], body: Span) -> Iterator[Piece | list[Row]]:
    """A region's tables, and the rows between them."""
    margins = {round(row.whole.right) for row in rows if _is_text(row)}
    rows = [replace(row, cells=[row.whole]) if _is_justified(row, margins) else row for row in rows]
    done = at = 0
    while at < len(rows):
        if not _is_divided(rows[at], body):
            at += 1
            continue
        start, end = _extent(rows, at, done, body)
        if table := _table(rows[start:end], body):
            if start > done:
                yield rows[done:start]
            yield table
            done = end
        at = end
    if done < len(rows):
        yield rows[done:]


def _is_divided(row: Row, body: Span) -> bool:
    cells = row.cells
    if len(cells) < 2 or (row.whole.mono and not body.mono):
        return False
    if len(cells) == 2 and _NUMBERING.fullmatch(cells[0].text):
        return bool(FIGURE.fullmatch(cells[1].text))
    return True


def _is_text(row: Row) -> bool:
    if len(row.cells) == 1:
        return " " in row.whole.text
    gaps = [(b.left - a.right) / row.whole.size for a, b in pairwise(row.spans)]
    return len(gaps) > 1 and max(gaps) - min(gaps) < 0.05 and not _has_figures(row)


def _is_justified(row: Row, margins: set[int]) -> bool:
    """Justified text has wide spaces too, but between all of its words, and all of one width."""
    if len(row.cells) < 2:
        return False
    gaps = [(b.left - a.right) / row.whole.size for a, b in pairwise(row.spans)]
    gaps = [gap for gap in gaps if gap > 0.2]
    values = sum(bool(FIGURE.fullmatch(cell.text)) for cell in row.cells)
    if not gaps or len(gaps) < count_words(row.whole.text) - 1 or 2 * values >= len(row.cells):
        return False
    is_flush = any(round(row.whole.right) + shift in margins for shift in (-1, 0, 1))
    return is_flush and max(gaps) < min(8, min(gaps) + 0.6)


def _has_figures(row: Row) -> bool:
    return any(FIGURE.fullmatch(c.text) and not _YEAR.fullmatch(c.text) for c in row.cells[1:])


def _extent(rows: list[Row], first: int, floor: int, body: Span) -> tuple[int, int]:
    """Takes in lines of one cell, as long as they keep to the table's columns."""
    last, end = rows[first], first + 1
    has_body = _has_figures(last)
    edge = last.whole.left
    for at in range(first + 1, len(rows)):
        row, line, above = rows[at], rows[at].whole, rows[at - 1].whole
        # Headers are often in smaller type than the rows below them.
        gap = (line.y - above.y) / max(line.size, 0.8 * body.size)
        if gap > 4.5 or line.size > max(1.25 * last.whole.size, 1.1 * body.size):
            break
        is_inset = line.left > edge + 6 * line.size
        is_divided = _is_divided(row, body)
        is_introduced = at > end and is_divided and above.text.endswith((":", "."))
        if (
            has_body
            and (gap > 2.2 or is_introduced)
            and not _has_figures(row)
            and (is_inset or is_divided)
        ):
            break  # The header of another table.
        label = row.cells[0]
        limit = _second_column(last) + line.size
        is_prose = label.left < limit - 2 * line.size and label.right > limit
        if is_prose and count_words(label.text) > (16 if is_divided or not has_body else 5):
            break
        if is_divided:
            last, end, edge = row, at + 1, min(edge, line.left)
            has_body = has_body or _has_figures(row)
        elif is_prose and not has_body and line.left < edge + line.size:
            break
        elif (
            at == end
            and gap < 1.45
            and (line.left > limit - 2 * line.size or line.text[0].islower())
        ):
            end += 1
        elif at - end >= _MOST_LABELS or (gap > 3 and has_body):
            break

    start, values = first, min(map(_second_column, rows[first:end]))
    inset = values - 0.4 * (values - edge)
    while start > max(floor, first - _MOST_HEADER_LINES):
        line, below = rows[start - 1].whole, rows[start].whole
        is_over_values = line.right > values and line.left > min(values - 3 * line.size, inset)
        is_near = below.y - line.y <= 2 * below.size and line.size < 1.15 * below.size
        if not (is_near and is_over_values) or count_words(line.text) > 12:
            break
        start -= 1
    return start, end


def _second_column(row: Row) -> float:
    """Where the values begin. A row of figures may have no label."""
    if len(row.cells) < 2:
        return math.inf
    is_figures = all(FIGURE.fullmatch(cell.text) for cell in row.cells[:2])
    return row.cells[not is_figures].left


def _table(rows: list[Row], body: Span) -> Piece | None:
    divided = [row for row in rows if _is_divided(row, body)]
    values = divided[0].cells[1:]
    if len(divided) < 2 and not (len(values) > 1 and all(FIGURE.fullmatch(c.text) for c in values)):
        return None
    most = max(len(row.cells) for row in rows)
    if most > _MOST_COLUMNS:
        return None
    heads = _header_lines(rows)
    columns = find_columns(rows[:heads], rows[heads:])
    width = len(columns.lefts)
    if width < 2 or width > 2 * most:
        return None
    cells = body_rows(rows[heads:], columns)
    if 2 * sum(sum(map(bool, columns.place(row))) < 2 for row in divided) >= len(divided):
        return None  # Its gaps do not line up.
    header = [header_row(rows[:heads], columns)] if heads else []
    lines = [row.whole for row in rows]
    return Piece(
        "table",
        lines,
        header + cells,
        len(header),
        edges=list(zip(columns.lefts, columns.rights, strict=True)),
    )


def _header_lines(rows: list[Row]) -> int:
    first = next((at for at, row in enumerate(rows) if _has_figures(row)), len(rows))
    edge = min(row.whole.left for row in rows)
    if first < len(rows) and first <= _MOST_HEADER_LINES:
        # A label with no figures of its own belongs to the rows below it.
        while first and len((row := rows[first - 1]).cells) == 1:
            if row.whole.left > edge + 4 * row.whole.size:
                break
            first -= 1
        labelled = [r.whole for r in rows[:first] if len(r.cells) > 1 and r.whole.left < edge + 1]
        # The lines of a header stand as close as those of a paragraph.
        is_stacked = all(
            b.whole.y - a.whole.y < 1.5 * b.whole.size for a, b in pairwise(rows[:first])
        )
        if (
            len(labelled) < 2
            or (len(labelled) == 2 and is_stacked)
            or all(line.bold for line in labelled)
        ):
            return first
    bold = next((at for at, row in enumerate(rows) if not row.whole.bold), 0)
    if 0 < bold <= _MOST_HEADER_LINES:
        return bold
    is_form = rows[0].cells[0].text.endswith(":")
    # Terms and their definitions have no header, and the first definition is too long for one.
    is_long = any(count_words(cell.text) > 8 for cell in rows[0].cells)
    return 0 if is_form or is_long or len(rows) < 2 or _has_figures(rows[0]) else 1
