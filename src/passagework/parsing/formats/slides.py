"""PPTX. A slide's number is its page, and its title is its heading."""

from collections.abc import Iterator
from typing import Any

import pptx
from pptx.shapes.group import GroupShape

from passagework.parsing import office
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout
from passagework.parsing.records import Record


def read(item: Item) -> Iterator[Record]:
    office.check_package(item)
    deck = pptx.Presentation(item.stream)
    layout = Layout()
    links: list[str] = []
    first = ""
    for number, slide in enumerate(deck.slides, 1):
        layout.slide = number
        if (title := slide.shapes.title) is not None and title.has_text_frame:
            layout.add_heading(title.text, 1)
            first = first or " ".join(title.text.split())
        for shape in slide.shapes:
            if shape != title:
                _add(layout, shape)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
            layout.add(notes.text.replace("\v", "\n"))
        links += office.links(slide.part)
    yield item.document(
        layout,
        links=tuple(links),
        **office.properties(deck.core_properties, first),
    )


def _add(layout: Layout, shape: Any) -> None:
    if isinstance(shape, GroupShape):
        for inner in shape.shapes:
            _add(layout, inner)
    elif shape.has_text_frame:
        layout.add(shape.text_frame.text.replace("\v", "\n"))
    elif getattr(shape, "has_table", False):
        layout.add_table((cell.text for cell in row.cells) for row in shape.table.rows)
