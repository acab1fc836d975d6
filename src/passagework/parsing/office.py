"""What DOCX, PPTX and XLSX files share: each is a zip package with the same properties."""

import html
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from lxml import etree

from passagework.parsing import limits
from passagework.parsing.failures import FileError, too_large
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout
from passagework.parsing.streams import check_expansion

# Office keeps an encrypted package inside its older container format.
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_NOT_SHOWN = re.compile(
    r"(?s)<(mc:Fallback|w:moveFrom|rPh|a:fld)(?:\s[^<>]*)?(?<!/)>.*?(?:</\1>|\Z)"
)
_PIECE = re.compile(
    r"<(?:\w+:)?t(?:\s[^<>]*)?>([^<]+)|</(?:\w+:)?(?:p|si|is|text)>"
    r"|<\w+:(?:tab|br|cr|noBreakHyphen|txbxContent)\b"
)
COLUMNS = 1_000


def check_package(item: Item) -> None:
    if item.stream.peek(4).startswith(_COMPOUND_FILE):
        reason = "encrypted, or in an older Office format: save it again without a password"
        raise FileError(reason, unreadable=True)
    check_size(item)


def check_size(item: Item) -> None:
    assert item.disk is not None
    with zipfile.ZipFile(item.disk) as package:
        unpacked = sum(entry.file_size for entry in package.infolist())
    if unpacked > limits.DOCUMENT_FILE_SIZE:
        raise FileError(too_large("its unpacked size", limits.DOCUMENT_FILE_SIZE))
    check_expansion(item.disk.stat().st_size, unpacked)


def properties(core: Any, first_heading: str) -> dict[str, Any]:
    """The title, date and author. Templates leave titles that say nothing."""
    stock = core.title in ("", "Word Document", "PowerPoint Presentation")
    return {
        "title": first_heading if stock else core.title,
        "date": core.created and core.created.isoformat(),
        "metadata": {"author": core.author} if core.author else {},
    }


def links(part: Any) -> list[str]:
    outward = (rel for rel in part.rels.values() if rel.is_external)
    return [rel.target_ref for rel in outward if rel.reltype.endswith("/hyperlink")]


def drawn_text(paragraph: Any) -> str:
    """A paragraph of a slide, a chart or a diagram."""
    pieces = paragraph.iter("{*}t", "{*}br")
    return "".join("\n" if piece.tag.endswith("}br") else piece.text or "" for piece in pieces)


def add_graphics(layout: Layout, element: Any, part: Any) -> None:
    """The charts and SmartArt in `element`, which keep their words in parts of their own."""
    for reference in element.iter("{*}chart", "{*}relIds"):
        link = part.rels.get(reference.get(f"{_RELATION}id") or reference.get(f"{_RELATION}dm"))
        if link is None or link.is_external:
            continue
        root = etree.fromstring(link.target_part.blob, etree.XMLParser(resolve_entities=False))
        layout.add("\n".join(filter(None, map(drawn_text, root.iter("{*}p")))))
        layout.add_table(_chart_rows(root))


def _chart_rows(chart: Any) -> Iterator[list[str]]:
    """A category to a row, and a series to a column."""
    series = list(chart.iter("{*}ser"))
    columns = [_points(one, "val") or _points(one, "yVal") for one in series]
    names = (_points(one, "cat") or _points(one, "xVal") for one in series)
    labels = {at: name for points in names for at, name in points.items()}
    yield ["", *(one.findtext("{*}tx//{*}v", "") for one in series)]
    for at in dict.fromkeys(at for points in (labels, *columns) for at in points):
        yield [labels.get(at, ""), *(column.get(at, "") for column in columns)]


def _points(series: Any, tag: str) -> dict[str, str]:
    # The innermost level of the categories comes first.
    points = reversed(series.findall(f"{{*}}{tag}//{{*}}pt"))
    return dict(reversed({one.get("idx"): one.findtext("{*}v", "") for one in points}.items()))


def plain(item: Item, parts: str, once: str | None = None) -> str:
    """The text of the matching parts, found without a parser. Equal `once` parts count once."""
    assert item.disk is not None
    texts = {}
    with zipfile.ZipFile(item.disk) as package:
        for name in package.namelist():
            if re.fullmatch(parts, name):
                xml = _NOT_SHOWN.sub("", package.read(name).decode(errors="replace"))
                pieces = (piece[1] or " " for piece in _PIECE.finditer(xml))
                text = html.unescape("".join(pieces))
                texts[text if once and re.match(once, name) else name] = text
    return "\n".join(texts.values())
