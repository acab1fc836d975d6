"""A PDF page's characters, gathered into spans by the direction in which they run."""

import ctypes
import math
import re
from collections import defaultdict

import pypdfium2 as pdfium
from pypdfium2 import raw

from passagework.parsing.pdf.fonts import Fonts
from passagework.parsing.pdf.page import CURRENCY, RIGHT_TO_LEFT, UNSPACED, Span

# PDFium writes a hyphen that ends a line as one of two marks, and leaves out the line break.
_HYPHEN_MARK = re.compile("[\x02\ufffe]")
_WORD = re.compile("\\([\\d.,]+\\)(?=\\$)|[^\\s\x02\ufffe]+[\x02\ufffe]?|[\x02\ufffe]")
_LEADER = re.compile(r"(?:[.·…] ?){5,}|_{4,}")
_SYMBOL = re.compile(r"(?<!\S)[\ue000-\uf8ff\x7f-\x9f](?!\S)")
_TIDY = {code: "" for code in (*range(32), 0xFEFF, 0x200B) if code != 2} | {2: "-", 0xFFFE: "-"}
_TIDY |= dict(enumerate(("ff", "fi", "fl", "ffi", "ffl", "st", "st"), 0xFB00))
_MAY_BE_MARKED = re.compile(r"(?:.{3,}|\d.?)\d|\d{1,3}[A-Z].+")
_WORD_GAP = 0.45


