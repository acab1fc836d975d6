"""A PDF's reading order, structure and annotations."""

import io
from collections import Counter
from itertools import zip_longest

import pypdfium2 as pdfium
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pdf_pages import HEIGHT, WIDTH, Sheet, parts
from reportlab.lib.enums import TA_JUSTIFY
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.platypus import Paragraph

from passagework.parsing.formats import pdf as reader
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout, cells
from passagework.parsing.pdf.compose import Composition
from passagework.parsing.pdf.page import Page, Span, rows_of
from passagework.recipe import Ingest

WORDS = st.sampled_from(
    ["$", "(35)", "2030", "•", "1.", "Total", "long-", "and so it goes on", "S."]
)
SIZES = st.sampled_from([6, 10, 10, 10, 18])
BOLD = "Helvetica-Bold"
COLUMNS = (
    "The miller opens the sluice\nwhen the pond is full and\nshuts it again by dusk.",
    "Carters bring their grain in\nsacks that weigh as much\nas a yearling calf.",
    "Flour goes down the river\non flat boats that need no\nsail and hardly an oar.",
)
PROSE = (
    "Every gate on the towpath is checked by the warden once a week, and\n"
    "any hinge that squeaks is oiled before the next boat comes through."
)


def flat(text):
    return text.replace("\n", " ")


@pytest.fixture
def parse(save):
    def parse(sheet):
        path = save("a.pdf", sheet if isinstance(sheet, bytes) else sheet.pdf())
        item = Item(stream=None, path="a", docid="a", suffix=".pdf", options=Ingest(), disk=path)
        (document,) = reader.read(item)
        assert document.fidelity.lost == 0
        return document

    return parse


def table(document):
    return [
        cells(line) for k, t in parts(document, "kind") if k == "table" for line in t.split("\n")
    ]


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("drawn", ["by column", "by row", "backwards"])
def test_columns_are_read_one_after_another(parse, count, drawn):
    lines = [
        (line, 60 + 165 * column, 200 + 14 * row)
        for column in range(count)
        for row, line in enumerate(COLUMNS[column].split("\n"))
    ]
    order = {"by column": lines, "by row": sorted(lines, key=lambda line: line[2])}
    sheet = Sheet().text(PROSE, 60, 150)
    for line in order.get(drawn, lines[::-1]):
        sheet.text(*line)
    found = parse(sheet.text(PROSE, 60, 270)).text.split("\n\n")
    assert found == [flat(text) for text in (PROSE, *COLUMNS[:count], PROSE)]


def test_a_sentence_goes_on_in_the_next_column(parse):
    left = "The miller opens the sluice\nwhen the pond is full and\nshuts it again when the"
    right = "bell of the chapel rings for\nthe evening service, or else\nwhen the water fails."
    assert parse(Sheet().text(left).text(right, 240, 205)).text == flat(f"{left} {right}")


@pytest.mark.parametrize("page_turn", [0, 90, 180, 270])
@pytest.mark.parametrize("text_turn", [0, 90, 180, 270])
def test_rotation(parse, page_turn, text_turn):
    sheet = Sheet()
    sheet.canvas.translate(WIDTH / 2, HEIGHT / 2)
    sheet.canvas.rotate(text_turn)
    sheet.text(COLUMNS[0], -200, HEIGHT).text(COLUMNS[1], 0, HEIGHT)
    pdf = pdfium.PdfDocument(sheet.pdf())
    pdf[0].set_rotation(page_turn)
    pdf.save(out := io.BytesIO())
    assert parse(out.getvalue()).text == f"{flat(COLUMNS[0])}\n\n{flat(COLUMNS[1])}"


def test_a_watermark_stays_out_of_the_sentence(parse):
    sheet = Sheet().text(PROSE, y=400)
    sheet.canvas.rotate(45)
    assert parse(sheet.text("DRAFT", 400, 700, size=50)).text == f"{flat(PROSE)}\n\nDRAFT"


def test_lines_of_chinese_are_joined_without_a_space(parse):
    registerFont(UnicodeCIDFont("STSong-Light"))
    sheet = Sheet().text("磨坊主人每天清晨打开水\n闸让河水流进来。", font="STSong-Light")
    assert parse(sheet).text == "磨坊主人每天清晨打开水闸让河水流进来。"


def test_right_to_left_words_are_in_reading_order():
    shown = ["היום", "New", "York", "אל", "נוסעים", "אנחנו"]
    (row,) = rows_of(Span(word, 30 * at, 30 * at + 27, 0, 10) for at, word in enumerate(shown))
    assert row.whole.text.split() == ["אנחנו", "נוסעים", "אל", "New", "York", "היום"]


def test_justified_lines_are_no_table(parse):
    text = "An unquestionably overcomplicated lock misunderstands the straightforward boatman. " * 4
    sheet, style = Sheet(), ParagraphStyle("narrow", alignment=TA_JUSTIFY)
    paragraph = Paragraph(text, style)
    paragraph.wrap(140, 700)
    paragraph.drawOn(sheet.canvas, 72, 400)
    assert parse(sheet).text == text.strip()


