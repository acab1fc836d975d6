"""What every reader yields: documents, and rejects for whatever is not one."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from passagework.parsing import limits

type Kind = Literal["heading", "paragraph", "list", "table", "code"]


@dataclass(frozen=True, slots=True)
class Block:
    """`text[start:end]` of a document. Blocks are in order, with only white space between them."""

    kind: Kind
    start: int
    end: int
    level: int = 0
    """A heading's depth, from 1."""
    header_rows: int = 0
    """How many of a table's first lines name its columns."""
    page: int | None = None
    slide: int | None = None
    sheet: str | None = None
    line: int | None = None
    """Where it starts in its file, or its first row in a sheet. Like page and slide, from 1."""
    anchor: str | None = None
    """The fragment of a link to it, without the `#`."""
    name: str | None = None
    """The definition that a block of source code holds, such as `Parser.read`."""


@dataclass(frozen=True, slots=True)
class Scan:
    """A page that needs OCR. Its words belong at character `start` of the text."""

    page: int
    start: int
    image: bytes


@dataclass(frozen=True, slots=True)
class Fidelity:
    """How many words a plain extraction of the file finds, and how many of them the text lacks."""

    words: int
    lost: int
    sample: str


@dataclass(frozen=True, slots=True)
class Section:
    """The page and heading in force from character `start` of the text to the next section."""

    start: int
    page: int | None = None
    heading: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    docid: str
    text: str
    path: str
    """The file that held it, relative to its source. An archive member is `archive/member`."""
    record: int | None = None
    """Its line or row in a file of many records, from 1."""
    title: str = ""
    url: str | None = None
    date: str | None = None
    metadata: dict[str, object] = field(default_factory=dict)
    links: tuple[str, ...] = ()
    blocks: tuple[Block, ...] = ()
    scans: tuple[Scan, ...] = ()
    fidelity: Fidelity | None = None
    """None where the text is the file itself, so that nothing can be lost."""
    deleted: bool = False
    """A feed says that the document with this id is gone."""

    @property
    def sections(self) -> tuple[Section, ...]:
        """A slide counts as a page, and its heading ends with it."""
        sections = [Section(0)]
        heading = slide = None
        for block in self.blocks:
            if block.slide != slide:
                heading, slide = None, block.slide
            if block.kind == "heading":
                heading = label(" ".join(self.text[block.start : block.end].split()))
            page = block.page or slide
            if (page, block.name or heading) != (sections[-1].page, sections[-1].heading):
                sections.append(Section(block.start, page, block.name or heading))
        return tuple(sections[1:])


@dataclass(frozen=True, slots=True, kw_only=True)
class Reject:
    reason: str
    path: str
    record: int | None = None
    unreadable: bool = False
    """`path` is damaged or could not be read to its end, so its last good version is kept."""
    transient: bool = False
    """The same bytes may be readable next time (a timeout, an I/O error): do not cache this."""


type Record = Document | Reject


def label(text: str) -> str:
    """A title or heading, cut short if it is really a text."""
    return text if len(text) <= limits.TITLE_LENGTH else text[:200].rstrip() + "…"


def blocks_to_json(blocks: Iterable[Block]) -> str:
    """One array to a block, in the order of its fields, less the unset ones at the end."""
    rows = []
    for b in blocks:
        row: list[object] = [b.kind, b.start, b.end, b.level, b.header_rows]
        row += [b.page, b.slide, b.sheet, b.line, b.anchor, b.name]
        while len(row) > 3 and row[-1] == (0 if len(row) <= 5 else None):
            row.pop()
        rows.append(row)
    return json.dumps(rows, ensure_ascii=False, separators=(",", ":"))


def blocks_from_json(stored: str) -> tuple[Block, ...]:
    return tuple(Block(*row) for row in json.loads(stored))
