"""What a format's reader is given, and how it hands back the files inside a file."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from passagework.parsing import decoding, limits
from passagework.parsing.failures import FileError, too_large, undecodable
from passagework.parsing.layout import Layout
from passagework.parsing.records import Document, Reject
from passagework.recipe import Ingest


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
    size: int | None = None
    modified: str | None = None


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
    lines_before: int = 0
    records_before: int = 0
    """These two are set if the bytes are a later piece of a JSONL file."""

    def document(self, text: str | Layout, **fields: Any) -> Document:
        if isinstance(text, Layout):
            fields = {"blocks": text.blocks, "scans": text.scans} | fields
            text = text.text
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

    def decode(self, data: bytes) -> str:
        """For bytes that declare no charset of their own."""
        return decoding.decode(data, self.options.encoding)

    def text(self) -> str:
        return self.decode(self.content())

    def lines(self) -> Iterator[str]:
        """Lines with their endings. One that is over the size limit is cut, but still over it."""
        encoding = self.options.encoding
        lines = decoding.recoded(_lines(decoding.open_text(self.stream, encoding)), encoding)
        if first := next(lines, ""):
            if "\0" in first and decoding.has_bad_bytes(first):
                raise FileError(undecodable(encoding), unreadable=True)
            yield first
            yield from lines


def _lines(text: io.TextIOWrapper) -> Iterator[str]:
    is_cut_in_crlf = False
    while line := text.readline(limits.RECORD_SIZE + 1):
        if is_cut_in_crlf and line == "\n":
            is_cut_in_crlf = False
            continue
        is_cut_in_crlf = False
        if len(line) > limits.RECORD_SIZE:
            rest, quotes = line, 0
            while rest and not rest.endswith(("\n", "\r")):
                rest = text.readline(1 << 20)
                quotes += rest.count('"')
            is_cut_in_crlf = rest.endswith("\r")
            # What is cut off may close a CSV row's quote.
            line += '"' * (quotes % 2)
        yield line