def test_running_text_is_removed_and_the_sentence_joined(parse):
    sheet = Sheet()
    bodies = (
        "Before a flood the warden lifts the",
        "paddles of the weir.",
        "Mow.",
        "Dredge.",
        "Rest.",
    )
    for number, body in enumerate(bodies, 1):
        sheet.text("Canal Handbook", y=40).text(body)
        sheet.text(f"Part {'AABBC'[number - 1]}", y=800).text(str(number + 10), 500, 800).turn()
    document = parse(sheet)
    assert document.text.startswith("Before a flood the warden lifts the paddles of the weir.\n\n")
    assert parts(document, "page") == list(enumerate(bodies, 1))
    assert document.title == "Canal Handbook"
    assert document.metadata["running_text"] == ["Canal Handbook"]


def test_what_only_looks_like_running_text_stays(parse):
    lessons, labels = Sheet(), Sheet()
    for number in range(1, 5):
        lessons.text(f"Lesson {number}", y=80).text(PROSE).text(f"Total {number * 7}", y=760).turn()
        labels.text("Fragile", y=60).turn()
    text = parse(lessons).text
    assert (text.count("Lesson"), text.count("Total")) == (4, 4)
    assert parse(labels).text.count("Fragile") == 4


def test_a_footnote_does_not_split_a_word_that_crosses_pages(parse):
    sheet = (
        Sheet().text("The gates are shut for main-", y=700).text("1 Except in May.", y=740, size=8)
    )
    document = parse(sheet.turn().text("tenance every winter."))
    assert document.text == "1 Except in May.\n\nThe gates are shut for maintenance every winter."


@pytest.mark.parametrize(
    ("broken", "whole"),
    [
        ("a coal-\nfired boiler", "a coal-fired boiler"),
        ("valve ZK-\n208 leaks", "valve ZK-208 leaks"),
        ("the Anglo-\nSaxon ford", "the Anglo-Saxon ford"),
        ("more infor-\nmation here", "more information here"),
        ("a up-to-\ndate chart", "a up-to-date chart"),
        ("both short-\nand long-term", "both short- and long-term"),
        ("die Schleusen-\nkammer ist voll", "die Schleusenkammer ist voll"),
        ("re-cover or re-\ncover it", "re-cover or re-cover it"),
        ("lockside or lock-\nside paths", "lockside or lockside paths"),
        ("pages 10-\n12 only", "pages 10-12 only"),
    ],
)
def test_hyphens(parse, broken, whole):
    assert parse(Sheet().text(broken)).text == whole


def test_headings_lists_and_code_by_their_fonts(parse):
    sheet = Sheet("Microsoft Word - draft3.doc").text("Lock Keeping", y=100, font=BOLD, size=20)
    sheet.text("Gates", y=140, font=BOLD, size=14).text(PROSE, y=160)
    sheet.text("Hinges", y=200, font=BOLD).text("• Oil them\n• Wipe them", y=220)
    sheet.text("if dry:\n    oil(2)", y=270, font="Courier").text(
        "Paddles", y=320, font=BOLD, size=14
    )
    document = parse(sheet)
    assert document.title == "Lock Keeping"
    assert parts(document, "kind", "level") == [
        ("heading", 1, "Lock Keeping"),
        ("heading", 2, "Gates"),
        ("paragraph", 0, flat(PROSE)),
        ("heading", 3, "Hinges"),
        ("list", 0, "• Oil them\n• Wipe them"),
        ("code", 0, "if dry:\n    oil(2)"),
        ("heading", 2, "Paddles"),
    ]


def test_headings_by_the_outline(parse):
    sheet = Sheet("A true title").text(f"1 Gates\n{PROSE}\n1.1 Hinges\n{PROSE}")
    for level, name in enumerate(("Gates", "Hinges")):
        sheet.canvas.bookmarkPage(name)
        sheet.canvas.addOutlineEntry(name, name, level)
    document = parse(sheet)
    assert [part for part in parts(document, "level") if part[0]] == [
        (1, "1 Gates"),
        (2, "1.1 Hinges"),
    ]
    assert document.title == "A true title"


@pytest.mark.parametrize(
    "junk", ["", "untitled", "Document1", "scan_0042", "0001-23-45", "a b.pdf"]
)
def test_a_junk_title_gives_way_to_the_printed_one(parse, junk):
    assert parse(Sheet(junk).text("Tolls", y=100, size=18).text(PROSE)).title == "Tolls"


