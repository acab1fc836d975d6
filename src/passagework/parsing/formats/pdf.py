"""PDF, through its text layer."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import closing

import pypdfium2 as pdfium
from pypdfium2 import raw

from passagework.parsing import limits
from passagework.parsing.failures import FileError, too_large
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout
from passagework.parsing.records import Record


def read(item: Item) -> Iterator[Record]:
    assert item.disk is not None
    if item.disk.stat().st_size > limits.DOCUMENT_FILE_SIZE:
        raise FileError(too_large("the file", limits.DOCUMENT_FILE_SIZE))
    try:
        pdf = pdfium.PdfDocument(item.disk)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise FileError("encrypted: it needs a password", unreadable=True) from None
        raise

    layout = Layout()
    links: list[str] = []
    blank: list[int] = []
    with closing(pdf):
        for number in range(1, len(pdf) + 1):
            with closing(pdf[number - 1]) as page:
                text = page.get_textpage().get_text_range(errors="replace")
                links += _links(pdf, page)
            # PDFium marks a hyphen that only breaks a word across lines.
            text = re.sub("[\x02\ufffe]", "", text).replace("\r\n", "\n")
            layout.page = number
            layout.add(text)
            if not text.strip():
                blank.append(number)
        pages = len(pdf)
        try:
            info = pdf.get_metadata_dict()
        except UnicodeError:
            info = {}
    if not layout.text:
        raise FileError("scanned or blank: no page has a text layer; run OCR on it first")

    created = re.match(r"(?:D:)?(\d{8})", info.get("CreationDate", ""))
    metadata = {key.lower(): info.get(key) for key in ("Author", "Subject", "Keywords")}
    metadata |= {"pages": pages, "pages_without_text": blank}
    yield item.document(
        layout,
        title=info.get("Title", ""),
        date=created and created[1],
        metadata={key: value for key, value in metadata.items() if value},
        links=tuple(links),
    )


def _links(pdf: pdfium.PdfDocument, page: pdfium.PdfPage) -> Iterator[str]:
    position, link = ctypes.c_int(0), raw.FPDF_LINK()
    while raw.FPDFLink_Enumerate(page, position, link):
        action = raw.FPDFLink_GetAction(link)
        if action and (size := raw.FPDFAction_GetURIPath(pdf, action, None, 0)):
            buffer = ctypes.create_string_buffer(size)
            raw.FPDFAction_GetURIPath(pdf, action, buffer, size)
            yield buffer.value.decode(errors="replace")
