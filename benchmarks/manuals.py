"""How faithfully HTML manuals are read: `python -m benchmarks.manuals [FOLDER] [--peer PYTHON]`.

FOLDER holds the manuals as Debian installs them. The oracle parses each page with html5lib, and
shares no code with the reader. It is told where each generator puts the body; the reader is not.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import html5lib

from benchmarks.common import report
from passagework.parsing.files import FileReader
from passagework.parsing.records import Document, Reject
from passagework.recipe import Ingest, Source
from passagework.sources.listing import list_files


class Manual(NamedTuple):
    package: str
    pages: str
    body: str
    furniture: set[str]
    """The tags, classes and ids, inside the body, of what is not the page's own text."""


MANUALS = (
    Manual("postgresql-doc-15", "html/*.html", "body", {"navheader", "navfooter", "toc"}),
    Manual("python3.11", "html/*/*.html", ".//div[@role='main']", {"headerlink", "nav"}),
    Manual(
        "apache2-doc",
        "manual/en/**/*.html",
        ".//div[@id='page-content']",
        {"quickview", "toplang", "top", "permalink"},
    ),
    Manual("git-doc", "**/*.html", "body", {"footer", "toc"}),
)
AIMS = {
    "paragraphs": 0.999,
    "paragraphs in order": 0.999,
    "headings": 0.99,
    "heading levels": 0.99,
    "code": 1.0,
    "cells": 1.0,
}
_SPEED_PAGES = 100
_BLOCKS = {"p", "div", "pre", "li", "dt", "dd", "td", "th", "br"}
# Each is given the files, and prints its CPU seconds for them after a first file to warm up.
_TIMED = """
import sys, time
{}
read(sys.argv[1])
start = time.process_time()
for path in sys.argv[1:]:
    read(path)
print(time.process_time() - start)
"""
_READERS = {
    "passagework": """
from passagework.parsing.formats import html
from passagework.parsing.items import Item
from passagework.recipe import Ingest
options = Ingest()
def read(path):
    with open(path, "rb") as stream:
        list(html.read(Item(stream=stream, path=path, docid=path, suffix="", options=options)))""",
    "markitdown": """
from markitdown import StreamInfo
from markitdown.converters import HtmlConverter
def read(path):
    with open(path, "rb") as stream:
        HtmlConverter().convert(stream, StreamInfo(charset="utf-8"))""",
    "docling": """
from docling.document_converter import DocumentConverter
converter = DocumentConverter()
read = lambda path: converter.convert(path).document.export_to_markdown()""",
}


def shown(element: Element) -> str:
    """What a browser shows, before it folds white space. Hints for line breaks are invisible."""
    if not isinstance(element.tag, str) or element.tag in ("script", "style"):
        return ""
    text = (element.text or "") + "".join(shown(one) + (one.tail or "") for one in element)
    edge = "\n" if element.tag in _BLOCKS else ""
    return re.sub("[\u00ad\u200b]", "", edge + text + (edge if text else ""))


def folded(text: str) -> str:
    return " ".join(text.split())


def body_of(path: Path, manual: Manual) -> Element:
    page = html5lib.parse(path.read_bytes(), namespaceHTMLElements=False, default_encoding="utf-8")
    body = page.find(manual.body)
    for element in [] if body is None else list(body.iter()):
        names = {*element.get("class", "").split(), element.get("id"), element.tag}
        if names & manual.furniture:
            element.text, element[:] = None, []
    return Element("body") if body is None else body


def judge(body: Element, text: str) -> Iterator[tuple[str, bool, str]]:
    """Each thing that the page holds: its kind, whether the text has it, and what it says."""
    flat, at = folded(text), 0
    for paragraph in filter(None, (folded(shown(p)) for p in body.iter("p"))):
        found = flat.find(paragraph, at)
        at = max(at, found)
        yield "paragraphs", found >= 0 or paragraph in flat, paragraph
        yield "paragraphs in order", found >= 0, paragraph
    lines = Counter(map(folded, text.split("\n")))
    for _, heading in headings(body):
        lines[heading] -= 1
        yield "headings", lines[heading] >= 0, heading
    trimmed = "\n" + re.sub(r"[^\S\n]+(?=\n)", "", text + "\n")
    for pre in body.iter("pre"):
        if code := re.sub(r"[^\S\n]+(?=\n)", "", shown(pre)).strip("\n"):
            # One line in a table's cell stands in its row.
            is_kept = f"\n{code}\n" in trimmed if "\n" in code else folded(code) in flat
            yield "code", is_kept, code
    yield from _judge_cells(body, text)


def headings(body: Element) -> Iterator[tuple[int, str]]:
    for element in body.iter():
        if re.fullmatch("h[1-6]", str(element.tag)) and (text := folded(shown(element))):
            yield int(element.tag[1]), text


