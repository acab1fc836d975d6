"""The fields that filters can name, and their values, in the documents that a caller may see."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from passagework.ranking.filters import OWN_FIELDS, texts_of
from passagework.ranking.searcher import Searcher

# Names and common values come from at most this many documents, spread evenly.
SAMPLE = 50_000
_NAME_CHARS = 60
_PLAIN = re.compile(r"\w[\w./-]*(?<!\.)")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def fields(searcher: Searcher) -> dict[str, Counter[str]]:
    """How many documents have each value of each metadata field and of `date`."""
    return searcher.for_view(fields, lambda: counted(searcher, np.flatnonzero(searcher.shown)))


def counted(searcher: Searcher, numbers: np.ndarray) -> dict[str, Counter[str]]:
    some = searcher.catalog.documents.select(["date", "metadata"])
    some = some.take(numbers[:: -(-len(numbers) // SAMPLE) or 1])
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for stored, count in Counter(some["metadata"].to_pylist()).items():
        for name, value in json.loads(stored).items():
            for text in () if name in OWN_FIELDS else set(texts_of(value)):
                found[name][text] += count
    if dates := Counter(some["date"].drop_null().to_pylist()):
        found["date"] = dates
    return dict(sorted(found.items(), key=lambda item: (-item[1].total(), item[0])))


def common(values: Counter[str], count: int) -> dict[str, int]:
    return dict(sorted(values.items(), key=lambda item: (-item[1], item[0]))[:count])


def listed(names: Iterable[str], most: int = 12) -> str:
    """For a message. A name that is not a plain word is quoted, so that it reads as data."""
    shown = [name[:_NAME_CHARS] + "…" * (len(name) > _NAME_CHARS) for name in names]
    quoted = [n if _PLAIN.fullmatch(n) else json.dumps(n, ensure_ascii=False) for n in shown[:most]]
    return ", ".join(quoted) + f" and {len(shown) - most:,} more" * (len(shown) > most)


def days(values: Counter[str]) -> tuple[str, str] | None:
    """The first and the last, if the values are dates."""
    first, last = _DAY.match(min(values)), _DAY.match(max(values))
    return (first[0], last[0]) if first and last else None


def unknown(searcher: Searcher, names: Iterable[str]) -> list[str]:
    """A note that names the fields that there are, if any of these is not one."""
    absent = [name for name in names if not searcher.filter.has_field(name, searcher.visible)]
    if not absent:
        return []
    own = [name for name in OWN_FIELDS if searcher.filter.has_field(name, searcher.visible)]
    known = listed(dict.fromkeys([*own, *fields(searcher)]), 30)
    advice = " For a folder or a file type, use the arguments path and type."
    is_scope = {"path", "folder", "glob", "type"} & set(absent)
    return [
        f"No document has the field {listed(absent)}. The fields are: {known}."
        + advice * bool(is_scope)
    ]
