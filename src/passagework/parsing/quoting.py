"""Where a CSV row ends, for one that is too large to hand to the csv module."""

import pickle
import re
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, NamedTuple

_QUOTED = r'(?:[^"]++|"")*+'


class Rest(NamedTuple):
    length: int
    lines: Iterator[str] | None
    """Given back if the quote was a stray one, since they are then rows of their own."""


def rest_of_row(line: str, is_in_quote: bool, more: Iterator[str], separator: str) -> Rest:
    """Takes the lines after `line` from `more`, up to the end of its row."""
    mark = re.escape(separator)
    field = rf'(?: *+"{_QUOTED}"|(?! *+")[^{mark}\r\n]*+)'
    row = re.compile(rf'(?:{field}{mark})*+(?:(?P<closed>{field})[\r\n]*| *+"{_QUOTED})')
    match = row.fullmatch('"' * is_in_quote + line)
    spool, count = tempfile.TemporaryFile(), 0  # noqa: SIM115 (its reader closes it)
    while match and match["closed"] is None and (line := next(more, "")):
        pickle.dump(line, spool)
        count += 1
        match = row.fullmatch('"' + line) if '"' in line else match
    if match and match["closed"] is not None:
        spool.close()
        return Rest(count, None)
    return Rest(count, _unspooled(spool))


def _unspooled(spool: IO[bytes]) -> Iterator[str]:
    with spool, suppress(EOFError):
        spool.seek(0)
        while True:
            yield pickle.load(spool)
