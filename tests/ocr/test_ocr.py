"""The engine on small drawn pages, and its results put into documents."""

import json
import subprocess
import sys

import pytest
from pdf_pages import Sheet, encoded, parts
from PIL import Image

from passagework.ocr import OcrError, engine_id, load_ocr, recognizer, with_pages
from passagework.parsing.layout import Layout
from passagework.parsing.records import Document, Fidelity

NOTICE = (
    "The ferry leaves the north quay at seven, and\nreturns from the island before the tide turns."
)


@pytest.fixture(scope="module")
def ocr():
    with pytest.MonkeyPatch.context() as patch:
        # These pictures are a small part of a page.
        patch.setattr(recognizer, "_DETECTION_PIXELS", 200_000)
        yield load_ocr("en")


def document(*pages):
    """A page is its text, or None for a scan."""
    layout = Layout()
    for layout.page, text in enumerate(pages, 1):
        layout.add_scan(b"") if text is None else layout.add(text)
    return Document(docid="a", path="a", text=layout.text, blocks=layout.blocks, scans=layout.scans)


def recognised(*lines, illegible=0):
    """Each line is its text and its place down a page that is 1,000 high."""
    placed = [[text, 100, 100 + 8 * len(text), y, 20] for text, y in lines]
    return json.dumps({"top": 0, "bottom": 1000, "lines": placed, "illegible": illegible})


@pytest.mark.parametrize("turn", [0, 4, 90, 180, 270])
def test_a_page_is_read_whichever_way_it_lies(ocr, turn):
    image = Sheet().text(NOTICE).image(150).crop((120, 360, 660, 480))
    image = image.rotate(turn, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    read = with_pages(document(None), {1: ocr.read(encoded(image))})
    assert read.text == NOTICE.replace("\n", " ")


def test_a_scanned_table_keeps_its_columns(ocr):
    rows = [("Ticket", "Summer", "Winter"), ("Adult", "12.50", "9.00"), ("Bicycle", "", "2.25")]
    sheet = Sheet().text("Ferry fares", y=160, size=22).table(rows, (200, 280))
    image = sheet.image(150).crop((120, 270, 620, 500))
    read = with_pages(document(None), {1: ocr.read(encoded(image))})
    table = "\n".join(" | ".join(row) for row in rows)
    assert parts(read, "kind") == [("heading", "Ferry fares"), ("table", table)]
    assert read.title == "Ferry fares"


def test_no_words_is_a_result_and_a_broken_image_is_an_error(ocr):
    read = with_pages(document(None), {1: ocr.read(encoded(Image.linear_gradient("L")))})
    assert (read.text, read.scans) == ("", ())
    with pytest.raises(OcrError, match="OCR failed"):
        ocr.read(b"not an image")


def test_a_script_that_the_model_lacks_fails_by_name():
    with pytest.raises(OcrError, match="'ru'"):
        load_ocr("ru").read(b"")
    assert engine_id("en") == engine_id("de") != engine_id("ru")


def test_naming_the_engine_loads_nothing_heavy():
    code = "import sys, passagework.ocr as o; o.engine_id('en'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"rapidocr", "onnxruntime", "cv2", "pypdfium2", "numpy"} & set(loaded)


def test_pages_are_spliced_in_order_and_the_rest_wait():
    pages = {
        n: recognised((f"Scan {name}.", 500))
        for n, name in ((1, "a"), (3, "b"), (4, "c"), (6, "d"))
    }
    whole = document(None, "Typed.", None, None, "More.", None)
    some = with_pages(whole, {n: pages[n] for n in (1, 4)})
    assert some.text == "Scan a.\n\nTyped.\n\nScan c.\n\nMore."
    assert [scan.page for scan in some.scans] == [3, 6]
    expected = list(enumerate(["Scan a.", "Typed.", "Scan b.", "Scan c.", "More.", "Scan d."], 1))
    assert parts(with_pages(some, pages), "page") == expected
    assert parts(with_pages(whole, pages), "page") == expected
    assert with_pages(whole, {2: pages[1]}) is whole


def test_scans_lose_their_running_text_and_join_their_sentences():
    bodies = ("The skipper rings the", "bell in fog.", "Dogs ride free.")
    pages = {
        number: recognised(("Island Ferries", 40), (body, 400), (str(number), 960))
        for number, body in enumerate(bodies, 1)
    }
    read = with_pages(document(None, None, None), pages)
    assert read.text == "The skipper rings the bell in fog.\n\nDogs ride free."


def test_illegible_lines_count_as_lost_words():
    read = with_pages(document("Typed.", None), {2: recognised(("Two words", 400), illegible=6)})
    assert read.fidelity == Fidelity(8, 6, "(illegible lines on page 2)")


def test_an_s_is_a_dollar_sign_only_among_dollars():
    money = with_pages(document(None), {1: recognised(("It rose from $1.2 to S1.6 million.", 400))})
    paper = with_pages(document(None), {1: recognised(("See table S1.6 below.", 400))})
    assert (money.text, paper.text) == (
        "It rose from $1.2 to $1.6 million.",
        "See table S1.6 below.",
    )
