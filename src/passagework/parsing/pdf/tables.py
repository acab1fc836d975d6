"""Tables, found by how their cells line up, whether or not rules are drawn between them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from passagework.parsing.pdf.page import FIGURE, MARKER, Piece, Row, Span, count_words

_YEAR = re.compile(r"(?:19|20)\d\d(?: ?\(\w\)|\*)?")
_NUMBERING = re.compile(rf"{MARKER.pattern}|\d+(?:\.\d+)+\.?|\*+|†")
_MOST_HEADER_LINES = 8


def split_tables(rows: list[Row], body: Span) -> Iterator[Piece | list[Row]]:
    """A region's tables, and the rows between them."""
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
    # Justified text has wide spaces too, but all of one width.
    gaps = [(b.left - a.right) / row.whole.size for a, b in pairwise(row.spans)]
    is_stretched = max(gaps) < 1.6 and len(row.spans) > 0.7 * count_words(row.whole.text)
    return not is_stretched or len(gaps) == 1 or _has_figures(row)


def _has_figures(row: Row) -> bool:
    return any(FIGURE.fullmatch(c.text) and not _YEAR.fullmatch(c.text) for c in row.cells[1:])


def _extent(rows: list[Row], first: int, floor: int, body: Span) -> tuple[int, int]:
    """Takes in lines of one cell, as long as they keep to the table's columns."""
    last, end = rows[first], first + 1
    has_body = _has_figures(last)
    edge = last.whole.left
    for at in range(first + 1, len(rows)):
        row, line = rows[at], rows[at].whole
        gap = (line.y - rows[at - 1].whole.y) / line.size
        if gap > 4.5 or line.size > 1.25 * last.whole.size:
            break
        is_inset = line.left > edge + 4 * line.size
        if has_body and gap > 2.2 and is_inset and not _has_figures(row):
            break  # The header of another table.
        if _is_divided(row, body):
            if has_body and gap > 2.2 and not _has_figures(row):
                break
            last, end, edge = row, at + 1, min(edge, line.left)
            has_body = has_body or _has_figures(row)
            continue
        second = next((c for c in last.cells if c.left > edge + line.size), last.cells[-1])
        if not is_inset and line.right > (second.right if has_body else second.left + line.size):
            if line.left > last.whole.left - 4 * line.size or count_words(line.text) > 16:
                break
        elif at == end and gap < 1.45 and _may_be_wrapped(line, is_inset):
            end += 1
        elif at - end >= 5 or (gap > 3 and has_body):
            break

    start = first
    edge = min(row.whole.left for row in rows[first:end])
    while start > max(floor, first - _MOST_HEADER_LINES):
        line, below = rows[start - 1].whole, rows[start].whole
        is_over_cells = line.left > edge + 0.3 * (rows[end - 1].whole.right - edge)
        if below.y - line.y > 2 * line.size or not is_over_cells or _has_figures(rows[first]):
            break
        start -= 1
    return start, end


def _may_be_wrapped(line: Span, is_inset: bool) -> bool:
    return is_inset or line.text[0].islower()


@dataclass(slots=True)
class _Columns:
    """Ranges of x that do not overlap, from left to right."""

    lefts: list[float] = field(default_factory=list)
    rights: list[float] = field(default_factory=list)

    def under(self, cell: Span) -> range:
        return range(bisect_right(self.rights, cell.left), bisect_left(self.lefts, cell.right))

    def add(self, cell: Span, widen: bool) -> None:
        under = self.under(cell)
        if not under:
            self.lefts.insert(under.stop, cell.left)
            self.rights.insert(under.stop, cell.right)
        elif len(under) == 1 and widen:
            self.lefts[under[0]] = min(self.lefts[under[0]], cell.left)
            self.rights[under[0]] = max(self.rights[under[0]], cell.right)

    def nearest(self, cell: Span) -> int:
        under = self.under(cell)
        near = range(max(0, under.start - 1), min(len(self.lefts), under.stop + 1))
        return max(
            near, key=lambda n: min(self.rights[n], cell.right) - max(self.lefts[n], cell.left)
        )

    def headed_by(self, cell: Span, free: range) -> range:
        """A header over several columns is centred on them, and may not reach the outer ones."""
        under, nearest = self.under(cell), self.nearest(cell)
        best = under if len(under) > 1 else range(nearest, nearest + 1)
        if len(under) == 1 or cell.left <= self.rights[0]:
            return range(best.start, best.start + 1)
        for start in range(under.start, max(free.start, under.start - 4) - 1, -1):
            for stop in range(max(under.stop, start + 2), min(free.stop, under.stop + 4) + 1):
                shift = self.lefts[start] + self.rights[stop - 1] - cell.left - cell.right
                if abs(shift) < 3 * cell.size and stop - start > len(best):
                    best = range(start, stop)
        return best


