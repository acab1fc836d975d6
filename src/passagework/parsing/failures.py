"""Why a file gave no documents, or not all of them."""

import errno

from passagework.errors import first_line
from passagework.parsing import limits


class FileError(Exception):
    """The rest of this file cannot be read. It becomes a reject with the same attributes."""

    def __init__(self, reason: str, unreadable: bool = False, transient: bool = False) -> None:
        super().__init__(reason, unreadable, transient)
        self.reason = reason
        self.unreadable = unreadable
        self.transient = transient


class ColumnsError(FileError):
    """The recipe must say which field is which."""


class ExpansionError(FileError):
    """Ends the whole source file, whichever of its members was being read."""


def too_large(what: str, limit: int) -> str:
    return f"too large: {what} is over the limit of {limit / 1e6:,g} MB"


def too_deep(what: str) -> str:
    return f"nested too deeply: {what} is over the limit of {limits.METADATA_DEPTH} levels"


def undecodable(encoding: str) -> str:
    if encoding == "auto":
        return "not valid text: it is damaged, or ingest.encoding must name its encoding"
    return f"not valid {encoding} text: set ingest.encoding to auto, or to the file's encoding"


def explain(error: Exception, encoding: str) -> FileError:
    """Whatever a parser raised, in a reject's terms."""
    if isinstance(error, FileError):
        return error
    if isinstance(error, UnicodeError):
        return FileError(undecodable(encoding), unreadable=True)
    if isinstance(error, RecursionError):
        return FileError(too_deep("its structure"), unreadable=True)
    # Decompressors report bad data as an OSError with no number, and a bad offset gives EINVAL.
    system = isinstance(error, OSError) and error.errno not in (None, errno.EINVAL)
    if system or isinstance(error, MemoryError | ImportError):
        return FileError(f"cannot be read: {first_line(error)}", unreadable=True, transient=True)
    return FileError(f"corrupt or truncated: {first_line(error)}", unreadable=True)
