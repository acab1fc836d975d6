"""OpenDocument texts, spreadsheets and presentations."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

from lxml import etree

from passagework.parsing import flow, office
from passagework.parsing.failures import FileError
from passagework.parsing.fidelity import measure
from passagework.parsing.formats.workbook import read_sheets
from passagework.parsing.items import Item
from passagework.parsing.records import Record
from passagework.parsing.separated import Row, filled

_OASIS = "urn:oasis:names:tc:opendocument:xmlns:{}:1.0"
_NAMES = {name: _OASIS.format(name) for name in ("office", "text", "meta", "table")} | {
    "draw": _OASIS.format("drawing"),
    "svg": _OASIS.format("svg-compatible"),
    "dc": "http://purl.org/dc/elements/1.1/",
}
_TEXT, _DRAW = (f"{{{_NAMES[name]}}}" for name in ("text", "draw"))
_PARSER = etree.XMLParser(resolve_entities=False, no_network=True)
# None of this is the document's own words.
_UNSHOWN = (
    "//text:tracked-changes | //text:page-number | //text:note-citation | //office:binary-data"
    " | //office:annotation/dc:* | //office:annotation/meta:* | //text:index-title-template"
    " | //svg:title | //svg:desc"
)
_BREAKS = {f"{_TEXT}{name}" for name in ("p", "h", "s", "tab", "line-break")}
# anydoc does not say where slides end, so a slide with only this text goes before each.
_SLIDE = "\ue000slide\ue000"


def read(item: Item) -> Iterator[Record]:
    office.check_package(item)
    assert item.disk is not None
    with zipfile.ZipFile(item.disk) as package:
        names = package.namelist()
        manifest = "META-INF/manifest.xml"
        if manifest in names and b"encryption-data" in package.read(manifest):
            raise FileError("encrypted: save it again without a password", unreadable=True)
        root = _xml(package, "content.xml")
        fields = _properties(_xml(package, "meta.xml")) if "meta.xml" in names else {}
        for unshown in root.xpath("//office:presentation//text:page-number", namespaces=_NAMES):
            unshown.text = ""
        if root.find("office:body/office:presentation", _NAMES) is None:
            data, plain = flow.content(item), _plain(root)
            is_sheets = root.find("office:body/office:spreadsheet", _NAMES) is not None
            kind = "ods" if is_sheets else "odt"
        else:
            data, kind = _with_slide_marks(root, package), "odp"
            plain = _plain(root).replace(_SLIDE, "")
    sheet_names = root.xpath("//office:spreadsheet/table:table/@table:name", namespaces=_NAMES)
    del root
    document, found = flow.parse(data, kind), flow.Flow()
    if kind == "ods":
        sheets = _sheets(document, str(sheet_names[0]) if sheet_names else "")
        yield from read_sheets(item, sheets, lambda: plain, **fields)
        return
    if kind == "odt":
        found.add_document(document)
    else:
        for block in document.blocks:
            if block.kind == "paragraph" and found.text([block]) == _SLIDE:
                found.layout.slide = (found.layout.slide or 0) + 1
            elif block.kind == "heading":
                found.layout.add_heading(found.text([block]), 1)
            else:
                found.add([block])
    layout = found.layout
    fields["title"] = fields.get("title") or layout.first_heading
    fidelity = measure(plain, layout.text)
    yield item.document(layout, links=tuple(found.links), fidelity=fidelity, **fields)


def _sheets(document: Any, name: str) -> Iterator[tuple[str, Iterator[Row]]]:
    """A lone sheet has no heading, so `name` is the first one's."""
    found = flow.Flow()

    def rows(table: Any) -> Iterator[Row]:
        for number, row in enumerate(table.grid, 1):
            if filled(cells := [found.text(c.blocks) if (c := s.cell) else "" for s in row]):
                yield Row(number, cells)

    for block in document.blocks:
        if block.kind == "heading":
            name = found.text([block])
        elif block.kind == "table":
            yield name, rows(block.table)


def _xml(package: zipfile.ZipFile, name: str) -> Any:
    with package.open(name) as stream:
        return etree.parse(stream, _PARSER).getroot()


def _properties(meta: Any) -> dict[str, Any]:
    def value(name: str) -> str:
        return meta.findtext(f"office:meta/{name}", "", _NAMES).strip()

    author = value("meta:initial-creator") or value("dc:creator")
    return {
        "title": value("dc:title"),
        "date": value("meta:creation-date"),
        "metadata": {"author": author} if author else {},
    }


def _plain(root: Any) -> str:
    for unshown in root.xpath(_UNSHOWN, namespaces=_NAMES):
        unshown.clear(keep_tail=True)
    parts = []
    for event, element in etree.iterwalk(root.find("office:body", _NAMES), ("start", "end")):
        text = element.text if event == "start" else element.tail
        parts.append((" " if element.tag in _BREAKS else "") + (text or ""))
    return "".join(parts)


def _with_slide_marks(root: Any, package: zipfile.ZipFile) -> bytes:
    for page in root.findall("office:body/office:presentation/draw:page", _NAMES):
        mark = inner = etree.Element(f"{_DRAW}page")
        for tag in (f"{_DRAW}frame", f"{_DRAW}text-box", f"{_TEXT}p"):
            inner = etree.SubElement(inner, tag)
        inner.text = _SLIDE
        page.addprevious(mark)
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as marked:
        for name in ("mimetype", "styles.xml"):
            if name in package.NameToInfo:
                marked.writestr(name, package.read(name))
        marked.writestr("content.xml", etree.tostring(root))
    return data.getvalue()
