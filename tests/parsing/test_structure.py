"""Typed blocks and their positions, from each marked-up format but HTML."""

import json
import zipfile
from email.message import EmailMessage

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.comments import Comment
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

SAVED = {"lf": lambda text: text, "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n")}


@pytest.fixture
def one(read):
    def one(path):
        result = read(path)
        assert result.rejects == []
        (document,) = result.documents
        assert document.fidelity.words and not document.fidelity.lost, document.fidelity
        return document

    return one


def outline(document, position="line"):
    """A heading's level, or a table's header rows, follows its kind."""
    return [
        (f"{b.kind}{b.level or b.header_rows or ''}", getattr(b, position), text)
        for b in document.blocks
        for text in [document.text[b.start : b.end]]
    ]


@pytest.mark.parametrize("saved", SAVED)
def test_markdown(one, save, saved):
    source = r"""---
tag: x
---
# Gates<a name="top"></a>

Set max\_level \(m\) in **<region>**, see [the
rota](rota.md) &amp; $a*b*c$.[^1]

## Care {#care}
1. Oil
1. Run:
   ```sh
   oil \
     --all
   ```

| Part | Use |
|---|---|
| | `a|b` |

## Two words
!!! note
    Mind the <script> tag and `</script>`.

<details><summary>More</summary><!-- unseen -->Inside</details>

[^1]: Weekly
"""
    document = one(save("a.md", SAVED[saved](source)))
    assert outline(document) == [
        ("heading1", 4, "Gates"),
        ("paragraph", 6, "Set max_level (m) in <region>, see the rota & $a*b*c$.[1]"),
        ("heading2", 9, "Care"),
        ("list", 10, "1. Oil\n2. Run:"),
        ("code", 13, "oil \\\n  --all"),
        ("table1", 17, "Part | Use\n| a|b"),
        ("heading2", 21, "Two words"),
        ("paragraph", 22, "Note"),
        ("paragraph", 23, "Mind the <script> tag and </script>."),
        ("paragraph", 25, "More"),
        ("paragraph", 25, "Inside"),
        ("paragraph", 27, "[1] Weekly"),
    ]
    assert [b.anchor for b in document.blocks if b.level] == ["top", "care", "two-words"]
    assert (document.title, document.links) == ("Gates", ("rota.md",))


@pytest.mark.parametrize("saved", SAVED)
def test_restructured_text(one, save, saved):
    secret = save("secret.txt", "private words")
    source = f"""=====
Gates
=====

.. |name| replace:: Lock Nine
.. a comment

At |name|, call :func:`~locks.drain` or see `the rota <rota.html>`_.

Care
----

.. function:: drain(*gates)
   :noindex:

   Empties the *basin*.

.. note:: Mind
   the gap.

.. code-block:: python
   :linenos:

   if high:
       drain()

#. Oil
#. Paint

+------+-----+
| Part | Use |
+======+=====+
|      | a   |
+------+-----+

.. include:: {secret}
.. raw:: html
   :file: {secret}
.. csv-table::
   :file: {secret}
"""
    document = one(save("a.rst", SAVED[saved](source)))
    assert outline(document) == [
        ("heading1", 2, "Gates"),
        ("paragraph", 8, "At Lock Nine, call drain or see the rota."),
        ("heading2", 10, "Care"),
        ("paragraph", 13, "drain(*gates)"),
        ("paragraph", 16, "Empties the basin."),
        ("paragraph", 18, "Note: Mind the gap."),
        ("code", 24, "if high:\n    drain()"),
        ("list", 27, "1. Oil\n2. Paint"),
        ("table1", 30, "Part | Use\n| a"),
    ]
    assert (document.title, document.links) == ("Gates", ("rota.html",))
    assert document.blocks[2].anchor == "care"


def test_restructured_text_that_does_not_parse_is_kept(one, save):
    text = one(save("a.rst", "+---+\n| crooked table |\n+---+\n\nAn *open star.\n")).text
    assert text == "+---+\n| crooked table |\n+---+\n\nAn *open star."
    assert one(save("b.rst", "*a* " * 2_000)).text == ("*a* " * 2_000).strip()


