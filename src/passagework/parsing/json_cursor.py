"""A JSON file too large to load, decoded a value at a time from a window on it."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from passagework.parsing import decoding, limits
from passagework.parsing.failures import FileError, too_deep, too_large
from passagework.parsing.items import Item

# Not strict: a raw tab or NUL inside a string has only one meaning.
DECODER = json.JSONDecoder(strict=False)
_NOT_SPACE = re.compile(r"\S")
_MARK = re.compile(r'(?s)\\.?|["\[\]{}]')
_WINDOW = 1 << 16
# A value that ends or fails this near the window's end may only have been cut by it.
_EDGE = 16


class Refused(NamedTuple):
    """Stands for a record that is past a limit."""

    reason: str


class _LimitError(FileError):
    pass


class Cursor:
    def __init__(self, item: Item) -> None:
        encoding = item.options.encoding
        file = decoding.open_text(item.stream, encoding)
        self._pieces = decoding.recoded(iter(lambda: file.read(_WINDOW), ""), encoding)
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

    def record(self) -> object:
        """Like `value`, but one that is past a limit costs only itself."""
        try:
            return self.value()
        except _LimitError as error:
            self._pass_over()
            return Refused(error.reason)

    def value(self) -> object:
        self.peek()
        while True:
            try:
                value, end = DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                raise _LimitError(too_deep(self._this_record()), unreadable=True) from None
            except json.JSONDecodeError as error:
                is_cut = "Unterminated" in error.msg or error.pos + _EDGE > len(self._text)
                if not (is_cut and self._extend()):
                    raise self._invalid(error.msg, error.pos) from None
            else:
                if end + _EDGE < len(self._text) or not self._extend():
                    self._check_size(end - self._at)
                    self._at = end
                    return value

    def _pass_over(self) -> None:
        depth, is_in_string = 0, False
        while True:
            stop = len(self._text)
            for mark in _MARK.finditer(self._text, self._at):
                if mark[0] == "\\":  # What it escapes is in the next window.
                    stop = mark.start()
                elif mark[0] == '"':
                    is_in_string = not is_in_string
                elif not is_in_string:
                    depth += 1 if mark[0] in "[{" else -1
                if depth <= 0 and not is_in_string:
                    self._at = mark.end()
                    return
            self._at = stop
            if not self._extend():
                raise self._invalid("Unterminated record", stop)

    def _extend(self) -> bool:
        held = len(self._text) - self._at
        self._check_size(held - _EDGE)
        more, size = [], 0
        while size <= held and (piece := next(self._pieces, None)) is not None:
            if decoding.has_bad_bytes(piece):
                raise UnicodeError
            more.append(piece)
            size += len(piece)
        if size:
            self._line += self._text.count("\n", 0, self._at)
            self._text, self._at = "".join([self._text[self._at :], *more]), 0
        return size > 0

    def _check_size(self, size: int) -> None:
        if size > limits.RECORD_SIZE:
            raise _LimitError(too_large(self._this_record(), limits.RECORD_SIZE), unreadable=True)

    def _this_record(self) -> str:
        return f"the record at line {self._line_of(self._at)}"

    def _line_of(self, position: int) -> int:
        return self._line + self._text.count("\n", 0, position)

    def _invalid(self, problem: str, position: int) -> FileError:
        reason = f"corrupt or truncated: not valid JSON at line {self._line_of(position)}"
        return FileError(f"{reason} ({problem.removesuffix(' at')})", unreadable=True)
