"""Cutting a document into passages."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from passagework.parsing.records import Block
from passagework.recipe import Chunk
from passagework.text import outline
from passagework.text.packing import Breaks, pack
from passagework.words import WORD, count_words

# Part of the chunk cache's key: raise it when the same text would be cut differently.
VERSION = 1

_LINE = re.compile(r"[^\r\n]+")

type Section = tuple[int, int | None, str | None]


class Span(NamedTuple):
    start: int
    end: int
    words: int
    page: int | None
    heading: str | None
    headings: Sequence[str] = ()
    """The heading path of its first block of text."""
    outer: int = 0
    """How many of those headings come before its start."""
    table_header: str | None = None
    """Of the table that it starts in, if that comes before its start."""
    language: str | None = None


def cut(text: str, sections: Sequence[Section], chunk: Chunk, language: str) -> list[Span]:
    """Passages that cover every character of `text` that is not white space.

    `sections` are (start, page, heading). No passage crosses a page, so that its page can be cited.
    """
    if chunk.unit == "document":
        return [Span(0, len(text), count_words(text), None, None)]
    walls = {
        start
        for (_, page_before, _), (start, page, _) in pairwise([(0, None, None), *sections])
        if page != page_before or chunk.split_at_headings
    }
    section_starts = [start for start, _, _ in sections]
    spans = []
    for low, high in pairwise(sorted({0, len(text)} | walls)):
        for start, end, words in pack(text[low:high], chunk, language):
            index = bisect_right(section_starts, low + start)
            _, page, heading = sections[index - 1] if index else (0, None, None)
            spans.append(Span(low + start, low + end, words, page, heading))
    return spans


def cut_along(text: str, blocks: Sequence[Block], chunk: Chunk, language: str) -> list[Span]:
    """As `cut`, but at headings, then between blocks, then between sentences, rows or lines."""
    return [
        span
        for part in outline.parts(text, blocks, chunk)
        for span in _cut_part(text, part, chunk, language)
    ]


def _cut_part(text: str, part: outline.Part, chunk: Chunk, language: str) -> Iterator[Span]:
    blocks, starts = part.blocks, [block.start for block in part.blocks]
    low, high = starts[0], blocks[-1].end
    breaks = Breaks(*([offset - low for offset in some] for some in _breaks(text, blocks)))
    headers: dict[int, tuple[int, str]] = {}
    for start, end, words in pack(text[low:high], chunk, language, breaks):
        start, end = low + start, low + end
        first = body = bisect_right(starts, start) - 1
        while blocks[body].kind == "heading" and body + 1 < len(starts) and starts[body + 1] < end:
            body += 1
        path = part.paths[body]
        # A heading takes the place of those at its level and under it.
        within = (len(part.paths[n]) - 1 for n in range(first, body + 1) if blocks[n].level)
        if first not in headers:
            headers[first] = _header(text, blocks[first], chunk.max_words)
        rows_start, header = headers[first]
        if blocks[first].kind == "code":  # Its first line keeps its indentation.
            indent = text[max(starts[first], start - 80) : start].rpartition("\n")[2]
            start -= len(indent) if indent.isspace() else 0
        repeated = header if header and start >= rows_start else None
        outer = min(within, default=len(path))
        yield Span(start, end, words, part.page, path[-1] if path else None, path, outer, repeated)


def _breaks(text: str, blocks: Sequence[Block]) -> Breaks:
    between: list[int] = []
    lines: list[int] = []
    poor: list[int] = []
    unbroken: list[int] = []
    for before, block in zip([None, *blocks], blocks, strict=False):
        (poor if before and before.kind == "heading" else between).append(block.start)
        if block.kind in ("table", "code", "list"):
            found = [line.start() for line in _LINE.finditer(text, block.start, block.end)][1:]
            poor += found[: block.header_rows]
            lines += found[block.header_rows :]
        if block.kind in ("table", "code", "heading"):
            unbroken += block.start, block.end
    return Breaks(between, lines, poor, unbroken)


def _header(text: str, block: Block, max_words: int) -> tuple[int, str]:
    """Where a table's header ends, and as much of it as a passage could hold."""
    rows = islice(_LINE.finditer(text, block.start, block.end), block.header_rows)
    end = max((row.end() for row in rows), default=block.start)
    words = [word.end() for word in islice(WORD.finditer(text, block.start, end), max_words)]
    return end, text[block.start : max(words, default=block.start)]
