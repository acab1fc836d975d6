"""RTF, OpenDocument, Office 97 and Outlook."""

import io
import struct
import zipfile
from datetime import UTC, date, datetime

import compressed_rtf
import msgforge
import xlwt
from msgforge._builder import _OleWriter

from passagework.parsing.reasons import group

RTF = rb"""{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}}{\stylesheet{\s0 Normal;}{\s2\b Heading 1;}}
{\info{\title Caf\'e9 rules}}
\pard\s2 Prices\par
\pard\s0 A {\b tart} costs \'804 in \u1057?\u1086?\u1095?\u1080?.\par
\trowd\cellx1\cellx2\cellx3\pard\intbl item\cell small\cell large\cell\row
\trowd\cellx1\cellx2\cellx3\pard\intbl tea\cell\cell 3\cell\row}"""
SPACES = " ".join(
    f'xmlns:{short}="urn:oasis:names:tc:opendocument:xmlns:{short.replace("draw", "drawing")}:1.0"'
    for short in ("office", "text", "table", "draw", "presentation")
)


def shape(document):
    return [(block.kind, document.text[block.start : block.end]) for block in document.blocks]


def package(kind, body, prolog="", manifest=""):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", f"application/vnd.oasis.opendocument.{kind}")
        archive.writestr("META-INF/manifest.xml", f"<manifest>{manifest}</manifest>")
        inner = f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
        root = f"<office:document-content {SPACES}>{inner}</office:document-content>"
        archive.writestr("content.xml", prolog + root)
    return data.getvalue()