def _judge_cells(body: Element, text: str) -> Iterator[tuple[str, bool, str]]:
    """A row's cells must be on one line, each after as many bars as it has columns before it."""
    places = defaultdict(set)
    for number, line in enumerate(text.split("\n")):
        for column, cell in enumerate(re.split(r"(?<!\S)\|(?!\S)", line)):
            places[column, _key(cell)].add(number)
    for rows in map(_grid, body.iter("table")):
        filled = {column for row in rows for column in row}
        for row in rows if len(filled) > 1 else ():
            found = {at: places[at - min(filled), _key(cell)] for at, cell in row.items()}
            votes = Counter(line for lines in found.values() for line in lines)
            line = max(votes, key=votes.__getitem__, default=None)
            for column, cell in row.items():
                yield "cells", line in found[column], cell


def _key(cell: str) -> str:
    """Less what the text adds: the markers of list items and powers, and an inner table's bars."""
    key = re.sub(r"(?<!\S)(-|\d+\.)(?=\s+\S)|[\s\\^]", "", folded(cell))
    return key.replace("|", "") or key


def _grid(table: Element) -> list[dict[int, str]]:
    """The text of each cell by its first column, as the HTML standard places it."""
    rows = []
    for group in table:
        taken: set[tuple[int, int]] = set()
        for y, row in enumerate(group.findall("tr")):
            rows.append(texts := dict[int, str]())
            x = 0
            for cell in (one for one in row if one.tag in ("td", "th")):
                while (y, x) in taken:
                    x += 1
                if text := folded(shown(cell)):
                    texts[x] = text
                across, down = (int(cell.get(name) or 1) for name in ("colspan", "rowspan"))
                taken.update((y + j, x + i) for j in range(down) for i in range(across))
    return rows


def documents(paths: list[Path]) -> Iterator[Document | None]:
    """Through the reader that a build uses, with default settings."""
    with tempfile.TemporaryDirectory() as scratch, FileReader(Ingest(), Path(scratch)) as reader:
        for path in paths:
            (file,) = list_files(Source(path=str(path)), Ingest(), Path(scratch))
            assert not isinstance(file, Reject)
            (record,) = reader.read(path, file)
            yield record if isinstance(record, Document) else None


def measure(manual: Manual, paths: list[Path], show_misses: bool) -> None:
    kept, total = Counter[str](), Counter[str]()
    lost = words = 0
    for path, document in zip(paths, documents(paths), strict=True):
        body = body_of(path, manual)
        text, blocks = (document.text, document.blocks) if document else ("", ())
        typed = {(block.level, text[block.start : block.end]) for block in blocks if block.level}
        levels = (("heading levels", one in typed, one[1]) for one in headings(body))
        for kind, is_kept, what in (*judge(body, text), *levels):
            total[kind] += 1
            kept[kind] += is_kept
            if show_misses and not is_kept:
                print(f"{path.name}: {kind}: {what[:200]!r}", file=sys.stderr)
        if document and document.fidelity:
            lost, words = lost + document.fidelity.lost, words + document.fidelity.words
    for kind, aim in AIMS.items():
        figure = f"{kept[kind]:,} of {total[kind]:,}"
        report(f"{manual.package}: {kind}", figure, f"{aim:.1%}", kept[kind] >= aim * total[kind])
    report(f"{manual.package}: words lost in {len(paths):,} pages", f"{lost:,} of {words:,}")


def time_readers(paths: list[Path], peers: list[Path]) -> None:
    for name, code in _READERS.items():
        for python in [sys.executable] if name == "passagework" else peers:
            command = [python, "-c", _TIMED.format(code), *paths]
            run = subprocess.run(command, capture_output=True, text=True, check=False)
            if run.returncode == 0:
                rate = len(paths) / float(run.stdout.split()[-1])
                report(f"{name}: pages a CPU second, on {len(paths)} pages", f"{rate:.1f}")
                break
        else:
            report(f"{name}: pages a CPU second", "not run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("/usr/share/doc"))
    parser.add_argument("--peer", action="append", type=Path, default=[], metavar="PYTHON")
    parser.add_argument("--misses", action="store_true", help="print what was not kept")
    arguments = parser.parse_args()
    every = []
    for manual in MANUALS:
        paths = sorted((arguments.folder / manual.package).glob(manual.pages))
        if paths := [path for path in paths if not path.is_symlink()]:
            measure(manual, paths, arguments.misses)
        else:
            report(manual.package, "not installed")
        every += paths
    if every:
        time_readers(every[:: len(every) // _SPEED_PAGES or 1][:_SPEED_PAGES], arguments.peer)


if __name__ == "__main__":
    main()
