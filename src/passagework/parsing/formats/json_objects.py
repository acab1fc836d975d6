"""JSON objects: one to a line, in a row, in an array, or under a key such as `documents`."""

import io
import json
import re
from collections.abc import Iterator

from passagework.parsing import limits
from passagework.parsing.failures import FileError, too_large, undecodable
from passagework.parsing.fields import has_text, plain
from passagework.parsing.items import Item, has_bad_bytes
from passagework.parsing.objects import read_objects
from passagework.parsing.records import Record

_WRAPPERS = {
    "documents", "docs", "data", "records", "items", "rows", "results", "corpus", "passages",
    "articles",
}  # fmt: skip
# Not strict: a raw tab or NUL inside a string has only one meaning.
_DECODER = json.JSONDecoder(strict=False)
# An array of objects, or an indented object, can be saved as .jsonl.
_NOT_LINES = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*\{|\{[ \r]*\n\s+")')
# Pyserini's collections, among others, are JSONL saved as .json.
_LINES = re.compile(rb"(\xef\xbb\xbf)?\s*\{[^\n]*\}\s*\n\s*\S")
_NOT_SPACE = re.compile(r"\S")
_MOST_FIELDS = 10_000
_WINDOW = 1 << 16
# A value that ends or fails this near the window's end may only have been cut by it.
_EDGE = 16


def read(item: Item) -> Iterator[Record]:
    head = item.stream.peek(1024)
    by_line = _LINES.match(head) if item.suffix == ".json" else not _NOT_LINES.match(head)
    values = _lines(item) if by_line else enumerate(_top_level(_Cursor(item), item), 1)
    return read_objects(item, values)


def _lines(item: Item) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(item.lines(), 1):
        # Files that were joined keep their byte-order marks.
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        if has_bad_bytes(line):
            yield number, item.reject(f"bad line: {undecodable(item.options.encoding)}", number)
            continue
        try:
            value = _DECODER.decode(line)
        except (ValueError, RecursionError) as error:
            problem = getattr(error, "msg", "too deep or too long a value").removesuffix(" at")
            value = item.reject(f"bad line: not valid JSON ({problem})", number)
        yield number, value


class _Cursor:
    """Decodes a value at a time, with the same decoder as JSONL, from a window on the file."""

    def __init__(self, item: Item) -> None:
        self._file = io.TextIOWrapper(item.stream, item.options.encoding)
        self._text = ""
        self._at = 0
        self._line = 1

    def peek(self) -> str:
        """The next character that is not a space; none at the end of the file."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._extend():
                return ""
        self._at = found.start()
        return found[0]

    def skip(self, mark: str) -> bool:
        found = self.peek() == mark
        self._at += found
        return found

    def expect(self, mark: str) -> None:
        if not self.skip(mark):
            raise self._invalid(f"Expecting {mark!r}", self._at)

    def entries(self, closing: str) -> Iterator[None]:
        """Stops before each entry of the array or object that opens here."""
        self._at += 1
        while not self.skip(closing):
            yield
            if self.peek() != closing:
                self.expect(",")

    def value(self) -> object:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_cut = "Unterminated" in error.msg or error.pos + _EDGE > len(self._text)
                if not (is_cut and self._extend()):
                    raise self._invalid(error.msg, error.pos) from None
            else:
                if end + _EDGE < len(self._text) or not self._extend():
                    self._at = end
                    return value

    def _extend(self) -> bool:
        held = len(self._text) - self._at
        if held > limits.RECORD_SIZE:
            raise FileError(too_large("a record", limits.RECORD_SIZE), unreadable=True)
        if more := self._file.read(max(_WINDOW, held)):
            self._line += self._text.count("\n", 0, self._at)
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _invalid(self, problem: str, position: int) -> FileError:
        line = self._line + self._text.count("\n", 0, position)
        reason = f"corrupt or truncated: not valid JSON at line {line}"
        return FileError(f"{reason} ({problem.removesuffix(' at')})", unreadable=True)


def _top_level(cursor: _Cursor, item: Item) -> Iterator[object]:
    while start := cursor.peek():
        if start == "[":
            yield from (cursor.value() for _ in cursor.entries("]"))
        elif start == "{":
            yield from _unwrapped(cursor, item)
        else:
            yield cursor.value()


def _unwrapped(cursor: _Cursor, item: Item) -> Iterator[object]:
    own: dict[str, object] = {}
    wraps = False
    for _ in cursor.entries("}"):
        key = str(cursor.value())
        cursor.expect(":")
        is_list = cursor.peek() == "[" and plain(key) in _WRAPPERS
        if is_list and not has_text(list(own), item.options):
            wraps = True
            yield from (cursor.value() for _ in cursor.entries("]"))
        else:
            own[key] = cursor.value()
        if len(own) > _MOST_FIELDS:
            raise FileError("unsupported: one object keyed by id; save it as an array or as JSONL")
    if not wraps or has_text(list(own), item.options):
        yield own
