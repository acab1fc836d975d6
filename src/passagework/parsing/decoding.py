"""Bytes to text, in the recipe's encoding or in the one that chardet finds."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain

from passagework.parsing import limits

AUTO = "auto"
_SAMPLE = 200_000
# A few words often fit several code pages about as well, and this is by far the commonest.
_ODDS: dict[str | None, float] = {"cp1252": 1.3}
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_WIDE = re.compile(rb"(?s)\xff\xfe|\xfe\xff|.{0,255}\x00")
# chardet weighs only the start of its input, which long runs of ASCII would fill.
_FILLER = re.compile(rb"(?<=[\x01-\x7f]{60})[\x01-\x7f]+(?=[\x01-\x7f]{60})")


def _detect(data: bytes) -> str:
    import chardet

    found = chardet.detect_all(
        _FILLER.sub(b" ", data),
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=_SAMPLE,
        prefer_superset=True,
        compat_names=False,
    )
    best = max(found, key=lambda one: one["confidence"] * _ODDS.get(one["encoding"], 1))
    return best["encoding"] or "utf-8-sig"


def has_bad_bytes(text: str) -> bool:
    if text.isascii():
        return False
    try:
        text.encode()  # Several times faster than the search, and every line comes here.
    except UnicodeEncodeError:
        return _ESCAPED_BYTE.search(text) is not None
    return False


def raw(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _is_foreign(text: str) -> bool:
    """chardet would take UTF-8 with one damaged byte for a code page, and garble all of it."""
    if not has_bad_bytes(text):
        return False
    valid = len(text.encode(errors="ignore").decode())
    return len(text) - valid > valid - len(text.encode("ascii", "ignore"))


def _opening(head: bytes, encoding: str) -> str:
    if encoding != AUTO:
        return encoding
    found = _detect(head[:4096]) if _WIDE.match(head) else ""
    return found if found.startswith(("utf-16", "utf-32")) else "utf-8-sig"


def decode(data: bytes, encoding: str = AUTO) -> str:
    """A whole file, in one encoding. Raises UnicodeError for bytes that it does not have."""
    opening = _opening(data, encoding)
    if encoding == AUTO and opening == "utf-8-sig":
        text = data.decode(opening, "surrogateescape")
        if not has_bad_bytes(text):
            return text
        opening = _detect(data) if _is_foreign(text) else opening
    return data.decode(opening)


def preview(head: bytes, encoding: str) -> str:
    """The start of a file, well enough to tell its syntax."""
    return head.decode(_opening(head, encoding), "replace").lstrip("\ufeff")


def open_text(stream: io.BufferedReader, encoding: str) -> io.TextIOWrapper:
    """Bad bytes are escaped, so that they cost only their record, or go on to `recoded`."""
    opening = _opening(stream.peek(4096), encoding)
    return io.TextIOWrapper(stream, opening, "surrogateescape", newline="")


def recoded(pieces: Iterator[str], encoding: str) -> Iterator[str]:
    """Pieces of a stream, of which those that are not UTF-8 share one code page.

    The first such piece may come gigabytes in, and exports that were joined have both kinds.
    """
    for piece in pieces:
        if encoding == AUTO and _is_foreign(piece):
            break
        yield piece
    else:
        return
    ahead, size = [piece], len(piece)
    while size < 5 * _SAMPLE and (piece := next(pieces, "")):
        ahead.append(piece)
        size += len(piece)
    code_page = _detect(b"".join(map(raw, filter(_is_foreign, ahead))))
    decoder = codecs.getincrementaldecoder(code_page)("surrogateescape")
    for piece in chain(ahead, pieces):
        if len(piece) <= limits.RECORD_SIZE and (_is_foreign(piece) or decoder.getstate()[0]):
            piece = decoder.decode(raw(piece))
        yield piece
    if cut := decoder.decode(b"", final=True):
        yield cut
