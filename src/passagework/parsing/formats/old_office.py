"""Word and PowerPoint 97 to 2003. Of two libraries, one reads each format and the other checks."""

from collections.abc import Iterator
from typing import Any

import anydoc
import office_oxide

from passagework.errors import first_line
from passagework.parsing import flow
from passagework.parsing.failures import FileError
from passagework.parsing.fidelity import measure
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout
from passagework.parsing.records import Record


def read(item: Item) -> Iterator[Record]:
    data = flow.content(item)
    kind = anydoc.format_from_bytes(data)
    if kind in ("docx", "pptx"):  # Renamed, not converted.
        from passagework.parsing.formats import slides, word

        yield from (word if kind == "docx" else slides).read(item)
        return
    is_word = kind == "doc" if kind in ("doc", "ppt") else item.suffix == ".doc"
    try:
        yield (_word if is_word else _slides)(item, data)
    except (anydoc.ConvertError, office_oxide.OfficeOxideError) as error:
        how = f"soffice --convert-to {'docx' if is_word else 'pptx'}"
        reason = f"corrupt, or older than Office 97: {first_line(error)}; try converting it: {how}"
        raise FileError(reason, unreadable=True) from None


def _word(item: Item, data: bytes) -> Record:
    found = flow.Flow()
    found.add_document(flow.parse(data, "doc"))
    layout, links = found.layout, tuple(found.links)
    try:
        other = office_oxide.Document.from_bytes(data, "doc")
        model, plain = other.to_ir(), other.plain_text()
    except office_oxide.OfficeOxideError:
        return item.document(layout, title=layout.first_heading, links=links)
    # anydoc leaves these out.
    margins = (part.get(name) for part in model["sections"] for name in ("header", "footer"))
    for text in dict.fromkeys(map(_words, margins)):
        layout.add(text)
    fields = _properties(model["metadata"], layout)
    return item.document(layout, links=links, fidelity=measure(plain, layout.text), **fields)


def _slides(item: Item, data: bytes) -> Record:
    other = flow.Flow()
    other.add_document(flow.parse(data, "ppt"))
    deck = office_oxide.Document.from_bytes(data, "ppt").to_ir()
    layout = Layout()
    for number, slide in enumerate(deck["sections"], 1):
        layout.slide = number
        for element in (*slide["elements"], *slide.get("speaker_notes", ())):
            _add(layout, element)
    fidelity = measure(other.layout.text, layout.text)
    fields = _properties(deck["metadata"], layout)
    return item.document(layout, links=tuple(other.links), fidelity=fidelity, **fields)


def _add(layout: Layout, element: dict[str, Any]) -> None:
    match element["type"]:
        case "heading":
            layout.add_heading(_words(element), element["level"])
        case "list":
            layout.add_list(f"- {_words(entry)}" for entry in element["items"])
        case "table":
            layout.add_table(map(_words, row["cells"]) for row in element["rows"])
        case _:
            layout.add(_words(element))


def _words(node: Any) -> str:
    """All the text below a node, with white space between anything but the runs of one line."""
    if isinstance(node, list):
        return "".join(map(_words, node))
    if not isinstance(node, dict):
        return ""
    if node.get("type") == "text":
        return node["text"]
    return _words(list(node.values())) + "\n"


def _properties(known: dict[str, Any], layout: Layout) -> dict[str, Any]:
    return {
        "title": known.get("title") or layout.first_heading,
        "date": known.get("created"),
        "metadata": {"author": known["author"]} if known.get("author") else {},
    }
