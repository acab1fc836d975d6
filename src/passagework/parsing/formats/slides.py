"""PPTX. A slide's title is its heading, and its speaker notes follow its text."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import pptx
from pptx.oxml.ns import qn

from passagework.parsing import office
from passagework.parsing.fidelity import measure
from passagework.parsing.grid import Cell, spread
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout, marker
from passagework.parsing.records import Record

_PARTS = r"ppt/(?:slides/slide|notesSlides/notesSlide|diagrams/data)\d*\.xml"
_TITLES = ("title", "ctrTitle")
_STYLES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}


def read(item: Item) -> Iterator[Record]:
    office.check_package(item)
    deck = pptx.Presentation(item.stream)
    layout = Layout()
    links: list[str] = []
    for number, slide in enumerate(deck.slides, 1):
        layout.slide = number
        for shape in sorted(_shapes(slide.element), key=lambda one: _role(one) not in _TITLES):
            _add(layout, shape, slide.part)
        if slide.has_notes_slide:
            for shape in _shapes(slide.notes_slide.element):
                if _role(shape) in ("body", None):
                    layout.add("\n".join(map(office.drawn_text, shape.iter(qn("a:p")))))
        links += office.links(slide.part)
    yield item.document(
        layout,
        links=tuple(links),
        fidelity=measure(office.plain(item, _PARTS), layout.text),
        **office.properties(deck.core_properties, layout.first_heading),
    )


def _shapes(element: Any) -> Iterator[Any]:
    """In PowerPoint's reading order. python-pptx's own list leaves out shapes with equations."""
    for child in element:
        if child.tag in (qn("p:sp"), qn("p:graphicFrame")):
            yield child
        elif not str(child.tag).endswith("}Fallback"):
            yield from _shapes(child)


def _role(shape: Any) -> str | None:
    placeholder = next(shape.iter(qn("p:ph")), None)
    return None if placeholder is None else placeholder.get("type", "obj")


def _add(layout: Layout, shape: Any, part: Any) -> None:
    role, paragraphs = _role(shape), list(shape.iter(qn("a:p")))
    if (table := next(shape.iter(qn("a:tbl")), None)) is not None:
        rows = [list(_cells(row)) for row in table.iterfind(qn("a:tr"))]
        layout.add_table(spread(rows))
    elif role in _TITLES:
        layout.add_heading(" ".join(map(office.drawn_text, paragraphs)), 1)
    elif role != "sldNum":
        # The body's bullets are set in the slide's master.
        inherits = role in ("obj", "body") and len(paragraphs) > 1
        for is_list, run in groupby(paragraphs, lambda one: _has_bullet(one, inherits)):
            if is_list:
                layout.add_list(_items(run))
            else:
                layout.add("\n".join(map(office.drawn_text, run)))
        office.add_graphics(layout, shape, part)


def _cells(row: Any) -> Iterator[Cell]:
    for cell in row.iterfind(qn("a:tc")):
        if not {cell.get("hMerge"), cell.get("vMerge")} & {"1", "true"}:
            text = " ".join(map(office.drawn_text, cell.iter(qn("a:p"))))
            spans = (int(cell.get(name, 1)) for name in ("gridSpan", "rowSpan"))
            yield Cell(text, *(min(max(span, 1), office.COLUMNS) for span in spans))


def _has_bullet(paragraph: Any, inherits: bool) -> bool:
    marks = {str(mark.tag).rpartition("}")[2] for mark in paragraph.iterfind("{*}pPr/*")}
    return "buNone" not in marks and (inherits or bool(marks & {"buChar", "buAutoNum", "buBlip"}))


def _items(paragraphs: Iterator[Any]) -> Iterator[str]:
    counts: dict[int, int] = {}
    for paragraph in paragraphs:
        if not (text := office.drawn_text(paragraph).strip()):
            continue
        settings = paragraph.find("{*}pPr")
        depth = 0 if settings is None else min(int(settings.get("lvl", 0)), 8)
        counts = {at: count for at, count in counts.items() if at <= depth}
        label = "-"
        if (numbered := paragraph.find("{*}pPr/{*}buAutoNum")) is not None:
            counts[depth] = counts.get(depth, int(numbered.get("startAt", 1)) - 1) + 1
            label = marker(counts[depth], _STYLES.get(numbered.get("type", "")[:7], "1")) + "."
        yield f"{'  ' * depth}{label} {text}"