def table(*rows, name="T"):
    cell = "<table:table-cell><text:p>{}</text:p></table:table-cell>".format
    lines = (f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    return f'<table:table table:name="{name}">{"".join(lines)}</table:table>'


def compound(streams):
    writer = _OleWriter()

    def add(folder, entries):
        for name, value in entries.items():
            if isinstance(value, dict):
                add(writer.add_storage(folder, name), value)
            else:
                writer.add_stream(folder, name, value)

    add(writer.root, streams)
    return writer.build()


def word97(text, flags=0):
    """The file's header, its text, and a table of one piece that points to the text."""
    pieces = struct.pack("<BIIIHIH", 2, 16, 0, len(text), 0, 2048, 0)
    header = bytearray(2048)
    struct.pack_into("<HH", header, 0, 0xA5EC, 0xC1)
    for offset, value in {10: flags | 0x1000, 32: 14, 62: 22, 152: 93}.items():
        struct.pack_into("<H", header, offset, value)
    struct.pack_into("<I", header, 76, len(text))
    struct.pack_into("<II", header, 418, 0, len(pieces))
    return compound({"WordDocument": bytes(header) + text.encode("utf-16-le"), "0Table": pieces})


def powerpoint97(*slides):
    def record(kind, body, version=0):
        return struct.pack("<HHI", version, kind, len(body)) + body

    def text(role, words):
        return record(3999, struct.pack("<I", role)) + record(4000, words.encode("utf-16-le"))

    listed = b"".join(
        record(1011, struct.pack("<5I", number, 0, 2, 256 + number, 0))
        + text(0, title)
        + text(1, body)
        for number, (title, body) in enumerate(slides, 2)
    )
    stream = record(1000, record(4080, listed, 15), 15)
    offsets = [0]
    for _ in slides:
        offsets.append(len(stream))
        stream += record(1006, record(1007, bytes(24), 2), 15)
    directory = record(6002, struct.pack(f"<I{len(offsets)}I", len(offsets) << 20 | 1, *offsets))
    edit = record(4085, struct.pack("<7I", 256, 3 << 24, 0, len(stream), 1, len(offsets), 1))
    user = struct.pack("<3I2H2BH", 20, 0xE391C05F, len(stream + directory), 0, 0x3F4, 3, 0, 0)
    streams = {"PowerPoint Document": stream + directory + edit, "Current User": record(4086, user)}
    return compound(streams)


def excel97(*rows):
    book, data = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Stock")
    formats = {int: "000", date: "dd/mm/yyyy"}
    for number, row in enumerate(rows):
        for column, value in enumerate(row):
            sheet.write(number, column, value, xlwt.easyxf("", formats.get(type(value), "General")))
    book.save(data)
    return data.getvalue()


def properties(header, values):
    """The streams of an Outlook message or attachment."""
    streams = {"__properties_version1.0": bytes(header)}
    for number, value in values.items():
        kind, data = (0x1F, value.encode("utf-16-le")) if isinstance(value, str) else (0x102, value)
        streams[f"__substg1.0_{number:04X}{kind:04X}"] = data
        streams["__properties_version1.0"] += struct.pack("<HHIQ", kind, number, 6, len(data))
    return streams


def test_rtf(read, save, drive):
    save("a.rtf", RTF)
    save("b.doc", RTF)
    first, renamed = read(drive).documents
    assert shape(first) == [
        ("heading", "Prices"),
        ("paragraph", "A tart costs €4 in Сочи."),
        ("table", "item | small | large\ntea |  | 3"),
    ]
    assert (first.title, first.fidelity.words, first.fidelity.lost) == ("Café rules", 12, 0)
    assert renamed.text == first.text


def test_opendocument_text(read, save):
    item = "<text:list-item><text:p>{}</text:p></text:list-item>".format
    note = "<text:note-citation>1</text:note-citation><text:note-body><text:p>Rye</text:p>"
    body = (
        '<text:h text:outline-level="1">Bread</text:h><text:p>Mix <text:span>we</text:span>ll'
        f'<text:note text:id="n" text:note-class="footnote">{note}</text:note-body></text:note>.'
        f"</text:p><text:list>{item('Flour')}{item('Salt')}</text:list>"
    ) + table(["kind", "hours", "oven"], ["white", "", "hot"])
    (document,) = read(save("a.odt", package("text", body))).documents
    assert shape(document) == [
        ("heading", "Bread"),
        ("paragraph", "Mix well."),
        ("list", "- Flour\n- Salt"),
        ("table", "kind | hours | oven\nwhite |  | hot"),
        ("paragraph", "Rye"),
    ]
    assert (document.title, document.fidelity.words, document.fidelity.lost) == ("Bread", 11, 0)


def test_opendocument_slides(read, save):
    frame = (
        '<draw:frame presentation:class="{}"><draw:text-box><text:p>{}</text:p></draw:text-box>'
        "</draw:frame>"
    ).format
    pages = (frame("title", "Plan") + frame("subtitle", "Soon"), "", frame("subtitle", "Later"))
    body = "".join(f"<draw:page>{page}</draw:page>" for page in pages)
    (document,) = read(save("a.odp", package("presentation", body))).documents
    assert document.text == "Plan\n\nSoon\n\nLater"
    assert [(one.page, one.heading) for one in document.sections] == [(1, "Plan"), (3, None)]
    assert (document.fidelity.words, document.fidelity.lost) == (3, 0)


def test_spreadsheets(read, save, drive):
    save("rows.ods", package("spreadsheet", table(["Export"], ["id", "text"], ["01", "Nails"])))
    save("rows.xls", excel97([], ["id", "text", "date"], [7, "Screws", date(2024, 3, 1)]))
    save(
        "sheet.ods", package("spreadsheet", table(["a", "b", "c"], ["x", "", "1.5"], name="Stock"))
    )
    save("sheet.xls", excel97(["a", "b", "c"], ["x", "", 1.5]))
    save("tabs.xls", "id\ttext\n3\tBolts\n")
    nails, screws, *sheets, bolts = read(drive).documents
    assert [(one.docid, one.text, one.record) for one in (nails, screws, bolts)] == [
        ("01", "Nails", 3),
        ("007", "Screws", 3),
        ("3", "Bolts", 2),
    ]
    assert screws.date == "2024-03-01"
    expected = [("heading", "Stock"), ("table", "a | b | c\nx |  | 1.5")]
    assert [(shape(one), one.blocks[1].sheet) for one in sheets] == [(expected, "Stock")] * 2
    assert all(one.fidelity.words >= 5 and not one.fidelity.lost for one in sheets)


def test_word_and_powerpoint_97(read, save, drive):
    save("a.doc", word97("Première ligne\rВторая\r"))
    save("b.ppt", powerpoint97(("Plan", "Soon"), ("Costs", "Low")))
    letter, deck = read(drive).documents
    assert shape(letter) == [("paragraph", "Première ligne"), ("paragraph", "Вторая")]
    assert deck.text.split() == ["Plan", "Soon", "Costs", "Low"]
    assert [(one.page, one.heading) for one in deck.sections] == [(1, "Plan"), (2, "Costs")]
    assert [(one.fidelity.words, one.fidelity.lost) for one in (letter, deck)] == [(3, 0), (4, 0)]


def test_outlook(read, save, drive):
    sent = datetime(2024, 3, 1, 9, tzinfo=UTC)
    people = {"sender": "desk@example.org", "to": [("all@example.org", "Staff, all")]}
    message = msgforge.Message("Réunion", text_body="À midi.", sent=sent, **people)
    save("a.msg", message.attach_bytes("menu.txt", b"Soup").as_bytes())
    inner = properties(24, {0x37: "Inner", 0x1013: b"<p>Only <b>markup</b></p>"})
    attachment = properties(8, {}) | {"__substg1.0_3701000D": inner}
    outer = properties(32, {0x1009: compressed_rtf.compress(rb"{\rtf1 Only rich text}")})
    save("b.msg", compound(outer | {"__attach_version1.0_#00000000": attachment}))
    result = read(drive)
    assert result.texts == {
        "a.msg": "À midi.",
        "a.msg/menu.txt": "Soup",
        "b.msg": "Only rich text",
        "b.msg/attachment.eml": "Only markup",
    }
    mail = result.documents[0]
    assert (mail.title, mail.date, mail.fidelity.lost) == ("Réunion", sent.isoformat(), 0)
    assert mail.metadata["to"] == '"Staff, all" <all@example.org>'
    assert "desk@example.org" in mail.metadata["from"]


def test_broken_and_hostile_files_are_named(read, save, drive):
    whole = {
        "rtf": RTF,
        "odt": package("text", "<text:p>x</text:p>"),
        "xls": excel97(["x"]),
        "doc": word97("x\r"),
        "ppt": powerpoint97(("x", "y")),
        "msg": msgforge.Message("x", text_body="y").as_bytes(),
    }
    for suffix, data in whole.items():
        save(f"cut.{suffix}", data[: len(data) // 3])
        save(f"junk.{suffix}", bytes(range(256)))
    save("short.msg", msgforge.Message("x").attach_bytes("a.txt", b"x" * 9000).as_bytes()[:-1024])
    save("locked.odt", package("text", "", manifest="<encryption-data/>"))
    save("locked.doc", word97("x\r", flags=0x100))
    repeated = table(["x"]).replace("-row>", '-row table:number-rows-repeated="1000000">', 1)
    repeated = repeated.replace("-cell>", '-cell table:number-columns-repeated="16000">', 1)
    save("repeated.ods", package("spreadsheet", repeated))
    save("deep.odt", package("text", "<text:section>" * 5000 + "</text:section>" * 5000))
    save("deep.rtf", rb"{\rtf1" + b"{" * 100_000 + b"}" * 100_001)
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    prolog = f'<!DOCTYPE d [<!ENTITY e0 "lol">{entities}]>'
    save("entities.odt", package("text", "<text:p>&e10;</text:p>", prolog))
    save("z.rtf", RTF)
    result = read(drive)
    assert list(result.texts) == ["z.rtf"]
    assert set(result.reasons) == {path.name for path in drive.iterdir()} - {"z.rtf"}
    groups = {path: group(reason) for path, reason in result.reasons.items()}
    assert (groups["locked.odt"], groups["locked.doc"]) == ("encrypted", "encrypted")
    assert groups["repeated.ods"] == "too large"
    assert "soffice --convert-to docx" in result.reasons["junk.doc"]
    assert not any(reject.transient for reject in result.rejects)