def test_a_statement_keeps_its_rows_columns_and_header(parse):
    rows = [
        ("(In pounds)", "2031", "2030", "2029"),
        ("Tolls", "1,204", "", "(87)"),
        ("Costs:",),
        ("Dredging of the basin and the",),
        ("lower reach", "310", "295", "—"),
        ("Total", "894", "(295)", "(87)"),
    ]
    sheet = Sheet().text(PROSE, y=140).text("Year to June", 372, 186).table(rows)
    document = parse(sheet.text("$", 280, 214).text(PROSE, y=300))
    assert [(b.kind, b.header_rows) for b in document.blocks][1:] == [
        ("table", 1),
        ("paragraph", 0),
    ]
    assert table(document) == [
        ["(In pounds)", "Year to June 2031", "Year to June 2030", "Year to June 2029"],
        ["Tolls", "$1,204", "", "(87)"],
        ["Costs:", "", "", ""],
        ["Dredging of the basin and the lower reach", "310", "295", "—"],
        ["Total", "894", "(295)", "(87)"],
    ]


@pytest.mark.parametrize("repeats_header", [False, True])
def test_a_long_table_has_its_header_on_every_page(parse, repeats_header):
    header, sheet, expected = ["Lock", "Rise", "Boats"], Sheet(), []
    for page, name in enumerate(("Ash", "Elm", "Oak")):
        rows = [[f"{name} {side}", f"{page}.5", str(40 + 9 * page)] for side in ("Top", "Foot")]
        sheet.table([header] * (repeats_header or not page) + rows, y=60).turn()
        expected += [header, *rows]
    assert table(parse(sheet)) == expected


def test_a_table_of_sentences_is_not_taken_for_columns(parse):
    rows = [("Risk", "Remedy"), COLUMNS[:2], COLUMNS[1:], COLUMNS[::2]]
    sheet = Sheet()
    for y, row in zip((170, 194, 246, 298), rows, strict=True):
        sheet.text(row[0], 72, y).text(row[1], 260, y)
    assert table(parse(sheet)) == [[flat(cell) for cell in row] for row in rows]


def test_a_table_drawn_by_column_is_still_rows(parse):
    columns = ("Name\nAsh\nElm\nOak", "Keeper\nMoss\n\nReed", "Rise\n2.5\n3.0\n1.5")
    sheet = Sheet()
    for at, column in enumerate(columns):
        sheet.text(column, 72 + 120 * at)
    expected = zip_longest(*(column.split("\n") for column in columns))
    assert table(parse(sheet)) == [list(row) for row in expected]


def test_a_footnote_mark_is_not_a_digit_of_its_figure(parse):
    sheet = Sheet()
    line = sheet.canvas.beginText(72, 600)
    line.textOut("It holds 450")
    line.setFont("Helvetica", 7)
    line.setRise(4)
    line.textOut("2")
    sheet.canvas.drawText(line)
    assert parse(sheet).text == "It holds 450 2"


def test_form_fields_and_notes(parse):
    sheet = (
        Sheet()
        .text("Boat:\nBerth:\nPass:", pitch=30)
        .text("Insured", 95, 290)
        .text("Sold", 95, 320)
    )
    form, y = sheet.canvas.acroForm, HEIGHT - 205
    form.textfield(name="f1", value="Kingfisher", x=110, y=y, height=18)
    form.choice(name="f2", value="n", options=[("North", "n")], x=110, y=y - 30, height=18)
    form.textfield(name="f3", value="secret", fieldFlags="password", x=110, y=y - 60, height=18)
    form.checkbox(name="f4", checked=True, x=72, y=y - 90, size=14)
    form.checkbox(name="f5", checked=False, x=72, y=y - 120, size=14)
    form.textfield(name="f6", tooltip="Cargo", value="slate", x=72, y=300)
    sheet.canvas.textAnnotation("Ask about the draught", (300, 300, 320, 320))
    words = "Boat: Kingfisher Berth: North Pass: [x] Insured Sold Cargo: slate"
    words += " Note: Ask about the draught"
    assert parse(sheet).text.replace("|", "").split() == words.split()


def test_fidelity_shows_what_the_layout_drops(save, monkeypatch):
    monkeypatch.setattr(reader, "rows_of", lambda spans, rows=reader.rows_of: rows(spans[:1]))
    path = save("a.pdf", Sheet().text("One two\nthree four five").pdf())
    (document,) = reader.read(
        Item(stream=None, path="a", docid="a", suffix=".pdf", options=Ingest(), disk=path)
    )
    assert (document.fidelity.words, document.fidelity.lost) == (5, 3)


@given(st.lists(st.tuples(WORDS, st.integers(0, 6), st.integers(0, 12), SIZES), max_size=60))
@settings(deadline=None, max_examples=150, derandomize=True)
def test_no_arrangement_of_words_loses_one(placed):
    spans = [Span(w, 45 * x, 45 * x + size * len(w) / 2, 9 * y, size) for w, x, y, size in placed]
    Composition([Page(1, rows_of(spans), 0, 800)], {}).write(1, layout := Layout())
    drawn = Counter(letter for word, *_ in placed for letter in word if letter.isalnum())
    assert not drawn - Counter(layout.text)
