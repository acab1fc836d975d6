"""Rows of text, gathered into paragraphs, list items and code."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

from passagework.parsing.pdf.page import (
    BULLET,
    MARKER,
    UNSPACED,
    Piece,
    Row,
    Span,
    is_right_to_left,
)

SENTENCE_END = re.compile(r"[.!?:。！？：؟][\"'”’)\]]*$")


def line_pitch(regions: Iterable[list[Row]]) -> float:
    """The usual distance between the lines of a paragraph, in ems."""
    gaps = Counter(
        round((row.whole.y - above.whole.y) / row.whole.size, 1)
        for rows in regions
        for above, row in pairwise(rows)
        if row.whole.text[0].islower()
    )
    return min(max(max(gaps, key=gaps.__getitem__, default=1.2), 1.1), 2.6)


def paragraphs(rows: list[Row], margin: float, pitch: float, body: Span) -> Iterator[Piece]:
    piece = None
    for row in rows:
        line = row.whole
        is_code = line.mono and not body.mono
        if is_code and piece and piece.kind != "code":
            # A name in a fixed font may fill the last line of a sentence.
            above = piece.lines[-1]
            is_code = not wraps(above, line, margin) or line.y - above.y > 1.2 * pitch * line.size
        if is_code:
            if not piece or piece.kind != "code":
                if piece:
                    yield piece
                piece = Piece("code")
            piece.lines += row.spans
            continue
        is_item = _is_item(row, piece, margin)
        if piece and (is_item or piece.kind == "code" or _parts(piece, line, pitch)):
            yield piece
            piece = None
        piece = piece or Piece("list" if is_item else "paragraph", margin=margin)
        piece.lines.append(line)
    if piece:
        yield piece


def wraps(above: Span, line: Span, margin: float) -> bool:
    """The line's first word would not have fitted on the one above."""
    first = 1 if UNSPACED.match(line.text) else len(line.text.partition(" ")[0])
    needed = (line.right - line.left) * (first + 1) / len(line.text)
    return above.right + needed + 1.5 * line.size > margin


def _is_item(row: Row, piece: Piece | None, margin: float) -> bool:
    line = row.whole
    marker, _, rest = line.text.partition(" ")
    if line.text[0] in "•●▪◦":
        return True
    if not rest or not MARKER.fullmatch(marker):
        return False
    if row.spans[0].text == marker and len(row.cells) > 1:
        return True
    if marker == "o" or not piece or piece.kind == "code":
        return marker != "o"
    # A dash or a number in brackets may start a line in the middle of a sentence.
    above = piece.lines[-1]
    return (
        not wraps(above, line, margin)
        or bool(SENTENCE_END.search(above.text))
        or (piece.kind == "list" and line.left < piece.lines[0].left + 1)
        or line.y - above.y > 1.6 * line.size
    )


def _parts(piece: Piece, line: Span, pitch: float) -> bool:
    above = piece.lines[-1]
    gap = (line.y - above.y) / max(line.size, above.size)
    is_wrapped = wraps(above, line, piece.margin)
    has_ended = SENTENCE_END.search(above.text)
    runs_on = line.text[0].islower() and not has_ended
    slack = 2 if runs_on and is_wrapped else 1
    if gap > pitch + 0.35 * slack or abs(line.size / above.size - 1) > 0.1 * slack:
        return True
    if runs_on:
        return False
    if (above.bold, above.italic) != (line.bold, line.italic):
        is_title = len(piece.lines) == 1 and above.bold and line.size < 0.97 * above.size
        if is_title or not is_wrapped or (has_ended and line.bold):
            return True
    if is_right_to_left(line.text):
        return False
    if piece.kind == "list":
        is_outdented = line.left < above.left - line.size
        return is_outdented or (not is_wrapped and not BULLET.fullmatch(above.text))
    is_indented = line.left > above.left + 0.7 * line.size
    return bool(has_ended) and (is_indented or not is_wrapped)


def code_text(spans: list[Span]) -> str:
    """Spaces and blank lines are put back from where the characters stand."""
    longest = max(spans, key=lambda span: len(span.text))
    advance = max((longest.right - longest.left) / len(longest.text), 0.3 * longest.size)
    edge, y = min(span.left for span in spans), spans[0].y
    lines = [""]
    for span in spans:
        if span.y - y > 0.5 * span.size:
            lines += [""] * (2 if span.y - y > 2 * span.size else 1)
            y = span.y
        column = min(round((span.left - edge) / advance), 200)
        lines[-1] = lines[-1].ljust(column) + span.text
    return "\n".join(lines)
