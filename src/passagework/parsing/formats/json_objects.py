"""JSON objects: one to a line, in a row, in an array, or under a key such as `documents`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from passagework.parsing import decoding, limits
from passagework.parsing.decoding import has_bad_bytes
from passagework.parsing.failures import FileError, too_deep, too_large, undecodable
from passagework.parsing.fields import has_text, plain
from passagework.parsing.formats import code
from passagework.parsing.items import Item
from passagework.parsing.json_cursor import DECODER, Cursor, Refused
from passagework.parsing.objects import read_objects
from passagework.parsing.records import Record
from passagework.parsing.streams import resumed

_WRAPPERS = {
    "documents", "docs", "data", "records", "items", "rows", "results", "corpus", "passages",
    "articles",
}  # fmt: skip
# An array of objects, or an indented object, can be saved as .jsonl.
_NOT_LINES = re.compile(r'\s*(\[\s*\{|\{[ \r]*\n\s+")')
# Pyserini's collections, among others, are JSONL saved as .json.
_LINES = re.compile(r"\s*\{[^\n]*\}\s*\n\s*\S")
_COMMENT = re.compile(r"(?m)(?:^|[,{\[])[ \t]*+/[/*]")
_STRING = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?')
_MOST_FIELDS = 10_000
_SETTINGS_SIZE = 1_000_000


def read(item: Item) -> Iterator[Record]:
    head = decoding.preview(item.stream.peek(1024), item.options.encoding)
    if _LINES.match(head) if item.suffix == ".json" else not _NOT_LINES.match(head):
        return read_objects(item, _lines(item))
    options = item.options
    is_corpus = item.named or options.text_field or options.feed or item.suffix != ".json"
    if not is_corpus and head.lstrip().startswith(("{", "/")):
        start = item.stream.read(_SETTINGS_SIZE)
        if len(start) < _SETTINGS_SIZE and _is_settings(text := item.decode(start), item):
            return iter([code.document(replace(item, suffix=".jsonc"), text)])
        item = replace(item, stream=resumed(start, item.stream))
    return read_objects(item, _values(item))


def _is_settings(text: str, item: Item) -> bool:
    """One object that neither is a record nor holds any, like package.json."""
    try:
        value = DECODER.decode(text)
    except (ValueError, RecursionError):
        return _COMMENT.search(_STRING.sub("", text)) is not None
    if not isinstance(value, dict) or has_text(list(value), item.options):
        return False
    for key, inner in value.items():
        if plain(key) in _WRAPPERS and isinstance(inner, list) and dict in map(type, inner):
            return False
    # Records keyed by their ids get the reject that says how to save them.
    return not value or not all(
        isinstance(inner, dict) and has_text(list(inner), item.options) for inner in value.values()
    )


def _lines(item: Item) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(item.lines(), 1 + item.lines_before):
        if len(line) > limits.RECORD_SIZE:
            yield number, item.reject(f"bad line: {too_large('it', limits.RECORD_SIZE)}", number)
            continue
        # Files that were joined keep their byte-order marks.
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        if has_bad_bytes(line):
            yield number, item.reject(f"bad line: {undecodable(item.options.encoding)}", number)
            continue
        try:
            value = DECODER.decode(line)
        except RecursionError:
            value = item.reject(f"bad line: {too_deep('it')}", number)
        except ValueError as error:
            problem = getattr(error, "msg", "too long a number").removesuffix(" at")
            value = item.reject(f"bad line: not valid JSON ({problem})", number)
        yield number, value


def _values(item: Item) -> Iterator[tuple[int, object]]:
    for number, value in enumerate(_top_level(Cursor(item), item), 1):
        if isinstance(value, Refused):
            value = item.reject(f"bad row: {value.reason}", number)
        yield number, value


def _top_level(cursor: Cursor, item: Item) -> Iterator[object]:
    while start := cursor.peek():
        if start == "[":
            yield from (cursor.record() for _ in cursor.entries("]"))
        elif start == "{":
            yield from _unwrapped(cursor, item)
        else:
            yield cursor.value()


def _unwrapped(cursor: Cursor, item: Item) -> Iterator[object]:
    own: dict[str, object] = {}
    wraps = False
    for _ in cursor.entries("}"):
        key = str(cursor.value())
        cursor.expect(":")
        is_list = cursor.peek() == "[" and plain(key) in _WRAPPERS
        if is_list and not has_text(list(own), item.options):
            wraps = True
            yield from (cursor.record() for _ in cursor.entries("]"))
        else:
            own[key] = cursor.value()
        if len(own) > _MOST_FIELDS:
            raise FileError("unsupported: one object keyed by id; save it as an array or as JSONL")
    if not wraps or has_text(list(own), item.options):
        yield own
