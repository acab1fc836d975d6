"""Jupyter notebooks: each cell's source, and what it printed. Nothing is run."""

import json
import re
from collections.abc import Iterator
from typing import Any

from passagework.parsing.failures import FileError
from passagework.parsing.fidelity import measure
from passagework.parsing.fields import as_text
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout
from passagework.parsing.markup import commonmark, trees
from passagework.parsing.markup.flow import lay_out
from passagework.parsing.records import Record

_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def read(item: Item) -> Iterator[Record]:
    notebook = json.loads(item.text())
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        raise FileError(
            "not a notebook of version 4: convert it with `jupyter nbconvert --to notebook`",
            unreadable=True,
        )
    layout = Layout()
    plain: list[str] = []
    links: list[str] = []
    for kind, text in (part for cell in notebook["cells"] for part in _parts(cell)):
        if kind == "code":
            layout.add_code(text)
            plain.append(text)
            continue
        page = trees.parse(commonmark.to_html(text) if kind == "markdown" else text)
        plain.append(commonmark.plain(text) if kind == "markdown" else trees.plain(text))
        # A cell's lines are not the file's.
        for element in page.iterfind(f".//*[@{trees.LINE}]"):
            del element.attrib[trees.LINE]
        trees.tidy(page)
        for heading in page.iter(*trees.HEADINGS):
            if not heading.xpath(".//@id | .//a/@name"):
                heading.set("id", "-".join(trees.storable(trees.text_of(heading)).split()))
        links += trees.links(page)
        lay_out(page, layout)
    yield item.document(
        layout,
        title=as_text((notebook.get("metadata") or {}).get("title")) or layout.first_heading,
        links=tuple(links),
        fidelity=measure("\n".join(plain), layout.text),
    )


def _parts(cell: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "markdown" if cell.get("cell_type") == "markdown" else "code", _text(cell.get("source"))
    for output in cell.get("outputs") or ():
        data = output.get("data") or {}
        if "text" in output:
            yield "code", _printed(_text(output["text"]))
        elif "ename" in output:
            yield "code", _printed(f"{output['ename']}: {output.get('evalue', '')}")
        elif "text/markdown" in data:
            yield "markdown", _text(data["text/markdown"])
        elif "text/html" in data and trees.plain(markup := _text(data["text/html"])).strip():
            yield "html", markup
        # Beside a picture or a widget, the plain form only names the object.
        elif not any(kind.startswith(("image/", "application/vnd", "text/html")) for kind in data):
            yield "code", _printed(_text(data.get("text/plain")))


def _text(lines: str | list[str] | None) -> str:
    return "".join(lines or ()).replace("\r\n", "\n")


def _printed(text: str) -> str:
    """As a terminal leaves it: a progress bar writes over its own line."""
    lines = _COLOURS.sub("", text).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