class TextLayer:
    def __init__(self, page: pdfium.PdfPage) -> None:
        self._page = page.get_textpage()
        self._handle = self._page.raw
        self._box, self._matrix = raw.FS_RECTF(), raw.FS_MATRIX()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._style = Fonts(self._handle).style
        self._false_breaks: list[int] = []
        count = self._page.count_chars()
        self._text = self._page.get_text_range(errors="replace")
        if len(self._text) != count:
            # Only with one character to an index do the text's offsets find their boxes.
            codes = (raw.FPDFText_GetUnicode(self._handle, index) for index in range(count))
            self._text = "".join(chr(code) if code < 0x110000 else "\ufffd" for code in codes)

    def plain(self) -> str:
        """The text as PDFium gives it, less the line breaks that `spans` found inside words."""
        ends = [*self._false_breaks, len(self._text) + 2]
        text = "".join(self._text[a : b - 2] for a, b in zip([0, *ends], ends, strict=False))
        return _paired(_HYPHEN_MARK.sub("-\n", text))

    def spans(self) -> dict[int, list[Span]]:
        """By direction, in degrees anticlockwise."""
        text = _SYMBOL.sub("•", _LEADER.sub(lambda dots: " " * len(dots[0]), self._text))
        has_rtl = not text.isascii() and RIGHT_TO_LEFT.search(text)
        found: dict[int, list[Span]] = defaultdict(list)
        pending = [match.span() for match in _WORD.finditer(text)][::-1]
        span, cos, sin, final = None, 1.0, 0.0, 0
        while pending:
            start, end = pending.pop()
            word = text[start:end]
            x, y = self._origin(start)
            goes_on = (
                span is not None
                and abs(x * sin - y * cos - span.y) < 0.15 * span.size
                and -0.3 < (x * cos + y * sin - span.right) / span.size < _WORD_GAP
                and word not in CURRENCY
                and not has_rtl
            )
            if span and goes_on:
                size = span.size
            else:
                if span:
                    self._finish(span, final)
                span = None
                angle, size = self._direction(start, end)
                cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
            left, right = x * cos + y * sin, self._reach(end - 1, cos, sin)
            if has_rtl and RIGHT_TO_LEFT.search(word):
                x_end, y_end = self._origin(end - 1)
                left = min(left, x_end * cos + y_end * sin)
                right = max(right, self._reach(start, cos, sin))
            elif end - start > 1 and not 0 <= right - left <= 1.2 * size * (end - start):
                # Letters far apart, with no space between them in the file.
                middle = (start + end) // 2
                pending += ((middle, end), (start, middle))
                continue
            elif cut := self._raised_mark(start, end, size, cos, sin):
                pending += ((cut, end), (start, cut))
                continue
            if span:
                if text[final + 1 : start] == "\r\n" and left - span.right < 0.08 * size:
                    self._false_breaks.append(start)
                elif start != final + 1:
                    word = " " + word
                span.text += word
                span.right = max(right, span.right)
            elif math.isfinite(left + right + size):
                span = Span(word, left, right, x * sin - y * cos, size, *self._style(start), start)
                found[angle].append(span)
            final = end - 1
        if span:
            self._finish(span, final)
        kept = {angle: [span for span in spans if span.text] for angle, spans in found.items()}
        return {angle: spans for angle, spans in kept.items() if spans}

    def _raised_mark(self, start: int, end: int, size: float, cos: float, sin: float) -> int:
        """Where a footnote's number meets the word or figure that it touches, or 0."""
        if end - start < 2 or not _MAY_BE_MARKED.fullmatch(self._text, start, end):
            return 0

        def baseline(index: int) -> float:
            x, y = self._origin(index)
            return x * sin - y * cos

        first = baseline(start)
        if abs(baseline(end - 1) - first) < 0.2 * size:
            return 0
        cut = next(at for at in range(start, end) if abs(baseline(at) - first) >= 0.2 * size)
        raised = self._text[cut if baseline(cut) < first else start]
        return cut if raised.isdigit() else 0

    def _finish(self, span: Span, last: int) -> None:
        if span.bold or span.italic or span.mono:
            # A line that only starts in bold is no heading. Its last mark may be in any font.
            bold, italic, mono = self._style(last - (last > span.order and span.text[-1] in ".:"))
            span.bold &= bold
            span.italic &= italic
            span.mono &= mono
        if not (span.text.isascii() and span.text.isprintable()):
            text = _paired(span.text.translate(_TIDY)).strip()
            span.text = re.sub("\xad(?!$)", "", text)

    def _origin(self, index: int) -> tuple[float, float]:
        raw.FPDFText_GetCharOrigin(self._handle, index, self._x, self._y)
        return self._x.value, self._y.value

    def _reach(self, index: int, cos: float, sin: float) -> float:
        box = self._box
        raw.FPDFText_GetLooseCharBox(self._handle, index, box)
        if cos == 1:
            return box.right
        return max(box.left * cos, box.right * cos) + max(box.top * sin, box.bottom * sin)

    def _direction(self, start: int, end: int) -> tuple[int, float]:
        m = self._matrix
        raw.FPDFText_GetMatrix(self._handle, start, m)
        size = raw.FPDFText_GetFontSize(self._handle, start)
        turn = math.degrees(math.atan2(m.b, m.a)) + 180 * (size < 0)
        size = max(0.1, abs(size) * math.hypot(m.c, m.d))
        if end - start > 1 and UNSPACED.match(self._text, start):
            (x, y), (x_next, y_next) = self._origin(start), self._origin(start + 1)
            if abs(turn) < 1 and y - y_next > 2 * abs(x - x_next) + 0.5 * size:
                return 270, size  # Upright characters in vertical lines.
        # The lines of a text layer that OCR left differ by a degree or two.
        return (round(turn / 15) * 15 % 360 if math.isfinite(turn) else 0), size


def _paired(text: str) -> str:
    """PDFium may give a character beyond the basic plane as its two surrogates."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def frame(box: tuple[float, ...], angle: int) -> tuple[float, float, float, float]:
    """The left, top, right and bottom of a PDF rectangle, for text that runs at `angle`."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    corners = [(x, y) for x in box[::2] for y in box[1::2]]
    xs, ys = [x * cos + y * sin for x, y in corners], [x * sin - y * cos for x, y in corners]
    return min(xs), min(ys), max(xs), max(ys)
