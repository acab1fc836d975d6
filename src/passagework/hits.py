"""What a search returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """One passage. It is the document's `text[start:end]`."""

    docid: str
    passage_id: str
    score: float
    title: str
    snippet: str
    start: int
    end: int
    page: int | None
    heading: str | None
    headings: list[str] = field(default_factory=list)
    """The heading path: from the outermost heading above it down to `heading`."""
    table_header: str | None = None
    """The rows that name the columns, if it starts further down a table."""
    line: int | None = None
    """Of the file, for formats that have lines. In a sheet, its row."""
    url: str | None
    link: str | None = None
    """The document's URL, leading to this passage's page, section or line where that is known."""
    date: str | None
    metadata: dict[str, Any]
    links: list[str]
    stale: bool
    notes: list[str]
    """How the query was read, if that was not as it was written."""
    explanation: dict[str, Any] | None
    """With `explain`: the parsed query, and the hit's rank and score after each stage."""


class Hits(list[Hit]):
    """A list of hits. Its `notes` are there even if it is empty, and then say why."""

    def __init__(self, hits: Iterable[Hit], notes: list[str]) -> None:
        super().__init__(hits)
        self.notes = notes


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    docid: str
    title: str
    text: str
    url: str | None
    date: str | None
    metadata: dict[str, Any]
    links: list[str]
    stale: bool
