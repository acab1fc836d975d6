"""Cutting a large JSONL file at line ends, so that several tasks can read it.

The cuts depend only on what comes before them. So a file that grows keeps its earlier pieces.
"""

import codecs
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from passagework.parsing import limits
from passagework.recipe import Ingest

SIZE = 16 << 20
_SUFFIXES = (".jsonl", ".ndjson")


class Piece(NamedTuple):
    start: int
    size: int
    lines: int
    records: int
    """These two count what comes before it, since messages and made-up ids go by them."""
    checksum: str

    def read(self, path: Path) -> bytes | None:
        """None if the file no longer has it."""
        with path.open("rb") as file:
            file.seek(self.start)
            content = file.read(self.size)
        return content if sha256(content).hexdigest() == self.checksum else None


def cut(path: Path, name: str, options: Ingest) -> list[Piece]:
    """There are none unless it is UTF-8 with an object to a line. It is then read whole."""
    is_remapped = any(name.lower().endswith(suffix) for suffix in options.formats)
    if (
        name.lower().endswith(_SUFFIXES)
        and not is_remapped
        and options.encoding in ("auto", "utf-8")
    ):
        with suppress(OSError, UnicodeError):
            return _cut(path)
    return []


def _cut(path: Path) -> list[Piece]:
    pieces: list[Piece] = []
    piece, hashed = Piece(0, 0, 0, 0, ""), sha256()
    place = lines = records = 0
    with path.open("rb") as file:
        for line in iter(partial(file.readline, limits.RECORD_SIZE), b""):
            bare = line.removeprefix(codecs.BOM_UTF8).strip()
            is_object = bare.startswith(b"{") and bare.endswith(b"}")
            is_odd = len(line) == limits.RECORD_SIZE or b"\r" in line.removesuffix(b"\r\n")
            if is_odd or (bare and not records and not is_object):
                return []
            if is_object and place - piece.start >= SIZE:
                pieces.append(piece._replace(size=place - piece.start, checksum=hashed.hexdigest()))
                piece, hashed = Piece(place, 0, lines, records, ""), sha256()
            hashed.update(line)
            place, lines = place + len(line), lines + 1
            records += bool(line.decode().strip().lstrip("\ufeff"))
    return [*pieces, piece._replace(size=place - piece.start, checksum=hashed.hexdigest())]
