"""Files that are one document each, and the child process that parses them."""

import io
import json
from email.message import EmailMessage

import docx
import openpyxl
import pptx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from warcio.warcwriter import WARCWriter

from passagework.parsing import limits
from passagework.parsing.files import FileReader
from passagework.parsing.records import Section
from passagework.recipe import Ingest, Source
from passagework.sources.listing import list_files
from passagework.workers import process_pool


def pdf(trailer=""):
    return f"""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R 4 0 R]/Count 2>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]>> endobj
4 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 5 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>
/Annots[<</Subtype/Link/Rect[0 0 9 9]/A<</S/URI/URI(https://example.org/)>>>>]>> endobj
5 0 obj <</Length 38>> stream
BT /F 12 Tf 9 99 Td (Second page) Tj ET
endstream endobj
trailer <</Root 1 0 R{trailer}>>
"""


def test_text_is_exact(read, save):
    assert read(save("README", "\ufeff a\r\nb 🦊\r\n")).texts == {"README": " a\r\nb 🦊\r\n"}


def test_markdown(read, save):
    body = "Intro [x](b.md)\r\n\r\n# The *top*\r\n```\r\n# code\r\n```\r\nNext\r\n----\r\nend"
    (document,) = read(
        save("a.md", f"---\r\ndate: 2024-03-15\r\ntag: x\r\n---\r\n{body}")
    ).documents
    text = "Intro x\n\nThe top\n\n# code\n\nNext\n\nend"
    assert (document.text, document.title, document.date) == (text, "The top", "2024-03-15")
    assert (document.metadata, document.links) == ({"tag": "x"}, ("b.md",))
    assert document.sections == (
        Section(text.index("The"), heading="The top"),
        Section(text.index("Next"), heading="Next"),
    )


def test_html(read, save, drive):
    page = """<meta charset="windows-1252"><title>Café</title><script>var x</script>
    <nav><a href="/">Start</a></nav><div class="menu"><a href="/a">About us</a></div>
    <h1>Leave</h1><p>See the <a href="rules.html">rules</a>.</p>
    <table><tr><th>Years</th><th>Days</th></tr><tr><td>5</td><td><p>28</p></td></tr></table>
    <div class="menu">Soup</div><div id="footer">Copyright</div>"""
    save("a.html", page.encode("cp1252"))
    save("b.html", "<html><body> </body></html>")
    result = read(drive)
    (document,) = result.documents
    assert document.text == "Leave\n\nSee the rules.\n\nYears | Days\n5 | 28\n\nSoup"
    assert (document.title, document.sections) == ("Café", (Section(0, heading="Leave"),))
    assert "rules.html" in document.links
    assert result.reasons == {"b.html": "empty: no text"}


def test_pdf(read, save, drive):
    save("a.pdf", pdf())
    key = "<" + "ab" * 32 + ">"
    save("locked.pdf", pdf(f"/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O{key}/U{key}>>"))
    result = read(drive)
    (document,) = result.documents
    assert (document.text, document.sections) == ("Second page", (Section(0, page=2),))
    assert document.metadata == {"pages": 2, "pages_without_text": [1]}
    assert document.links == ("https://example.org/",)
    assert result.reasons["locked.pdf"].startswith("encrypted")