@pytest.mark.parametrize("saved", SAVED)
def test_asciidoc(one, save, saved):
    source = """= Gates
:name: Lock Nine
// a comment

At {name}, *never* set `max_level` by _hand_: see
link:rota.html[the rota] and <<care,below>>. Use C++ or a_b_c.

[[care]]
== Care

. Oil
** hinges
. Run:
+
[source,sh]
----
== not a heading
  oil
----
. Paint

[cols="3*",options="header"]
|===
|Role |In |Out
.2+|Keeper
|
|X
2+|a \\| b
|===

include::secret.txt[]

Old style
~~~~~~~~~
Paddle::
  Lets water in.
"""
    save("secret.txt", "private words")
    document = one(save("a.adoc", SAVED[saved](source)))
    sentence = "At Lock Nine, never set max_level by hand: see the rota and below."
    assert outline(document) == [
        ("heading1", 1, "Gates"),
        ("paragraph", 5, f"{sentence} Use C++ or a_b_c."),
        ("heading2", 9, "Care"),
        ("list", 11, "1. Oil\n  - hinges\n2. Run:"),
        ("code", 17, "== not a heading\n  oil"),
        ("list", 20, "3. Paint"),
        ("table1", 24, "Role | In | Out\nKeeper |  | X\nKeeper | a \\| b | a \\| b"),
        ("heading3", 33, "Old style"),
        ("paragraph", 35, "Paddle"),
        ("paragraph", 36, "Lets water in."),
    ]
    assert [b.anchor for b in document.blocks if b.level] == ["_gates", "care", "_old_style"]
    assert document.links == ("rota.html",)


def test_notebook(one, read, save):
    table = "<style>p{}</style><table><tr><th><th>level<tr><th>0<td>4</table>"
    outputs = [
        {"output_type": "stream", "text": ["10%\r100%\n", "\x1b[31mdone\x1b[0m\n"]},
        {"data": {"image/png": "AAAA", "text/plain": "<Figure>"}},
        {"data": {"text/html": table, "text/plain": "level 0 4"}},
        {"ename": "KeyError", "evalue": "gate", "traceback": ["long"]},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Tide levels\n", "By *hour*."]},
        {"cell_type": "code", "source": "if a:\n    b()", "outputs": outputs},
    ]
    assert outline(one(save("a.ipynb", json.dumps({"cells": cells}))), "anchor") == [
        ("heading1", "Tide-levels", "Tide levels"),
        ("paragraph", None, "By hour."),
        ("code", None, "if a:\n    b()"),
        ("code", None, "100%\ndone"),
        ("table1", None, "| level\n0 | 4"),
        ("code", None, "KeyError: gate"),
    ]
    assert "nbconvert" in read(save("b.ipynb", '{"worksheets": []}')).reasons["b.ipynb"]


def test_epub(one, read, drive):
    files = {
        "META-INF/container.xml": '<container><rootfile full-path="b/c.opf"/></container>',
        "b/c.opf": """<package xmlns="urn:o" xmlns:dc="urn:d"><metadata><dc:title>Locks</dc:title>
        <dc:creator>The harbour office</dc:creator></metadata><manifest>
        <item id="a" href="a%201.xhtml"/><item id="z" href="../z.xhtml"/>
        <item id="n" href="n.xhtml" properties="nav"/></manifest>
        <spine><itemref idref="n"/><itemref idref="z"/><itemref idref="a"/></spine></package>""",
        "z.xhtml": '<?xml version="1.0"?><html><head><title/></head><body><h1>First</h1></body>',
        "b/a 1.xhtml": "<p>Café</p>",
    }
    locked = {"META-INF/encryption.xml": '<e><CipherReference URI="z.xhtml"/></e>'}
    cut = {name: text for name, text in files.items() if name != "z.xhtml"}
    for name, members in (("a", files), ("drm", files | locked), ("cut", cut)):
        with zipfile.ZipFile(drive / f"{name}.epub", "w") as book:
            for member, text in members.items():
                book.writestr(member, text)
    document = one(drive / "a.epub")
    assert outline(document) == [("heading1", None, "First"), ("paragraph", None, "Café")]
    assert (document.title, document.metadata["author"]) == ("Locks", "The harbour office")
    reasons = read(drive).reasons
    assert "DRM" in reasons["drm.epub"] and "z.xhtml is missing" in reasons["cut.epub"]


