"""DOCX. python-docx opens the package; its `text` would omit insertions, text boxes and notes."""

import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from passagework.parsing import office
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout
from passagework.parsing.records import Record

_PARAGRAPH, _TABLE, _ROW, _CELL = map(qn, ("w:p", "w:tbl", "w:tr", "w:tc"))
_TEXTS = {qn("w:t"), qn("m:t")}
_MARKS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
# Formatting, text that was moved elsewhere, and the second copy of a drawing.
_SKIPPED = ("}pPr", "}moveFrom", "}Fallback")
_MARGINS = ("/footnotes", "/endnotes", "/header", "/footer")


def read(item: Item) -> Iterator[Record]:
    office.check_package(item)
    document = docx.Document(item.stream)
    # A style's id is translated with Word's language; its name is not.
    styles = {style.style_id: (style.name or "").lower() for style in document.styles}
    layout = Layout()
    title = ""
    for block in _nearest(document.element.body, (_PARAGRAPH, _TABLE)):
        if block.tag == _TABLE:
            layout.add_table(
                map(_text, _nearest(row, (_CELL,))) for row in _nearest(block, (_ROW,))
            )
        elif re.fullmatch(r"title|heading \d", style := styles.get(block.style, "")):
            layout.add_heading(_text(block), 1 if style == "title" else int(style[-1]))
            if not title and style in ("title", "heading 1"):
                title = " ".join(_text(block).split())
        else:
            layout.add(_text(block))

    parts = (r.target_part for r in document.part.rels.values() if r.reltype.endswith(_MARGINS))
    for text in dict.fromkeys(_text(parse_xml(part.blob)) for part in parts):
        layout.add(text)
    yield item.document(
        layout,
        links=tuple(office.links(document.part)),
        **office.properties(document.core_properties, title),
    )


def _nearest(element: Any, tags: tuple[str, ...]) -> Iterator[Any]:
    """Looks through wrappers, such as content controls."""
    for child in element:
        if child.tag in tags:
            yield child
        else:
            yield from _nearest(child, tags)


def _text(element: Any) -> str:
    if element.tag in _TEXTS:
        return element.text or ""
    if str(element.tag).endswith(_SKIPPED):
        return ""
    inner = _MARKS.get(element.tag) or "".join(map(_text, element))
    return f"\n{inner}\n" if element.tag == _PARAGRAPH else inner
