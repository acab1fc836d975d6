"""WARC and WET crawls. Each captured page is read by the reader for its own format."""

import mimetypes
from collections.abc import Iterator
from typing import Any

from warcio.archiveiterator import ArchiveIterator

from passagework.parsing.failures import FileError
from passagework.parsing.items import Item, Member, Origin
from passagework.parsing.records import Record

# Requests, metadata and the crawl's own description hold no page.
_CAPTURES = ("response", "resource", "conversion", "revisit")
# Not mimetypes' module functions, whose answers depend on the machine's own tables.
_TYPES = mimetypes.MimeTypes()
_SUFFIXES = {
    "application/xhtml+xml": ".html",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
}
# A captured JSON or CSV file is a page's data, not a corpus with ids of its own.
_PAGES = (".html", ".txt", ".md", ".pdf", ".docx", ".pptx")


def read(item: Item) -> Iterator[Record | Member]:
    number = 0
    for record in ArchiveIterator(item.stream):
        if record.format != "warc":
            raise FileError("corrupt or truncated: not a WARC record", unreadable=True)
        if record.rec_type in _CAPTURES:
            number += 1
            yield _capture(item, record, number)
        while record.raw_stream.read(1 << 16):
            pass
        # warcio takes a record that is cut short for the end of the file.
        if getattr(record.raw_stream, "limit", 0) > 0:
            raise FileError("truncated: its last record is incomplete", unreadable=True)


def _capture(item: Item, record: Any, number: int) -> Record | Member:
    warc, http = record.rec_headers, record.http_headers
    url = warc.get_header("WARC-Target-URI")
    if record.rec_type == "revisit":
        return item.reject(f"empty: a revisit of an earlier capture of {url}", number)
    if http and not http.get_statuscode().startswith("2"):
        return item.reject(f"empty: HTTP status {http.get_statuscode()} for {url}", number)
    content_type = (http or warc).get_header("Content-Type") or "text/html"
    kind = content_type.partition(";")[0].strip().lower()
    suffix = _SUFFIXES.get(kind) or _TYPES.guess_extension(kind)
    if suffix not in _PAGES:
        return item.reject(f"unsupported format: {kind} at {url}", number)
    if record.rec_type == "conversion" and "charset" not in content_type:
        content_type += "; charset=utf-8"
    origin = Origin(
        record=number,
        docid=warc.get_header("WARC-TREC-ID"),
        url=url,
        date=warc.get_header("WARC-Date"),
        content_type=content_type,
        metadata={"warc_record_id": warc.get_header("WARC-Record-ID")},
    )
    return Member(f"page{suffix}", record.content_stream(), origin)
