"""What the readers of queries and judgments share."""

import io
import json
from collections.abc import Iterator
from pathlib import Path

from passagework.errors import InputError, first_line
from passagework.parsing.streams import decompressor


def read_lines(path: Path) -> list[str]:
    """The lines of a small file, which may be compressed, with their endings."""
    try:
        with path.open("rb") as stream:
            layer = decompressor(path.name, stream.peek(16))
            data = (layer[0](stream) if layer else stream).read()
    except Exception as error:  # Each decompressor has errors of its own.
        reason = getattr(error, "strerror", None) or first_line(error)
        raise InputError(f"cannot read {path}: {reason}") from None
    try:
        return list(io.StringIO(data.decode("utf-8-sig"), newline=""))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise bad_line(path, line, "not UTF-8 text; save the file as UTF-8") from None


def json_objects(path: Path, lines: list[str]) -> Iterator[tuple[int, dict[str, object]]]:
    """Of JSONL or a JSON array, each with its line."""
    for line, row in _json_values(path, lines):
        if not isinstance(row, dict):
            raise bad_line(path, line, 'expected one JSON object: {"id": ..., "text": ...}')
        yield line, row


def _json_values(path: Path, lines: list[str]) -> Iterator[tuple[int, object]]:
    if next(filter(str.strip, lines), "").lstrip().startswith("["):
        try:
            yield from ((1, row) for row in json.loads("".join(lines), strict=False))
        except json.JSONDecodeError as error:
            raise bad_line(path, error.lineno, f"not valid JSON ({error.msg})") from None
        return
    for number, line in enumerate(lines, 1):
        if line := line.strip().lstrip("\ufeff"):
            try:
                yield number, json.loads(line, strict=False)
            except ValueError:
                yield number, None


def bad_line(path: Path, line: int, problem: str) -> InputError:
    return InputError(f"{path}, line {line}: {problem}")
