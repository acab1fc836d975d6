"""Dates as ISO 8601, where they can be read in only one way."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time
from email.utils import parsedate_to_datetime

_NUMERIC = re.compile(r"(\d{1,4})([-/.])(\d{1,2})\2(\d{1,4})")
_SPELLED = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d-%b-%Y")


def iso_date(written: str) -> str | None:
    """`01/02/2024`, a bare year and anything unknown stay as they were written."""
    written = written.strip()
    moment = _parse(written)
    if moment is None:
        return written or None
    if moment.tzinfo is None and moment.time() == time():
        return moment.date().isoformat()
    return moment.isoformat()


def iso_time(seconds: float) -> str | None:
    """A file's time in UTC, to the second, unless it is beyond any calendar."""
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
    return None


def _parse(written: str) -> datetime | None:
    if written.isdigit() and len(written) != 8:
        return None
    with suppress(ValueError):
        return datetime.fromisoformat(written)
    if match := _NUMERIC.fullmatch(written):
        first, second, third = (int(match[group]) for group in (1, 3, 4))
        orders = [(first, second, third)] if len(match[1]) == 4 else []
        if len(match[4]) == 4:
            orders = [(third, first, second), (third, second, first)]
        readings = set()
        for order in orders:
            with suppress(ValueError):
                readings.add(date(*order))
        return datetime.combine(readings.pop(), time()) if len(readings) == 1 else None
    for pattern in _SPELLED:
        with suppress(ValueError):
            return datetime.strptime(written.replace(",", ""), pattern)
    # The mail parser would drop an AM or PM.
    if re.fullmatch(r"(\w+, *)?\d+ \w+ \d{4} [\d:]+ ([-+]\d{4}|GMT|UTC?|[ECMP][SD]T).*", written):
        with suppress(ValueError, OverflowError):
            return parsedate_to_datetime(written)
    return None
