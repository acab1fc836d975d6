"""PDF: PDFium gives the characters and their places, and `parsing.pdf` finds the structure."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress

import pypdfium2 as pdfium
from pypdfium2 import raw

from passagework.parsing import limits
from passagework.parsing.failures import FileError, too_large
from passagework.parsing.fidelity import measure
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout
from passagework.parsing.pdf import annotations, scans
from passagework.parsing.pdf.compose import Composition
from passagework.parsing.pdf.headings import Outline, is_junk_title, outline_key
from passagework.parsing.pdf.page import Page, rows_of
from passagework.parsing.pdf.text_layer import TextLayer, frame
from passagework.parsing.records import Record

_RUNNING_KEPT = 3


def read(item: Item) -> Iterator[Record]:
    pages, texts = [], []
    links: list[str] = []
    pictures = scans.Pictures()
    with closing(_open(item)) as pdf:
        for number in range(1, len(pdf) + 1):
            with closing(pdf[number - 1]) as source:
                page, plain = _page(pdf, source, number, pictures)
                links += annotations.links(pdf, source)
            pages.append(page)
            texts.append(plain)
        outline = _outline(pdf)
        try:
            info = pdf.get_metadata_dict()
        except UnicodeError:
            info = {}

    composition, layout = Composition(pages, outline), Layout()
    for page in pages:
        if page.is_scan:
            layout.page = page.number
            layout.add_scan(pictures.images[page.number])
        composition.write(page.number, layout)
    if not layout.blocks and not layout.scans:
        raise FileError("empty: every page is blank")

    title = info.get("Title", "")
    created = re.match(r"(?:D:)?(\d{8})", info.get("CreationDate", ""))
    blank = [number for number, text in enumerate(texts, 1) if not text.strip()]
    metadata = {key.lower(): info.get(key) for key in ("Author", "Subject", "Keywords")}
    metadata |= {"pages": len(pages), "pages_without_text": blank}
    repeated = Counter(composition.running).most_common(_RUNNING_KEPT)
    metadata["running_text"] = [text for text, count in repeated if count > 1]
    accounted_for = "\n".join((layout.text, *composition.running, *composition.halves))
    yield item.document(
        layout,
        title=composition.title if is_junk_title(title) else title,
        date=created and created[1],
        metadata={key: value for key, value in metadata.items() if value},
        links=tuple(links),
        fidelity=measure("\n".join(texts), accounted_for),
    )


def _open(item: Item) -> pdfium.PdfDocument:
    assert item.disk is not None
    if item.disk.stat().st_size > limits.DOCUMENT_FILE_SIZE:
        raise FileError(too_large("the file", limits.DOCUMENT_FILE_SIZE))
    try:
        pdf = pdfium.PdfDocument(item.disk)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise FileError("encrypted: it needs a password", unreadable=True) from None
        raise
    if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
        pdf.close()
        raise FileError("unsupported format: a dynamic XFA form; print it to PDF from Adobe Reader")
    pdf.init_forms()
    return pdf


def _page(
    pdf: pdfium.PdfDocument, source: pdfium.PdfPage, number: int, pictures: scans.Pictures
) -> tuple[Page, str]:
    """The page, and its plain text to check the reading against."""
    layer = TextLayer(source)
    is_garbled = scans.is_garbled(layer.plain())
    directions = {} if is_garbled else layer.spans()
    lengths = {angle: sum(len(s.text) for s in spans) for angle, spans in directions.items()}
    angle = max(lengths, key=lengths.__getitem__, default=source.get_rotation())
    spans = directions.pop(angle, [])
    fields, notes = annotations.fields_and_notes(pdf, source)
    rows = rows_of(spans + [field.span(spans, angle) for field in fields])
    _, top, _, bottom = frame(source.get_bbox(), angle)
    asides = [rows_of(spans) for spans in directions.values()]
    page = Page(number, rows, top, bottom, asides, notes)
    if is_garbled or scans.is_scan(source, page):
        pictures.add(number, scans.picture(source, with_text=is_garbled))
        page.is_scan = number in pictures.images
    return page, "" if is_garbled else layer.plain()


def _outline(pdf: pdfium.PdfDocument) -> Outline:
    outline: Outline = defaultdict(dict)
    for entry in pdf.get_toc():
        target = entry.get_dest()
        with suppress(UnicodeError):
            key = outline_key(entry.get_title())
            if key and target and (index := target.get_index()) is not None:
                outline[index + 1].setdefault(key, []).append(entry.level + 1)
    return outline
