"""Fitting text into an agent's context.

The agent's tokenizer is unknown, so a token is taken to be four bytes of UTF-8.
"""

import json
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

TOKEN_BYTES = 4
LABEL_CHARS = 300
_CUT = "…"
_LONGEST_WORD = 40


def _end(data: bytes, start: int, size: int) -> int:
    """Where a piece of at most `size` bytes ends: after a word, or else after a character."""
    end = start + size
    if end >= len(data):
        return len(data)
    earliest = max(start, end - _LONGEST_WORD)
    if (space := max(data.rfind(b" ", earliest, end), data.rfind(b"\n", earliest, end))) > start:
        return space + 1
    while data[end] & 0xC0 == 0x80:
        end -= 1
    return end


def clip(text: str, size: int) -> str:
    """At most `size` bytes, with a mark if anything was cut."""
    if len(data := text.encode()) <= size:
        return text
    return data[: _end(data, 0, size - len(_CUT.encode()))].decode().rstrip() + _CUT


def head(text: str, size: int) -> str:
    """The start of a text, in at most `size` bytes."""
    return (data := text.encode())[: _end(data, 0, size)].decode()


def tail(text: str, size: int) -> str:
    """The end of a text, in at most `size` bytes. It starts with a line, if one starts in it."""
    ending = text.encode()[-size:].decode(errors="ignore") if size else ""
    if len(ending) == len(text):
        return text
    return ending[ending.find("\n") + 1 or ending.find(" ") + 1 :].lstrip()


def shares(texts: list[str], tokens: int) -> list[int]:
    """The bytes for each text: an even share, and what a short one leaves goes to longer ones."""
    sizes = [len(text.encode()) for text in texts]
    given, left = list(sizes), tokens * TOKEN_BYTES
    for done, place in enumerate(sorted(range(len(texts)), key=sizes.__getitem__)):
        given[place] = min(sizes[place], left // (len(texts) - done))
        left -= given[place]
    return given


def size(value: object) -> int:
    """In bytes, as JSON."""
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def tokens(value: object) -> int:
    """Of a text, or of anything else as JSON."""
    return -(-(len(value.encode()) if isinstance(value, str) else size(value)) // TOKEN_BYTES)


def count_fitting(values: Iterable[object], most: int) -> int:
    """How many of the first fit so many tokens, as a JSON list."""
    return bisect_right(list(accumulate(size(one) + 2 for one in values)), most * TOKEN_BYTES)


def split(text: str, tokens: int) -> list[str]:
    """Pieces of at most `tokens` each, which join to give the text."""
    data, pieces, start = text.encode(), [], 0
    while start < len(data):
        end = _end(data, start, tokens * TOKEN_BYTES)
        pieces.append(data[start:end].decode())
        start = end
    return pieces or [""]
