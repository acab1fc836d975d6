"""Decompression, and the count of what a source file has unpacked to."""

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Callable
from typing import Any

from passagework.parsing import limits
from passagework.parsing.failures import ExpansionError, FileError, too_large

BUFFER = 1 << 16


def _zstd(stream: io.BufferedReader) -> Any:
    # Arrow's decoder, unlike zstandard's, reports a stream that is cut short.
    import pyarrow

    return pyarrow.CompressedInputStream(pyarrow.PythonFile(stream, "r"), "zstd")


type Decompressor = Callable[[io.BufferedReader], Any]

# How the data starts, its suffixes, and how to open it.
_CODECS: list[tuple[re.Pattern[bytes], tuple[str, ...], Decompressor]] = [
    (re.compile(rb"\x1f\x8b\x08"), (".gz", ".gzip", ".tgz"), gzip.open),
    (re.compile(rb"BZh\d1AY&SY"), (".bz2", ".tbz", ".tbz2"), bz2.open),
    (re.compile(rb"\xfd7zXZ\x00"), (".xz", ".txz"), lzma.open),
    (re.compile(rb"\x28\xb5\x2f\xfd"), (".zst", ".zstd", ".tzst"), _zstd),
]


def decompressor(name: str, head: bytes) -> tuple[Decompressor, str] | None:
    """How to take one layer of compression off a file, and its name without that layer."""
    for magic, suffixes, opener in _CODECS:
        if name.lower().endswith(suffixes):
            stem, _, suffix = name.rpartition(".")
            return opener, f"{stem}.tar" if suffix[0] in "tT" else stem
        if magic.match(head):
            return opener, name
    return None


def resumed(start: bytes, stream: io.BufferedReader) -> io.BufferedReader:
    """The whole of a stream again, after `start` was read from it."""
    return io.BufferedReader(_Resumed(io.BytesIO(start), stream), BUFFER)


def check_expansion(packed: int, unpacked: int) -> None:
    """Refuses a zip by the sizes in its directory, before any of it is unpacked."""
    if unpacked > (limit := _expansion_limit(packed)):
        raise FileError(too_large("its unpacked size", limit), unreadable=True)


def _expansion_limit(size: int) -> int:
    return limits.EXPANSION_FLOOR + limits.EXPANSION_RATIO * size


class Allowance:
    """The bytes that one source file may still unpack to, over all of its layers."""

    def __init__(self, size: int) -> None:
        self._limit = self._left = _expansion_limit(size)

    def spend(self, count: int) -> None:
        self._left -= count
        if self._left < 0:
            raise ExpansionError(too_large("its unpacked size", self._limit), unreadable=True)

    def metered(self, stream: Any) -> io.BufferedReader:
        return io.BufferedReader(_Metered(stream, self), BUFFER)


class _Metered(io.RawIOBase):
    def __init__(self, stream: Any, allowance: Allowance) -> None:
        self._stream = stream
        self._allowance = allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        self._allowance.spend(len(data))
        buffer[: len(data)] = data
        return len(data)


class _Resumed(io.RawIOBase):
    def __init__(self, start: io.BytesIO, rest: io.BufferedReader) -> None:
        self._start, self._rest = start, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._start.readinto(buffer) or self._rest.readinto(buffer)
