"""Running headers, footers and page numbers: what repeats at the edges of nearby pages."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import islice

from passagework.parsing.pdf.page import Page, Row, Span, count_words

_DEPTH = 4
_NEARBY = 4
_MARGIN = 0.15
_NUMBER = re.compile(r"(?<![\d,])\d{1,5}(?![\d,])")
_PAGE_NUMBER = re.compile(
    r"(?i)[-–— ]*(?:page )?(?:[a-z]{1,2}-)?(\d{1,4}|[ivx]{1,6})(?: ?(?:of|/) ?\d+)?[-–— ]*"
)

type Seen = dict[Hashable, list[int]]


def remove_running(pages: list[Page], body: Span) -> list[str]:
    """Takes them out of the pages, and returns their texts, each page's header first."""
    seen: Seen = defaultdict(list)
    for page in pages:
        edges = (*page.rows[:_DEPTH], *page.rows[-_DEPTH:])
        keys = {key for row in edges for key in _keys(row, page, body)}
        for key in keys | {_aside_key(rows) for rows in page.asides}:
            seen[key].append(page.number)
    needed = 2 if len(pages) <= 3 else 3

    cuts = []
    for page in pages:
        head = _count(page.rows, page, body, seen, needed)
        cuts.append((head, _count(page.rows[head:][::-1], page, body, seen, needed)))
    emptied = [
        0 < len(page.rows) == sum(cut) and not page.is_scan
        for page, cut in zip(pages, cuts, strict=True)
    ]
    if 2 * sum(emptied) > len(pages):
        return []  # Pages that are all alike, such as labels or tickets.

    removed: list[Row] = []
    for page, (head, foot) in zip(pages, cuts, strict=True):
        end = len(page.rows) - foot
        removed += page.rows[:head] + page.rows[end:]
        page.rows, asides, page.asides = page.rows[head:end], page.asides, []
        for rows in asides:
            if len(rows) <= 2 and _repeats(seen[_aside_key(rows)], page.number, needed):
                removed += rows
            else:
                page.asides.append(rows)
    return [row.whole.text for row in removed]


def is_page_number(text: str) -> bool:
    return _PAGE_NUMBER.fullmatch(text) is not None


def _count(rows: list[Row], page: Page, body: Span, seen: Seen, needed: int) -> int:
    """How many of these rows, from the page's edge inwards, repeat and stand clear of the rest."""
    count = 0
    for at, row in enumerate(rows[:_DEPTH]):
        line = row.whole
        repeats = [seen[key] for key in _keys(row, page, body)]
        repeats = [numbers for numbers in repeats if _repeats(numbers, page.number, needed)]
        if not repeats:
            break
        # A title that is repeated from here on is still the heading of the page where it starts.
        is_title = line.bold and len(row.cells) == 1 and not is_page_number(line.text)
        is_first = page.number > 2 and all(numbers[0] == page.number for numbers in repeats)
        if is_title and is_first and line.y < (page.top + page.bottom) / 2:
            break
        if at + 1 == len(rows):
            return at + 1
        inner = rows[at + 1]
        gap = abs(inner.whole.y - line.y) / line.size
        # A long table repeats its header on each page.
        heads_table = 1 < len(row.cells) == len(inner.cells) and gap < 2.5
        if (gap > 1.6 and not heads_table) or is_page_number(line.text):
            count = at + 1
    return count


def _repeats(numbers: list[int], number: int, needed: int) -> bool:
    return (
        bisect_right(numbers, number + _NEARBY) - bisect_left(numbers, number - _NEARBY) >= needed
    )


def _keys(row: Row, page: Page, body: Span) -> Iterator[Hashable]:
    """Rows that share a key are alike, but for a number that counts the pages."""
    line = row.whole
    place = (line.y - page.top) / max(page.bottom - page.top, 1)
    is_outer = not _MARGIN < place < 1 - _MARGIN
    if alone := _PAGE_NUMBER.fullmatch(line.text):
        if alone[1].isdecimal():
            yield int(alone[1]) - page.number
        elif is_outer:
            yield "roman"
    is_large = line.size > 1.15 * body.size
    if not is_outer or (is_large and 0.07 < place < 0.93):
        return
    text = line.text.replace(" ", "")
    is_short = count_words(line.text) < 4 and not alone
    may_be_title = len(row.cells) == 1 and (line.bold or is_short)
    # Two grids, so that a small shift cannot carry a row over a boundary in both.
    for height in (int(place * 50), int(place * 50 + 0.5) + 0.5):
        yield height, text
        if is_large or (0.07 < place < 0.5 and may_be_title):
            continue  # "Lesson 4" may head the fourth page.
        for number in islice(_NUMBER.finditer(text), 6):
            if abs(offset := int(number[0]) - page.number) < 500:
                yield height, text[: number.start()], offset, text[number.end() :]
        # Beside the page's number, a header may name the section and so change with it.
        for cell in (row.cells[0], row.cells[-1]):
            if len(row.cells) <= 3 and _NUMBER.fullmatch(cell.text):
                yield height, int(cell.text) - page.number


def _aside_key(rows: list[Row]) -> Hashable:
    return "aside", round(rows[0].whole.y / 10), *(row.whole.text for row in rows[:2])
