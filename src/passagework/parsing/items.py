"""What a format's reader is given, and how it hands back the files inside a file."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from passagework.parsing import limits
from passagework.parsing.failures import FileError, too_large, undecodable
from passagework.parsing.layout import Layout
from passagework.parsing.records import Document, Reject
from passagework.recipe import Ingest

_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True, slots=True, kw_only=True)
class Origin:
    """What a crawl or a mailbox knows about one of its records."""

    record: int | None = None
    docid: str | None = None
    url: str | None = None
    date: str | None = None
    content_type: str | None = None
    metadata: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Member:
    """A file inside a file. Its stream is valid until the next member is asked for."""

    name: str
    stream: IO[bytes]
    origin: Origin | None = None
    """Set for a numbered record, whose name only tells its format."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Item:
    """One file's bytes, already decompressed."""

    stream: io.BufferedReader
    path: str
    docid: str
    """The id of the file as one document, and the start of `docid#n` for its records."""
    suffix: str
    options: Ingest
    named: bool = False
    disk: Path | None = None
    """The same bytes as a local file. Always set for a format that seeks or is isolated."""
    origin: Origin = field(default_factory=Origin)

    def document(self, text: str | Layout, **fields: Any) -> Document:
        if isinstance(text, Layout):
            text, fields = text.text, {"blocks": text.blocks, "scans": text.scans} | fields
        origin = self.origin
        known: dict[str, Any] = {"docid": self.docid, "record": origin.record} | fields
        known["url"] = origin.url or fields.get("url")
        known["date"] = fields.get("date") or origin.date
        known["metadata"] = origin.metadata | fields.get("metadata", {})
        return Document(text=text, path=self.path, **known)

    def reject(self, reason: str, record: int | None = None) -> Reject:
        return Reject(reason=reason, path=self.path, record=record or self.origin.record)

    def content(self) -> bytes:
        data = bytearray()
        while block := self.stream.read(1 << 16):
            data += block
            if len(data) > limits.RECORD_SIZE:
                raise FileError(too_large("the document", limits.RECORD_SIZE))
        return bytes(data)

    def text(self) -> str:
        return self.content().decode(self.options.encoding)

    def lines(self) -> Iterator[str]:
        """Lines with their endings. Bad bytes are escaped, so that they cost only their record."""
        encoding = self.options.encoding
        text = io.TextIOWrapper(self.stream, encoding, "surrogateescape", newline="")
        first = True
        while line := text.readline(limits.RECORD_SIZE + 1):
            if len(line) > limits.RECORD_SIZE:
                raise FileError(too_large("a line", limits.RECORD_SIZE), unreadable=True)
            if first and "\0" in line and has_bad_bytes(line):
                raise FileError(undecodable(encoding), unreadable=True)
            first = False
            yield line


def has_bad_bytes(line: str) -> bool:
    return not line.isascii() and _ESCAPED_BYTE.search(line) is not None
