"""Documents from JSON objects, each of which may have fields of its own."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice

from passagework.parsing.failures import ColumnsError, too_deep
from passagework.parsing.fields import Columns, recognise
from passagework.parsing.items import Item
from passagework.parsing.records import Record, Reject

# The fields are wrong, rather than a few records, if none of this many records has them.
_SAMPLE = 100


def read_objects(item: Item, values: Iterable[tuple[int, object]]) -> Iterator[Record]:
    """`values` pairs a line or position with what was parsed there, or with its reject."""

    @lru_cache(256)
    def columns(names: tuple[str, ...]) -> Columns:
        return recognise(names, item.options, need_text=False)

    values = iter(values)
    head: list[tuple[int, object]] = []
    failure = None
    for line, value in islice(values, 0 if item.records_before else _SAMPLE):
        head.append((line, value))
        if isinstance(value, dict):
            try:
                recognise(tuple(value), item.options)
            except ColumnsError as error:
                failure = failure or error
            else:
                failure = None
                break
    if failure:
        raise failure

    for ordinal, (line, value) in enumerate(chain(head, values), 1 + item.records_before):
        if isinstance(value, Reject):
            yield value
        elif not isinstance(value, dict):
            yield item.reject("bad record: not a JSON object", line)
        else:
            try:
                found = columns(tuple(value))
                if not found.text and _has_other_text(value, found):
                    recognise(tuple(value), item.options)
                yield found.record(item, value, line, ordinal)
            except ColumnsError as error:
                yield item.reject(error.reason, line)
            except RecursionError:
                yield item.reject(f"bad row: {too_deep('it')}", line)


def _has_other_text(value: dict[str, object], found: Columns) -> bool:
    """Whether a record that lacks the text field may hold its text under another name."""
    others = (inner for name, inner in value.items() if name not in (found.id, found.title))
    return any(isinstance(inner, str) and " " in inner.strip() for inner in others)