def _table(rows: list[Row], body: Span) -> Piece | None:
    divided = [row for row in rows if _is_divided(row, body)]
    if len(divided) < 2 and not (len(rows[-1].cells) > 2 and _has_figures(rows[-1])):
        return None
    heads = _header_lines(rows)
    columns = _Columns()
    for row in sorted(rows[heads:], key=lambda row: -len(row.cells)):
        for cell in row.cells if len(row.cells) > 1 or not columns.lefts else ():
            columns.add(cell, widen=True)
    for cell in rows[heads - 1].cells if heads else ():
        # A column may be empty but for its header, and a header may stand beside its figures.
        near = columns.nearest(cell)
        shares = sum(columns.nearest(other) == near for other in rows[heads - 1].cells) > 1
        if shares and not columns.under(cell):
            columns.add(cell, widen=False)
    width = len(columns.lefts)
    if width < 2 or width > 2 * max(len(row.cells) for row in rows):
        return None
    header = _header(rows[:heads], columns)
    cells = header + _body(rows[heads:], columns)
    return Piece("table", [row.whole for row in rows], cells, len(header))


def _header_lines(rows: list[Row]) -> int:
    first = next((at for at, row in enumerate(rows) if _has_figures(row)), len(rows))
    edge = min(row.whole.left for row in rows)
    if first < len(rows) and first <= _MOST_HEADER_LINES:
        # A label with no figures of its own belongs to the rows below it.
        while first and len((row := rows[first - 1]).cells) == 1:
            if row.whole.left > edge + 4 * row.whole.size:
                break
            first -= 1
        labelled = [r for r in rows[:first] if len(r.cells) > 1 and r.whole.left < edge + 1]
        if len(labelled) <= 2 or all(row.whole.bold for row in labelled):
            return first
    bold = next((at for at, row in enumerate(rows) if not row.whole.bold), 0)
    if 0 < bold <= _MOST_HEADER_LINES:
        return bold
    is_form = rows[0].cells[0].text.endswith(":")
    return 0 if is_form or len(rows) < 2 or _has_figures(rows[0]) else 1


def _header(rows: list[Row], columns: _Columns) -> list[list[str]]:
    """One row, in which each column has every header that stands over it."""
    parts: list[list[str]] = [[] for _ in columns.lefts]
    for row in rows:
        taken = 1
        for cell, following in zip(row.cells, [*row.cells[1:], None], strict=True):
            stop = columns.under(following).start if following else len(parts)
            headed = columns.headed_by(cell, range(taken, stop))
            for column in headed:
                parts[column].append(cell.text)
            taken = headed.stop
    return [["\n".join(part) for part in parts]] if rows else []


def _body(rows: list[Row], columns: _Columns) -> list[list[str]]:
    table: list[list[str]] = []
    gaps = [(b.whole.y - a.whole.y) / b.whole.size for a, b in pairwise(rows)]
    # Where cells are padded, the lines within one stand closer than the rows do.
    between = [gap for gap, row in zip(gaps, rows[1:], strict=True) if _is_full(row, columns)]
    padded = sorted(between)[len(between) * 3 // 4] if between else 0
    for at, row in enumerate(rows):
        texts = [""] * len(columns.lefts)
        for cell in row.cells:
            column = 0 if cell.left < columns.rights[0] else columns.nearest(cell)
            texts[column] = f"{texts[column]} {cell.text}".lstrip()
        if at and _wraps(table[-1], texts, gaps[at - 1], padded):
            table[-1] = [f"{a}\n{b}".strip() for a, b in zip(table[-1], texts, strict=True)]
        else:
            table.append(texts)
    return table


def _is_full(row: Row, columns: _Columns) -> bool:
    return len(row.cells) > 1 and row.whole.left < columns.rights[0]


def _wraps(above: list[str], texts: list[str], gap: float, padded: float) -> bool:
    """The line goes on with the cells of the row above it."""
    both = [(a, b) for a, b in zip(above, texts, strict=True) if a and b]
    if gap > 1.6 or any(FIGURE.fullmatch(b) or FIGURE.fullmatch(a) for a, b in both):
        return False
    if gap < 0.85 or (both and not texts[0] and not all(texts[1:])):
        return True
    is_label = not any(above[1:])
    if is_label and above[0].endswith(":"):
        return False
    if is_label and re.search(r"(?:[,&-]|\b(?:and|or|of|to|in|for|from|by|the|on))$", above[0]):
        return True
    if not is_label and any(FIGURE.fullmatch(text) for text in texts[1:]):
        return False
    runs_on = bool(both) and all(b[0].islower() for _, b in both)
    is_partial = is_label or not all(texts)
    if not texts[0] or (runs_on and is_partial and not above[0][:1].islower()):
        return bool(both) and (runs_on or gap < 0.85 * padded)
    return gap < 0.8 * padded and not (is_label and any(map(FIGURE.fullmatch, texts)))
