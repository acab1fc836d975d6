"""Reading order: a page is cut at the gutters between columns of prose, never those of a table."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from statistics import median

from passagework.parsing.pdf.page import (
    FIGURE,
    Row,
    Span,
    count_words,
    is_right_to_left,
    rows_of,
)

_MOST_GUTTERS = 8
_DEEPEST = 6
_NARROWEST = 7


def regions(rows: list[Row], depth: int = 0) -> Iterator[list[Row]]:
    """Runs of rows that each read from top to bottom, in reading order."""
    if not rows:
        return
    runs = [run for x in _gutters(rows) for run in _runs(rows, x)] if depth < _DEEPEST else []
    for start, end, x in sorted(runs, key=lambda run: (run[0] - run[1], run[2])):
        if _are_columns(rows[start:end], x):
            spans = [span for row in rows[start:end] for span in row.spans]
            sides = [[s for s in spans if s.left < x], [s for s in spans if s.left >= x]]
            if is_right_to_left("".join(span.text for span in spans)):
                sides.reverse()
            for part in (rows[:start], *map(rows_of, sides), rows[end:]):
                yield from regions(part, depth + 1)
            return
    yield rows


def _gutters(rows: list[Row]) -> list[float]:
    """Just left of where several lines of words begin, well inside the region."""
    edge = min(row.whole.left for row in rows)
    size = median(row.whole.size for row in rows)
    starts = Counter(
        round(cell.left / size * 2)
        for row in rows
        for cell in row.cells
        if cell.left - edge > _NARROWEST * size and not FIGURE.fullmatch(cell.text)
    )
    common = starts.most_common(_MOST_GUTTERS)
    return [(at / 2 - 0.45) * size for at, count in common if count + starts[at + 1] > 1]


def _runs(rows: list[Row], x: float) -> Iterator[tuple[int, int, float]]:
    """The stretches of rows that leave `x` clear."""
    start = 0
    for crosses, group in groupby(rows, lambda row: any(c.left < x < c.right for c in row.cells)):
        end = stop = start + len(list(group))
        if not crosses and end - start > 1:
            # The heading of what follows may be too short to reach the gutter.
            for at in range(end - 1, max(start, end - 3) if end < len(rows) else end, -1):
                line = rows[at].whole
                if line.right > x:
                    break
                if line.y - rows[at - 1].whole.y > 1.8 * line.size:
                    stop = at
            yield start, stop, x
        start = end


def _are_columns(rows: list[Row], x: float) -> bool:
    left, right, level = [], [], []
    for row in rows:
        before = [cell for cell in row.cells if cell.left < x]
        after = row.cells[len(before) :]
        left += before[-1:]
        right += after[:1]
        if before and after:
            level.append(after[0])
    if min(len(left), len(right)) < 2 or left[0].y > right[-1].y or right[0].y > left[-1].y:
        return False
    if 2 * sum(bool(FIGURE.fullmatch(cell.text)) for cell in level) > len(right):
        return False
    drawn = sorted((cell.order, cell.left < x) for cell in (*left, *right) if cell.order)
    turns = sum(a[1] != b[1] for a, b in pairwise(drawn))
    prose = _is_prose(left) + _is_prose(right)
    if 0 < turns <= 1 + len(rows) // 12:
        # One side was drawn before the other, which a table's columns seldom are.
        is_staggered = len(level) < 0.85 * min(len(left), len(right))
        return prose == 2 or (len(rows) > 8 and (prose == 1 or is_staggered))
    return prose == 2 and not _break_together(left, right)


def _is_prose(lines: list[Span]) -> bool:
    """Its lines are long, and run on into each other."""
    size = median(line.size for line in lines)
    widths = sorted(line.right - line.left for line in lines)
    width = widths[int(0.8 * len(widths))]
    if width < _NARROWEST * size or median(count_words(line.text) for line in lines) < 3:
        return False
    wrapped = [
        line
        for before, line in pairwise(lines)
        if before.right - before.left > 0.7 * width and line.y - before.y < 2.5 * size
    ]
    running_on = sum(line.text[0].isalpha() and not line.text[0].isupper() for line in wrapped)
    return len(wrapped) >= 0.5 * (len(lines) - 1) and running_on >= 0.25 * (len(lines) - 1)


def _break_together(left: list[Span], right: list[Span]) -> bool:
    """The cells of a table's row start level with each other, and paragraphs only by chance."""
    starts = []
    for lines in (left, right):
        pitch = min(line.y - before.y for before, line in pairwise(lines))
        starts.append({round(b.y / 3) for a, b in pairwise(lines) if b.y - a.y > 1.25 * pitch})
    shared = len(starts[0] & starts[1])
    return shared >= 2 and shared > 0.7 * max(map(len, starts))
