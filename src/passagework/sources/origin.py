"""Where a document came from: facts about its file, and the link back to it.

Parsed records are cached by content, so whatever can change without it is added here, later.
"""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from urllib.parse import quote

from passagework.parsing.dates import iso_time
from passagework.parsing.records import Block
from passagework.parsing.streams import decompressor


def file_metadata(
    own: Mapping[str, object],
    path: str,
    record: int | None,
    name: str,
    size: int,
    modified: float | None,
) -> dict[str, object]:
    """A document's metadata with the facts about its file. The last three describe a SourceFile.

    A record gets none: one line added to a collection must not change all of its documents.
    """
    if record is not None:
        return dict(own)
    folder, _, base = path.rpartition("/")
    while layer := decompressor(base, b""):
        base = layer[1]
    facts: dict[str, object] = {
        "file.folder": folder,
        "file.type": PurePosixPath(base).suffix.lower().lstrip("."),
    }
    if path == name:
        facts["file.size"] = size
    if modified is not None and (moment := iso_time(modified)):
        facts["file.modified"] = moment
    return {**own, **{key: value for key, value in facts.items() if key not in own}}


def file_url(own: str | None, prefix: str | None, name: str) -> str | None:
    """A document's own URL, or that of the source's file that holds it."""
    if own or not prefix:
        return own
    # A prefix such as `view?path=` needs no slash.
    return prefix + ("" if prefix.endswith(("/", "=")) else "/") + quote(name)


def link(
    url: str | None, *, page: int | None = None, anchor: str | None = None, line: int | None = None
) -> str | None:
    """With the fragment that PDF viewers, browsers and code hosts each go by."""
    if not url or "#" in url:
        return url
    if page:
        return f"{url}#page={page}"
    if anchor:
        return f"{url}#{quote(anchor, safe='/:@!$&+,;=?%')}"
    return f"{url}#L{line}" if line else url


def link_at(url: str | None, blocks: Sequence[Block], start: int) -> str | None:
    """To character `start` of a document: its page, the last anchor before it, or its line."""
    if not url or not blocks:
        return url
    at = max(0, bisect_right(blocks, start, key=lambda block: block.start) - 1)
    block = blocks[at]
    if block.page:
        return link(url, page=block.page)
    anchor = next((blocks[n].anchor for n in range(at, -1, -1) if blocks[n].anchor), None)
    return link(url, anchor=anchor, line=block.line if block.kind == "code" else None)