def test_word(one, drive):
    word = docx.Document()
    word.styles.add_style("Clause", 1).base_style = word.styles["Heading 2"]
    word.styles.add_style("Source Code", 1)
    word.part.numbering_part.element.extend(
        parse_xml(f"""<w:x {nsdecls("w")}><w:abstractNum w:abstractNumId="90">
        <w:lvl w:ilvl="0"><w:start w:val="4"/><w:lvlText w:val="%1."/></w:lvl>
        <w:lvl w:ilvl="1"><w:start w:val="1"/><w:numFmt w:val="lowerLetter"/>
        <w:lvlText w:val="%1(%2)"/></w:lvl></w:abstractNum>
        <w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num></w:x>""")
    )
    for text, style, depth in (("Fees", "Clause", 0), ("Day", None, 1), ("Night", None, 1)):
        numbering = word.add_paragraph(text, style)._p.get_or_add_pPr().get_or_add_numPr()
        numbering.get_or_add_ilvl().val, numbering.get_or_add_numId().val = depth, 90
    word.add_paragraph("Rope", "List Bullet")
    for line in ("if a:", "    b"):
        word.add_paragraph(line, "Source Code")
    power = word.add_paragraph("Up to 10")
    power.add_run("3").font.superscript = True
    word.add_comment(power.runs, "Check this")
    table = word.add_table(3, 3)
    table.cell(0, 1).merge(table.cell(0, 2)).text = "Gate"
    table.cell(1, 0).merge(table.cell(2, 0)).text = "Keeper"
    table.cell(1, 1).text = table.cell(2, 2).text = "X"
    word.save(drive / "a.docx")
    assert [(kind, text) for kind, _, text in outline(one(drive / "a.docx"))] == [
        ("heading2", "4. Fees"),
        ("list", "4(a) Day\n  4(b) Night\n- Rope"),
        ("code", "if a:\n    b"),
        ("paragraph", "Up to 10^3"),
        ("table1", "| Gate | Gate\nKeeper | X |\nKeeper |  | X"),
        ("paragraph", "Check this"),
    ]


def test_slides(one, drive):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Plan", "Oil\nHinges"
    slide.placeholders[1].text_frame.paragraphs[1].level = 1
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    table = shapes.add_table(2, 3, 0, 0, 99, 99).table
    table.cell(0, 0).merge(table.cell(0, 1))
    table.cell(0, 0).text, table.cell(0, 2).text, table.cell(1, 2).text = "a", "b", "c"
    data = CategoryChartData()
    data.categories = ["May", "June"]
    data.add_series("Boats", (12, 30))
    shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 99, 99, data)
    deck.save(drive / "a.pptx")
    assert outline(one(drive / "a.pptx"), "slide") == [
        ("heading1", 1, "Plan"),
        ("list", 1, "- Oil\n  - Hinges"),
        ("table1", 2, "a | a | b\n|  | c"),
        ("table1", 2, "| Boats\nMay | 12\nJune | 30"),
    ]


def test_workbook(one, read, drive):
    book = openpyxl.Workbook()
    book.active.title = "Rights"
    for row in (["As of May"], [], ["Role", "In", "Out"], ["Keeper", None, "X"]):
        book.active.append(row)
    book.save(drive / "a.xlsx")
    document = one(drive)
    assert outline(document) == [
        ("heading1", None, "Rights"),
        ("paragraph", 1, "As of May"),
        ("table1", 3, "Role | In | Out\nKeeper |  | X"),
    ]
    assert {block.sheet for block in document.blocks} == {"Rights"}
    book.active["A4"].comment = Comment("Nights only", "")
    book.save(drive / "a.xlsx")
    assert read(drive).documents[0].fidelity.sample == "nights only"


def test_mail_in_html(one, save):
    message = EmailMessage()
    table = "<table><tr><th>Day<th>Tide<tr><td><td>High</table>"
    message.set_content(f"<table><tr><td><h2>Rota</h2>{table}</table>", subtype="html")
    assert outline(one(save("a.eml", message.as_bytes()))) == [
        ("heading2", None, "Rota"),
        ("table1", None, "Day | Tide\n| High"),
    ]
