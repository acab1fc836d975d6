"""Small PDFs and scans, drawn for a test. Places are in points from the top left of an A4 page."""

import io

import pypdfium2 as pdfium
from reportlab.lib.pagesizes import A4
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

WIDTH, HEIGHT = A4


class Sheet:
    def __init__(self, title=""):
        self._bytes = io.BytesIO()
        self.canvas = Canvas(self._bytes, A4)
        self.canvas.setTitle(title)

    def text(self, text, x=72, y=200, font="Helvetica", size=11, pitch=14):
        self.canvas.setFont(font, size)
        for number, line in enumerate(text.split("\n")):
            self.canvas.drawString(x, HEIGHT - y - number * pitch, line)
        return self

    def table(self, rows, rights=(330, 410, 490, 570), y=200):
        """Labels on the left, and figures set flush right."""
        for number, (label, *figures) in enumerate(rows):
            self.text(label, y=y + 14 * number)
            for right, figure in zip(rights, figures, strict=False):
                self.canvas.drawRightString(right, HEIGHT - y - 14 * number, figure)
        return self

    def scan(self, image):
        self.canvas.drawImage(ImageReader(image), 0, 0, WIDTH, HEIGHT)
        return self

    def turn(self):
        self.canvas.showPage()
        return self

    def pdf(self):
        self.canvas.save()
        return self._bytes.getvalue()

    def image(self, dpi=120):
        return pdfium.PdfDocument(self.pdf())[0].render(dpi / 72, grayscale=True).to_pil().copy()


def encoded(image, kind="PNG", **options):
    image.save(out := io.BytesIO(), kind, **options)
    return out.getvalue()


def parts(document, *fields):
    """Each block's text, after the fields asked for."""
    return [
        (*(getattr(block, name) for name in fields), document.text[block.start : block.end])
        for block in document.blocks
    ]
