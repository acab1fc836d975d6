"""The rows of one table, put into its columns under one row of headers."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from passagework.parsing.pdf.page import FIGURE, Row, Span, count_words

_HAS_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_OPEN_END = re.compile(r"(?:[,&-]|\b(?:and|or|of|to|in|for|from|by|the|on)|\([^)]*)$")
_WIDEST_SPAN = 4
# Lines closer than this overlap, as one does that is centred beside two.
_OVERLAP = 0.85


@dataclass(slots=True)
class Columns:
    """Ranges of x that do not overlap, from left to right."""

    lefts: list[float] = field(default_factory=list)
    rights: list[float] = field(default_factory=list)

    def under(self, cell: Span) -> range:
        return range(bisect_right(self.rights, cell.left), bisect_left(self.lefts, cell.right))

    def add(self, cell: Span) -> None:
        under = self.under(cell)
        if not under:
            self.lefts.insert(under.stop, cell.left)
            self.rights.insert(under.stop, cell.right)
        elif len(under) == 1:
            self.lefts[under[0]] = min(self.lefts[under[0]], cell.left)
            self.rights[under[0]] = max(self.rights[under[0]], cell.right)

    def nearest(self, cell: Span) -> int:
        def overlap(n: int) -> float:
            return min(self.rights[n], cell.right) - max(self.lefts[n], cell.left)

        under = self.under(cell)
        return max(
            range(max(0, under.start - 1), min(len(self.lefts), under.stop + 1)), key=overlap
        )

    def place(self, row: Row) -> list[str]:
        texts = [""] * len(self.lefts)
        for cell in row.cells:
            column = 0 if cell.left < self.rights[0] else self.nearest(cell)
            text = cell.text.replace(" ", "") if FIGURE.fullmatch(cell.text) else cell.text
            texts[column] = f"{texts[column]} {text}".lstrip()
        return texts

    def spanned(self, cell: Span, free: range) -> range:
        """A header over several columns is centred on them, and may not reach the outer ones."""
        under, nearest = self.under(cell), self.nearest(cell)
        best = under or range(nearest, nearest + 1)
        for start in range(under.start, max(free.start, under.start - _WIDEST_SPAN) - 1, -1):
            for stop in range(
                max(under.stop, start + 2), min(free.stop, under.stop + _WIDEST_SPAN) + 1
            ):
                shift = self.lefts[start] + self.rights[stop - 1] - cell.left - cell.right
                slack = max(3 * cell.size, 0.2 * (self.rights[stop - 1] - self.lefts[start]))
                if abs(shift) < slack and stop - start > len(best):
                    best = range(start, stop)
        return best


def find_columns(head: list[Row], body: list[Row]) -> Columns:
    """The fullest rows go first, so that a cell that spans columns does not join them."""
    columns = Columns()
    rows = sorted(body, key=lambda row: -len(row.cells))
    if head and len(head[-1].cells) >= len(rows[0].cells):
        # Headers that each stand over a column show the columns that few rows fill.
        for cell in rows[0].cells:
            columns.add(cell)
        if all(
            any(columns.under(h) == columns.under(c) for h in head[-1].cells) for c in rows[0].cells
        ):
            for cell in head[-1].cells:
                columns.add(cell)
    for row in rows:
        for cell in row.cells if len(row.cells) > 1 or not columns.lefts else ():
            # A short cell that is centred over two columns is not a column between them.
            is_between = 0 < columns.under(cell).stop < len(columns.lefts)
            is_full = head and len(columns.lefts) > len(head[-1].cells) > 2
            if columns.under(cell) or not (is_between and is_full):
                columns.add(cell)
    for cell in head[-1].cells if head else ():
        near = columns.nearest(cell)
        is_shared = sum(columns.nearest(other) == near for other in head[-1].cells) > 1
        if is_shared and not columns.under(cell):
            columns.add(cell)
    return columns


def header_row(rows: list[Row], columns: Columns) -> list[str]:
    """Each column gets every header that stands over it, a line to each."""
    rows = [replace(row, cells=list(_parted(row, columns))) for row in rows]
    lowest = columns.place(rows[-1])
    groups = _repeated_groups(lowest)
    parts: list[list[str]] = [[] for _ in lowest]
    for row in rows:
        over = [c for c in row.cells if any(columns.nearest(c) in group for group in groups)]
        names_groups = len(over) == len({cell.text for cell in over}) == len(groups)
        taken = 1
        for cell, following in zip(row.cells, [*row.cells[1:], None], strict=True):
            column = columns.nearest(cell)
            is_over_years = row is not rows[-1] and _HAS_YEAR.search(lowest[column])
            if names_groups and cell in over:
                headed = groups[over.index(cell)]
            elif cell.left <= columns.rights[0]:
                headed = range(1)
            elif len(columns.under(cell)) != 1 or (is_over_years and len(row.cells) <= 2):
                stop = columns.under(following).start if following else len(parts)
                headed = columns.spanned(cell, range(taken, stop))
            else:
                headed = range(column, column + 1)
            for column in headed:
                parts[column].append(cell.text)
            taken = max(1, headed.stop)
    return ["\n".join(part) for part in parts]


def _parted(row: Row, columns: Columns) -> Iterator[Span]:
    """The headers of narrow columns may stand as close together as words."""
    for cell in row.cells:
        spans = [span for span in row.spans if cell.left <= span.left < cell.right]
        is_apart = all(
            b.left - a.right > 0.4 * b.size and columns.nearest(a) < columns.nearest(b)
            for a, b in pairwise(spans)
        )
        is_whole = " ".join(span.text for span in spans) == cell.text
        yield from spans if is_apart and is_whole else [cell]


def _repeated_groups(labels: list[str]) -> list[range]:
    """Where the labels repeat, as in "Amount, Share, Amount, Share"."""
    for start, label in enumerate(labels[:4]):
        if label and label in labels[start + 2 :]:
            size = labels.index(label, start + 2) - start
            starts = range(start, len(labels), size)
            pattern = labels[start : start + size]
            groups = [range(at, at + size) for at in starts if labels[at : at + size] == pattern]
            return groups if len(groups) > 1 else []
    return []


def body_rows(rows: list[Row], columns: Columns) -> list[list[str]]:
    """The lines of a cell that wraps are gathered, with line breaks between them."""
    gaps = [(b.whole.y - a.whole.y) / b.whole.size for a, b in pairwise(rows)]
    # Where cells are padded, the lines within one stand closer than the rows do.
    between = sorted(
        gap
        for gap, row in zip(gaps, rows[1:], strict=True)
        if len(row.cells) > 1 and row.whole.left < columns.rights[0]
    )
    padded = between[len(between) * 3 // 4] if between else 0
    table: list[list[str]] = []
    for gap, below, row in zip([0, *gaps], [*gaps, 9], rows, strict=True):
        texts = columns.place(row)
        is_over_next = below < _OVERLAP <= gap and not texts[0]
        if table and not is_over_next and _wraps(table[-1], texts, gap, gap < 0.85 * padded):
            table[-1] = [f"{a}\n{b}".strip() for a, b in zip(table[-1], texts, strict=True)]
        else:
            table.append(texts)
    return table


def _wraps(above: list[str], texts: list[str], gap: float, is_tight: bool) -> bool:
    """The line goes on with the cells of the row above it."""
    both = [(a, b) for a, b in zip(above, texts, strict=True) if a and b]
    if gap > 1.6 or any(FIGURE.fullmatch(b) or FIGURE.fullmatch(a) for a, b in both):
        return False
    if gap < _OVERLAP:
        return True
    if not both:
        return False
    runs_on = all(b[0].islower() or _OPEN_END.search(a[-80:]) for a, b in both)
    if not any(above[1:]):
        return runs_on and not above[0].endswith(":")
    if any(map(FIGURE.fullmatch, texts[1:])):
        return False
    is_long = all(count_words(a) > 2 for a, _ in both)
    if not texts[0]:
        return is_tight or is_long or (runs_on and not all(texts[1:]))
    if not any(texts[1:]) and any(map(FIGURE.fullmatch, above[1:])):
        return runs_on
    return is_tight or (runs_on and not all(texts) and not above[0][:1].islower())
