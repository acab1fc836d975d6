"""What every reader yields: documents, and rejects for whatever is not one."""

from dataclasses import dataclass, field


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
    sections: tuple[Section, ...] = ()
    deleted: bool = False
    """A feed says that the document with this id is gone."""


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
