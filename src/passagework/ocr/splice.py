"""Recognised pages, laid out like any PDF page and put into their document."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import median
from typing import Any

from passagework.parsing.layout import Layout
from passagework.parsing.pdf.compose import Composition
from passagework.parsing.pdf.page import CURRENCY, FIGURE, Page, Span, count_words, rows_of
from passagework.parsing.records import Block, Document, Fidelity, Scan, label

# A box is about this much taller than its text's size.
_BOX_HEIGHT = 1.25


def with_pages(document: Document, recognised: Mapping[int, str]) -> Document:
    """`recognised` holds what `Ocr.read` gave, by page. The other pages stay in `scans`."""
    ready = [scan.page for scan in document.scans if scan.page in recognised]
    if not ready:
        return document
    results = {number: json.loads(recognised[number]) for number in ready}
    composition = Composition(_pages(results), {})
    out = _Splice(document)
    for (start, is_ready), scans in groupby(
        document.scans, lambda scan: (scan.start, scan.page in recognised)
    ):
        out.copy_to(start)
        if is_ready:
            layout = Layout()
            for scan in scans:
                composition.write(scan.page, layout)
            out.add(layout.text, layout.blocks)
        else:
            out.scans += (replace(scan, start=out.length) for scan in scans)
    out.copy_to(len(document.text))
    return replace(
        document,
        text="".join(out.parts),
        blocks=tuple(out.blocks),
        scans=tuple(out.scans),
        fidelity=_fidelity(document.fidelity or Fidelity(0, 0, ""), results),
        title=document.title or (label(composition.title) if 1 in ready else ""),
    )


def _fidelity(typed: Fidelity, results: Mapping[int, Any]) -> Fidelity:
    """Lines that were seen but not read count as lost, by an estimate of their words."""
    read = sum(count_words(line[0]) for page in results.values() for line in page["lines"])
    lost = {number: page["illegible"] for number, page in results.items() if page["illegible"]}
    sample = typed.sample
    if sum(lost.values()) > typed.lost:
        sample = f"(illegible lines on page {max(lost, key=lost.__getitem__)})"
    return Fidelity(
        typed.words + read + sum(lost.values()), typed.lost + sum(lost.values()), sample
    )


def _pages(results: Mapping[int, Any]) -> list[Page]:
    """Each page is scaled to make its usual line 10 high, since scans differ in resolution."""
    pages = []
    for number, page in results.items():
        heights = [height for text, *_, height in page["lines"] for _ in text]
        usual = median(heights or [1])
        scale = 10 * _BOX_HEIGHT / usual
        spans = []
        for text, left, right, y, height in page["lines"]:
            # Boxes of one font vary with their letters, so only a clear difference counts.
            size = 10 * height / usual if height > 1.35 * usual and len(text) > 3 else 10
            spans += _split(Span(text, left * scale, right * scale, y * scale, size))
        _mend_dollars(spans)
        pages.append(Page(number, rows_of(spans), page["top"] * scale, page["bottom"] * scale))
    return pages


def _split(span: Span) -> list[Span]:
    """The close cells of a table are often found as one line."""
    words = list(re.finditer(r"\S*[\d)](?=[$S]$)|\S+", span.text))
    if not all(
        word[0] in CURRENCY or word[0] in "S%" or FIGURE.fullmatch(word[0]) for word in words
    ):
        return [span]
    step = (span.right - span.left) / len(span.text)
    return [
        replace(
            span, text=w[0], left=span.left + step * w.start(), right=span.left + step * w.end()
        )
        for w in words
    ]


def _mend_dollars(spans: list[Span]) -> None:
    """On a page that has dollar signs, an S before a figure is one that was misread."""
    if any("$" in span.text for span in spans):
        for span in spans:
            span.text = re.sub(r"(?<![\w.])S(?=\d+[.,]\d)", "$", span.text)
        for row in rows_of(spans):
            for span, following in pairwise(row.spans[1:]):
                if span.text in ("S", "s") and FIGURE.fullmatch(following.text):
                    span.text = "$"


class _Splice:
    def __init__(self, document: Document) -> None:
        self.parts: list[str] = []
        self.blocks: list[Block] = []
        self.scans: list[Scan] = []
        self.length = 0
        self._text = document.text
        self._pending = list(reversed(document.blocks))

    def copy_to(self, end: int) -> None:
        blocks = []
        while self._pending and self._pending[-1].start < end:
            blocks.append(self._pending.pop())
            end = max(end, blocks[-1].end)
        if blocks:
            start = blocks[0].start
            self.add(self._text[start : blocks[-1].end], tuple(blocks), start)

    def add(self, text: str, blocks: tuple[Block, ...], offset: int = 0) -> None:
        if not text:
            return
        gap = "\n\n" if self.parts else ""
        shift = self.length + len(gap) - offset
        self.blocks += (replace(b, start=b.start + shift, end=b.end + shift) for b in blocks)
        self.parts += (gap, text)
        self.length += len(gap) + len(text)
