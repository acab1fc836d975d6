"""Which pages need OCR, and the pictures of them that are kept until it runs."""

import io
import math
import re
from collections.abc import Iterator

import pypdfium2 as pdfium
from PIL import Image
from pypdfium2 import raw

from passagework.parsing import limits
from passagework.parsing.failures import FileError, too_large
from passagework.parsing.pdf.page import Page, count_words

# A letter or A4 page at 200 dots an inch.
PIXELS = 4_000_000
TOTAL_SIZE = 500 * limits.MB
_LONGEST_SIDE = 20_000
_MOST_DPI = 300
_STAMP_WORDS = 80
_CAPTION_WORDS = 12
_OUTLINED_LETTERS = 300
_INVISIBLE = raw.FPDF_TEXTRENDERMODE_INVISIBLE
_UNMAPPED = re.compile("[\0-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")


class Pictures:
    """One file's pages that wait for OCR, as grey JPEGs by page number."""

    def __init__(self) -> None:
        self.images: dict[int, bytes] = {}
        self._size = 0

    def add(self, number: int, image: Image.Image) -> None:
        """A page of one even shade is left out."""
        image = image.convert("L")
        if (scale := _fit(*image.size)) < 1:
            size = max(1, int(image.width * scale)), max(1, int(image.height * scale))
            image = image.resize(size, Image.Resampling.LANCZOS)
        shades = [shade for shade, count in enumerate(image.histogram()) if count]
        if shades[-1] - shades[0] < 16:
            return
        image.save(encoded := io.BytesIO(), "JPEG", quality=75)
        self.images[number] = encoded.getvalue()
        self._size += encoded.tell()
        if self._size > TOTAL_SIZE:
            raise FileError(too_large("the size of its scans", TOTAL_SIZE) + "; split the file")


def _fit(width: float, height: float) -> float:
    return min(math.sqrt(PIXELS / (width * height)), _LONGEST_SIDE / max(width, height))


def is_garbled(text: str) -> bool:
    """Its fonts do not say which letters they draw."""
    unmapped = len(_UNMAPPED.findall(text))
    return unmapped > 8 and unmapped > 0.25 * len("".join(text.split()))


def is_scan(page: pdfium.PdfPage, found: Page) -> bool:
    """It has at most a stamp's worth of text, and shows something that may be more."""
    margin = 0.12 * (found.bottom - found.top)
    lines = [row.whole for row in found.rows]
    words = sum(
        count_words(s.text) for s in lines if found.top + margin < s.y < found.bottom - margin
    )
    if words > _STAMP_WORDS:
        return False
    width, height = page.get_size()
    paths, covered = 0, 0.0
    for thing in page.get_objects():
        if thing.type == raw.FPDF_PAGEOBJ_IMAGE:
            covered += math.prod(_areas(thing))
        elif thing.type == raw.FPDF_PAGEOBJ_PATH:
            paths += raw.FPDFPath_CountSegments(thing) // 10
        elif lines and raw.FPDFTextObj_GetTextRenderMode(thing) == _INVISIBLE:
            return False  # It has been through OCR already.
    if not lines:
        return covered > 0 or paths > 5
    share = 0.1 if words <= _CAPTION_WORDS else 0.4
    return covered >= share * width * height or paths > _OUTLINED_LETTERS


def _areas(thing: pdfium.PdfObject | None) -> Iterator[float]:
    """How an image's unit square is scaled, by itself and by each form that holds it."""
    while thing is not None:
        m = thing.get_matrix()
        yield abs(m.a * m.d - m.b * m.c)
        thing = thing.container


def picture(page: pdfium.PdfPage, with_text: bool) -> Image.Image:
    """Text that has been read already is hidden, so that OCR does not read it again."""
    if not with_text:
        for thing in page.get_objects([raw.FPDF_PAGEOBJ_TEXT]):
            raw.FPDFTextObj_SetTextRenderMode(thing, _INVISIBLE)
    scale = min(_MOST_DPI / 72, 0.999 * _fit(*page.get_size()))
    return page.render(scale, grayscale=True, draw_annots=False, may_draw_forms=False).to_pil()
