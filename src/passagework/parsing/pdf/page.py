"""A page as spans of text, the rows that they form, and the pieces that are made of rows.

Coordinates are turned so that the text is upright: x runs along a line and y down the page.
Distances are judged in ems, which are multiples of the text's size.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from passagework.parsing.records import Kind

UNSPACED = re.compile("[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
CURRENCY = frozenset(("$", "€", "£", "¥", "₹", "US$", "($", "$("))
FIGURE = re.compile(r"[-−–+($€£¥₹ ]{0,5}(?:[.,]?\d[\d.,]*|[-–—]+|N/?[AM])[ )%]*(?:\(\w\)|\*+)?")
BULLET = re.compile(r"[•·●○◦▪■□▫‣⁃∙➢►▶✓*o–—-]")
MARKER = re.compile(rf"{BULLET.pattern}|\(?(?:\d{{1,3}}|[a-zA-Z]|[ivx]{{2,4}})[.)]|\[\d{{1,3}}\]")
_CLOSERS = frozenset((")", "%", ")%", "%)"))
_CELL_GAP = 0.8


@dataclass(slots=True)
class Span:
    """Words that follow each other closely on one baseline."""

    text: str
    left: float
    right: float
    y: float
    size: float
    bold: bool = False
    italic: bool = False
    mono: bool = False
    order: int = 0
    """Its place in the order of drawing, where that is known."""


@dataclass(slots=True)
class Row:
    spans: list[Span]
    cells: list[Span]
    """Its spans, joined wherever no wide gap parts them."""
    whole: Span


@dataclass(slots=True)
class Page:
    number: int
    rows: list[Row]
    top: float = 0
    bottom: float = 0
    asides: list[list[Row]] = field(default_factory=list)
    """Text that runs in other directions, such as a stamp or the label of an axis."""
    notes: list[str] = field(default_factory=list)
    is_scan: bool = False


@dataclass(slots=True)
class Piece:
    """A block before its lines are joined, which takes the whole document's words."""

    kind: Kind
    lines: list[Span] = field(default_factory=list)
    cells: list[list[str]] = field(default_factory=list)
    """A table's rows. A line break in a cell is where its text wrapped."""
    header_rows: int = 0
    edges: list[tuple[float, float]] = field(default_factory=list)
    """Where each column of a table begins and ends."""
    level: int = 0
    margin: float = 0
    """The x at which its lines wrap."""
    opens_column: bool = False
    is_aside: bool = False


def rows_of(spans: Iterable[Span]) -> list[Row]:
    groups: list[list[Span]] = []
    anchor = None
    for span in sorted(spans, key=lambda span: span.y):
        span.right = max(span.right, span.left + 0.01)  # Some fonts give no widths.
        if anchor is None or not _shares_line(anchor, span):
            groups.append([])
            anchor = span
        elif span.size > 1.1 * anchor.size:
            anchor = span
        groups[-1].append(span)
    return [_row(sorted(group, key=lambda span: span.left)) for group in groups]


def _shares_line(upper: Span, lower: Span) -> bool:
    small, large = sorted((upper.size, lower.size))
    # Superscripts and subscripts stand further from the baseline than its own words do.
    return lower.y - upper.y <= (min(0.55 * large, small) if small < 0.9 * large else 0.4 * small)


def _row(spans: list[Span]) -> Row:
    groups = [[spans[0]]]
    for span in spans[1:]:
        if _same_cell(groups[-1][-1], span):
            groups[-1].append(span)
        else:
            groups.append([span])
    cells = [joined(group) for group in groups]
    return Row(spans, cells, joined(cells))


def _same_cell(before: Span, span: Span) -> bool:
    gap = (span.left - before.right) / max(before.size, span.size)
    if before.text in CURRENCY and FIGURE.fullmatch(span.text):
        return True
    is_mark = span.size < 0.8 * before.size and len(span.text) < 7
    if is_mark or span.text in _CLOSERS:
        return gap < 2
    if gap >= _CELL_GAP:
        return False
    is_next = span.text in CURRENCY or (gap > 0.3 and FIGURE.fullmatch(span.text))
    return not (is_next and FIGURE.fullmatch(before.text) and span.size > 0.9 * before.size)


def joined(spans: list[Span]) -> Span:
    """One span for several that stand left to right."""
    if len(spans) == 1:
        return spans[0]
    main = max(spans, key=lambda span: len(span.text))
    if is_right_to_left("".join(span.text for span in spans)):
        # Latin words and figures among them still read from left to right.
        runs = groupby(spans, lambda span: RIGHT_TO_LEFT.search(span.text) is not None)
        ordered = [list(run)[:: -1 if is_reversed else 1] for is_reversed, run in runs]
        text = " ".join(span.text for run in reversed(ordered) for span in run)
    else:
        parts = [spans[0].text]
        for before, span in pairwise(spans):
            parts += (" " if _is_spaced(before, span) else "", span.text)
        text = "".join(parts)
    worded = [span for span in spans if any(map(str.isalpha, span.text))] or spans
    return replace(
        main,
        text=text,
        left=spans[0].left,
        right=max(span.right for span in spans),
        bold=all(span.bold for span in worded),
        italic=all(span.italic for span in worded),
        mono=all(span.mono for span in spans),
    )


def _is_spaced(before: Span, span: Span) -> bool:
    if before.text in CURRENCY or span.text in _CLOSERS:
        return False
    if not -0.3 < (span.left - before.right) / span.size < 0.1:
        return True
    # A footnote's mark must not become the last digit of a figure, or the end of a word.
    return abs(before.y - span.y) > 0.15 * span.size and span.text[0] not in ",.;:)"


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and 2 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def count_words(text: str) -> int:
    return text.count(" ") + 1 + (0 if text.isascii() else len(UNSPACED.findall(text)) // 2)


def body_style(pages: Iterable[Page]) -> Span:
    """An empty span in the style that most of the text has."""
    styles: Counter[tuple[float, bool, bool, bool]] = Counter()
    for page in pages:
        for row in page.rows:
            # Tables are often in smaller type than the prose, and may outweigh it.
            weight = 1 if len(row.cells) > 2 else 10
            for s in row.cells:
                styles[round(s.size, 1), s.bold, s.italic, s.mono] += weight * len(s.text)
    return Span("", 0, 0, 0, *max(styles, key=styles.__getitem__, default=(1, False, False, False)))
