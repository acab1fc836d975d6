"""What the readers of queries and judgments share."""

import io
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


def bad_line(path: Path, line: int, problem: str) -> InputError:
    return InputError(f"{path}, line {line}: {problem}")
