"""Other PDF readers on the pages that hold FinanceBench's evidence.

`python -m benchmarks.filings_peers [NAME...]`, where the peers are installed beside Passagework.
Each page is first copied into a file of its own, so that every reader does the same work.
"""

import logging
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import pypdfium2 as pdfium

from benchmarks.common import data, report
from benchmarks.filings import evidence_found, questions, read, rows_whole


def passagework(path: Path) -> str:
    return read(path).text


def pypdfium2(path: Path) -> str:
    return "\n".join(page.get_textpage().get_text_range() for page in pdfium.PdfDocument(path))


def pdf_oxide(path: Path) -> str:
    from pdf_oxide import PdfDocument

    return PdfDocument(str(path)).extract_text(0)


def pdf_inspector(path: Path) -> str:
    from pdf_inspector import process_pdf

    return process_pdf(str(path)).markdown or ""


def pdfplumber(path: Path) -> str:
    import pdfplumber

    with pdfplumber.open(path) as pdf:
        return "\n".join(page.extract_text() for page in pdf.pages)


def pypdf(path: Path) -> str:
    from pypdf import PdfReader

    return "\n".join(page.extract_text() for page in PdfReader(path).pages)


def markitdown(path: Path) -> str:
    return _markitdown().convert(path).text_content


@cache
def _markitdown() -> Any:
    from markitdown import MarkItDown

    return MarkItDown()


def docling(path: Path) -> str:
    """Its layout and table models, without OCR."""
    return _docling(models=True).convert(path).document.export_to_markdown()


def docling_native(path: Path) -> str:
    """Its pipeline that has no models, and so finds no tables."""
    return _docling(models=False).convert(path).document.export_to_markdown()


@cache
def _docling(models: bool) -> Any:
    from docling import document_converter as docling
    from docling.datamodel.base_models import InputFormat
    from docling.datamodel.pipeline_options import NativePdfPipelineOptions, PdfPipelineOptions

    if models:
        option = docling.PdfFormatOption(pipeline_options=PdfPipelineOptions(do_ocr=False))
    else:
        plain = NativePdfPipelineOptions(generate_page_images=False, generate_picture_images=False)
        option = docling.NativePdfFormatOption(pipeline_options=plain)
    return docling.DocumentConverter(format_options={InputFormat.PDF: option})


READERS: tuple[Callable[[Path], str], ...] = (
    *(passagework, pypdfium2, pdf_oxide, pdf_inspector, pdfplumber, pypdf),
    *(markitdown, docling_native, docling),
)


def layout_network() -> None:
    """Needs no download: untrained weights take as long as trained ones."""
    import torch
    from transformers import RTDetrV2Config, RTDetrV2ForObjectDetection

    torch.set_num_threads(1)
    network = RTDetrV2ForObjectDetection(RTDetrV2Config(num_labels=17)).eval()
    with torch.inference_mode():
        network(page := torch.rand(1, 3, 640, 640))
        began = time.process_time()
        for _ in range(5):
            network(page)
    speed = 5 / (time.process_time() - began)
    report("RT-DETR with ResNet-50 alone: pages a second of CPU time", f"{speed:.2f}")


def main(names: list[str]) -> None:
    logging.disable()
    asked = questions()
    with tempfile.TemporaryDirectory() as folder:
        files = {}
        for docid, page in sorted({(q["docid"], page) for q in asked for page in q["pages"]}):
            one = pdfium.PdfDocument.new()
            one.import_pages(pdfium.PdfDocument(data("financebench") / "files" / docid), [page - 1])
            files[docid, page] = Path(folder, f"{page}-{docid}")
            one.save(files[docid, page])
        for reader in READERS:
            if names and reader.__name__ not in names:
                continue
            try:
                reader(next(iter(files.values())))
            except Exception as error:
                print(f"{reader.__name__}: not run: {error!r:.200}")
                continue
            began = time.process_time()
            pages = {key: reader(path) for key, path in files.items()}
            speed = len(pages) / (time.process_time() - began)
            passed = sum(evidence_found(question, pages) >= 0.95 for question in asked)
            rows = rows_whole(asked, pages)
            name = reader.__name__
            report(f"{name}: 95% of the evidence on its page", f"{passed} of {len(asked)}")
            report(f"{name}: statement rows whole", f"{sum(rows.values())} of {len(rows)}")
            report(f"{name}: pages a second of CPU time, on {len(pages)} pages", f"{speed:.1f}")
    if not names or "layout_network" in names:
        layout_network()


if __name__ == "__main__":
    main(sys.argv[1:])
