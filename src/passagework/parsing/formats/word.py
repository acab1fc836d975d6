"""DOCX. python-docx opens the package; its `text` would omit insertions, text boxes and notes."""

import re
from collections.abc import Iterator
from itertools import groupby, takewhile
from typing import Any, NamedTuple

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from passagework.parsing import office
from passagework.parsing.fidelity import measure
from passagework.parsing.grid import Cell, shortened, spread
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout
from passagework.parsing.numbering import Numbering, number, value
from passagework.parsing.records import Record

_PARAGRAPH, _TABLE, _ROW, _CELL, _RUN = map(qn, ("w:p", "w:tbl", "w:tr", "w:tc", "w:r"))
_TEXTS = {qn("w:t"), qn("m:t")}
_MARKS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
# Formatting, text that was moved elsewhere, and the second copy of a drawing.
_SKIPPED = ("}pPr", "}rPr", "}moveFrom", "}Fallback")
_MARGINS = ("/footnotes", "/endnotes", "/comments", "/header", "/footer")
_CODE = re.compile(r"\b(?:code|preformatted|listing|verbatim|macro)\b")
_PARTS = r"word/(?:document|footnotes|endnotes|comments|header|footer|diagrams/data)\d*\.xml"
_BODY_TEXT = 9


class _Style(NamedTuple):
    level: int = 0
    is_code: bool = False
    numbering: str | None = None
    depth: int = 0


def read(item: Item) -> Iterator[Record]:
    office.check_package(item)
    document = docx.Document(item.stream)
    inner = [rel for rel in document.part.rels.values() if not rel.is_external]
    lists = (rel.target_part.element for rel in inner if rel.reltype.endswith("/numbering"))
    body = _Body(document, Numbering(next(lists, None)))
    body.add(document.element.body)
    layout = body.layout
    parts = (rel.target_part for rel in inner if rel.reltype.endswith(_MARGINS))
    for text in dict.fromkeys(_text(parse_xml(part.blob)) for part in parts):
        for note in text.split("\n\n"):
            layout.add(note)
    yield item.document(
        layout,
        links=tuple(office.links(document.part)),
        fidelity=measure(office.plain(item, _PARTS, once=r"word/(header|footer)"), layout.text),
        **office.properties(document.core_properties, layout.first_heading),
    )


class _Body:
    def __init__(self, document: Any, numbering: Numbering) -> None:
        self.layout = Layout()
        self._part = document.part
        self._numbering = numbering
        self._definitions = {style.style_id: style.element for style in document.styles}
        self._styles: dict[str | None, _Style] = {}

    def add(self, parent: Any) -> None:
        blocks = ((block, self._style(block)) for block in _nearest(parent, (_PARAGRAPH, _TABLE)))
        for kind, run in groupby(blocks, lambda pair: _kind(*pair)):
            members = list(run)
            if kind == "code":
                self.layout.add_code("\n".join(_text(block)[1:-1] for block, _ in members))
            elif kind == "list":
                self.layout.add_list(
                    "  " * style.depth + self._labelled(block, style) for block, style in members
                )
            for block, style in members:
                if kind == "table":
                    self._table(block)
                    continue
                if kind == "heading":
                    self.layout.add_heading(self._labelled(block, style), style.level, _name(block))
                elif kind == "paragraph":
                    self.layout.add(_text(block), anchor=_name(block))
                office.add_graphics(self.layout, block, self._part)

    def _labelled(self, paragraph: Any, style: _Style) -> str:
        label = self._numbering.next(style.numbering, style.depth) if style.numbering else ""
        text = _text(paragraph).strip()
        return text if not text or (style.level and label == "-") else f"{label} {text}".lstrip()

    def _table(self, table: Any) -> None:
        rows = [(row, list(_nearest(row, (_CELL,)))) for row in _nearest(table, (_ROW,))]
        # A table of one column is a frame around paragraphs.
        if all(len(cells) < 2 for _, cells in rows):
            self.add(table)
            return
        grid: list[list[Cell]] = []
        above: dict[int, str] = {}
        for row, cells in rows:
            column = min(number(row, "w:trPr/w:gridBefore", 0), office.COLUMNS)
            grid.append([Cell("")] * column)
            for cell in cells:
                text = "\n".join(map(self._cell_text, _nearest(cell, (_PARAGRAPH,))))
                if value(cell, "w:tcPr/w:vMerge") in ("", "continue") and not text.strip():
                    text = shortened(above.get(column, ""))
                span = min(max(number(cell, "w:tcPr/w:gridSpan", 1), 1), office.COLUMNS)
                grid[-1].append(Cell(text, span))
                above[column], column = text, column + span
        repeated = (value(row, "w:trPr/w:tblHeader") in ("", "1", "true", "on") for row, _ in rows)
        self.layout.add_table(spread(grid), max(sum(takewhile(bool, repeated)), 1))
        office.add_graphics(self.layout, table, self._part)

    def _cell_text(self, paragraph: Any) -> str:
        style = self._style(paragraph)
        if style.numbering and not _text(paragraph).strip():
            return self._numbering.next(style.numbering, style.depth).strip("-")
        return self._labelled(paragraph, style)

    def _style(self, paragraph: Any) -> _Style:
        name = value(paragraph, "w:pPr/w:pStyle")
        return _changed(self._named(name), paragraph)

    def _named(self, name: str | None) -> _Style:
        if name not in self._styles:
            # Set first, since styles may be based on each other in a circle.
            self._styles[name] = _Style()
            if (definition := self._definitions.get(name)) is not None:
                style = _changed(self._named(value(definition, "w:basedOn")), definition)
                # A style's id is translated with Word's language; its name is not.
                title = (value(definition, "w:name") or "").lower()
                if heading := re.fullmatch(r"title|heading (\d)", title):
                    style = style._replace(level=int(heading[1] or 1))
                is_code = style.is_code or bool(_CODE.search(title))
                self._styles[name] = style._replace(is_code=is_code)
        return self._styles[name]


def _changed(style: _Style, element: Any) -> _Style:
    """A style, with what a paragraph or a style based on it sets for itself."""
    if (own := element.find(qn("w:pPr"))) is None:
        return style
    outline = number(own, "w:outlineLvl", style.level - 1)
    numbering = value(own, "w:numPr/w:numId") or style.numbering
    return style._replace(
        level=0 if outline >= _BODY_TEXT else outline + 1,
        numbering=None if numbering == "0" else numbering,
        depth=min(number(own, "w:numPr/w:ilvl", style.depth), 8),
    )


def _kind(block: Any, style: _Style) -> str:
    if block.tag == _TABLE:
        return "table"
    if style.level:
        return "heading"
    return "code" if style.is_code else "list" if style.numbering else "paragraph"


def _name(paragraph: Any) -> str | None:
    marks = (mark.get(qn("w:name")) for mark in paragraph.iterfind(qn("w:bookmarkStart")))
    return next((name for name in marks if name != "_GoBack"), None)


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
    if element.tag == _RUN and re.fullmatch(r"[-−]?\d+", inner) and _is_power(element):
        return f"^{inner}"
    return f"\n{inner}\n" if element.tag == _PARAGRAPH else inner


def _is_power(run: Any) -> bool:
    """Without a mark, a raised 31 after a 2 would read as 231."""
    if value(run, "w:rPr/w:vertAlign") != "superscript":
        return False
    before = next(run.itersiblings(_RUN, preceding=True), None)
    is_level = before is not None and value(before, "w:rPr/w:vertAlign") != "superscript"
    return is_level and _text(before)[-1:].isdigit()