def test_office(read, drive):
    word = docx.Document()
    word.add_heading("Plan", 1)
    insertion = parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>inserted</w:t></w:r></w:ins>")
    word.add_paragraph("Tracked: ")._p.append(insertion)
    for cell, text in zip(word.add_table(1, 2).rows[0].cells, "ab", strict=True):
        cell.text = text
    word.sections[0].footer.paragraphs[0].text = "Confidential"
    word.save(drive / "a.docx")

    deck = pptx.Presentation()
    for title in ("One", "Two"):
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = title
    slide.shapes.add_table(1, 1, 0, 0, 99, 99).table.cell(0, 0).text = "cell"
    slide.notes_slide.notes_text_frame.text = "notes"
    deck.save(drive / "b.pptx")

    book = openpyxl.Workbook()
    book.active.title = "Costs"
    book.active.append(["chairs", 120])
    sheet = book.create_sheet()
    for row in (["Export"], [], ["ID", "Text"], [7, "seven"], [8, "eight"]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(drive / "c.xlsx")

    result = read(drive)
    assert result.texts == {
        "a.docx": "Plan\n\nTracked: inserted\n\na | b\n\nConfidential",
        "b.pptx": "One\n\nTwo\n\ncell\n\nnotes",
        "007": "seven",
        "8": "eight",
        "c.xlsx": "Costs\n\nchairs | 120",
    }
    assert result.documents[0].title == "Plan"
    assert result.documents[1].sections == (Section(0, 1, "One"), Section(5, 2, "Two"))
    assert result.documents[-1].sections == (Section(0, heading="Costs"),)
    json.dumps([document.metadata for document in result.documents])


def test_email_and_mailbox(read, save, drive):
    message = EmailMessage()
    message["Subject"], message["From"] = "Grüße", "a@example.org"
    message["Date"] = "Fri, 15 Mar 2024 10:00:00 +0100"
    message.set_content("Plain café", charset="latin-1")
    message.add_alternative("<p>Rich café</p>", subtype="html")
    message.add_attachment(pdf().encode(), "application", "pdf", filename="report.pdf")
    save("a.eml", message.as_bytes())
    start = "From a@example.org Fri Mar 15 10:00:00 2024\n"
    save("b.mbox", f"{start}To: b\n\n>From here\n\n{start}Content-Type: text/html\n\n<p>Rich")
    result = read(drive)
    assert result.texts == {
        "a.eml": "Plain café",
        "a.eml/report.pdf": "Second page",
        "b.mbox#1": "From here",
        "b.mbox#2": "Rich",
    }
    first = result.documents[0]
    assert (first.title, first.date) == ("Grüße", "2024-03-15T10:00:00+01:00")
    assert first.metadata == {"from": "a@example.org"}


def test_warc(read, save):
    out = io.BytesIO()
    writer = WARCWriter(out, gzip=False)
    for status, body in (("404 Not Found", b"gone"), ("200 OK", b"caf\xe9"), ("200 OK", b"x" * 99)):
        head = f"HTTP/1.1 {status}\r\nContent-Type: text/plain; charset=latin-1\r\n\r\n".encode()
        payload = io.BytesIO(head + body)
        writer.write_record(writer.create_warc_record("http://example.org/", "response", payload))
    result = read(save("a.warc", out.getvalue()[:-50]))
    assert result.texts["a.warc#2"] == "café"
    assert "404" in result.rejects[0].reason
    assert result.rejects[-1].unreadable


def test_bad_files_are_rejects(read, save, drive):
    suffixes = ("docx", "json", "parquet", "pdf", "pptx", "tar", "warc", "xlsx", "zip")
    corrupt = [f"a.{suffix}" for suffix in suffixes]
    for name in corrupt:
        save(name, "not what its name says")
    save("locked.docx", b"\xd0\xcf\x11\xe0" + bytes(600))
    save("empty.pdf", "")
    save("song.mp3", b"ID3\x00")
    result = read(drive)
    assert result.documents == []
    assert {r.path: (r.reason.split()[0], r.unreadable) for r in result.rejects} == {
        **dict.fromkeys(corrupt, ("corrupt", True)),
        "locked.docx": ("encrypted,", True),
        "empty.pdf": ("empty", False),
        "song.mp3": ("unsupported", False),
    }
    assert not any(reject.transient for reject in result.rejects)


def test_a_slow_parser_is_stopped_and_replaced(save, tmp_path, monkeypatch):
    path = save("a.pdf", pdf())
    (file,) = list_files(Source(path=str(path)), Ingest(), tmp_path)
    with FileReader(Ingest(), tmp_path) as reader:
        with monkeypatch.context() as patch:
            patch.setattr(limits, "PARSE_SECONDS", 0.001)
            (reject,) = reader.read(path, file)
        (document,) = reader.read(path, file)
    assert (reject.unreadable, reject.transient) == (True, True)
    assert document.text == "Second page"


def test_the_reader_works_inside_a_pool_worker(save, tmp_path):
    path = save("a.pdf", pdf())
    (file,) = list_files(Source(path=str(path)), Ingest(), tmp_path)
    # A worker cannot import this module, so it gets the code as text.
    code = "with Reader(options, scratch) as r: assert next(r.read(path, file)).text"
    names = {"Reader": FileReader, "options": Ingest(), "scratch": tmp_path}
    with process_pool(1) as pool:
        pool.submit(exec, code, names | {"path": path, "file": file}).result()
