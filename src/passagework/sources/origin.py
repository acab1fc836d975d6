"""Where a document came from: facts about its file, and the link back to it."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from urllib.parse import quote

from passagework.parsing.dates import iso_time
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
