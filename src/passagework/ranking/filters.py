"""Metadata filters and `site:`, as masks over a snapshot's documents."""

import json
import re
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property
from operator import ge, gt, le, lt
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from cachetools import LRUCache

from passagework.errors import InputError

type Filters = Mapping[str, Any]

MAX_CONDITIONS = 32
OWN_FIELDS = ("docid", "title", "url", "date")
_REMEMBERED = 64
_LISTS = pa.list_(pa.string())
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {"gt": gt, "gte": ge, "lt": lt, "lte": le}


def _text(value: Any) -> str:
    """Values compare as text, so that `year=2024` on a command line matches the number."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value)


def texts_of(value: Any) -> list[str]:
    """A list counts as each of its elements."""
    return [
        _text(one) for one in (value if isinstance(value, list) else [value]) if one is not None
    ]


def _in_order(order: str, value: str, bound: str) -> bool:
    try:
        return _ORDERS[order](float(value), float(bound))
    except ValueError:
        # Cut to the bound's length, so that `date <= 2024-05` takes in all of May.
        return _ORDERS[order](value[: len(bound)], bound)


class _Values(NamedTuple):
    """An index of one field. Each pair of an owner and a code says that a document has a value."""

    distinct: pa.Array
    codes: np.ndarray
    owners: np.ndarray

    @classmethod
    def of(cls, documents: pa.Table, field: str) -> Self:
        column = documents[field if field in OWN_FIELDS else "metadata"]
        if field not in OWN_FIELDS:
            column = pa.chunked_array((_listed(c, field) for c in column.chunks), _LISTS)
            owners, column = pc.list_parent_indices(column).to_numpy(), pc.list_flatten(column)
        else:
            owners, column = np.flatnonzero(column.is_valid()), column.drop_null()
        coded = column.cast(pa.large_string()).combine_chunks().dictionary_encode()
        return cls(coded.dictionary, coded.indices.to_numpy(), owners)


def _listed(metadata: pa.Array, field: str) -> pa.Array:
    """Each document's values. Equal metadata is parsed once."""
    coded = metadata.dictionary_encode()
    parsed = json.loads(f"[{','.join(coded.dictionary.to_pylist())}]")
    values = [list(dict.fromkeys(texts_of(one.get(field)))) for one in parsed]
    return pa.array(values, _LISTS).take(coded.indices)


class DocumentFilter:
    """A field is indexed when it is first asked for."""

    def __init__(self, documents: pa.Table) -> None:
        self._documents = documents
        self._known: Any = LRUCache(_REMEMBERED)
        self._lock = threading.Lock()

    def _once[T](self, key: tuple[str, str], make: Callable[[], T]) -> T:
        with self._lock:  # Or many searches at once would each make it.
            if key not in self._known:
                self._known[key] = make()
            return self._known[key]

    def _values(self, field: str) -> _Values:
        return self._once(("field", field), lambda: _Values.of(self._documents, field))

    def matching(self, filters: Filters) -> np.ndarray:
        """The documents that pass every condition. One that lacks a field passes only `not`."""
        if len(filters) > MAX_CONDITIONS:
            raise InputError(f"A search takes at most {MAX_CONDITIONS} filters.")
        passing = np.ones(self._documents.num_rows, dtype=bool)
        for field, condition in filters.items():
            tests = condition if isinstance(condition, Mapping) else {"in": condition}
            for test, operand in tests.items():
                passing &= self._test(str(field), test, operand)
        return passing

    def has_field(self, field: str, among: np.ndarray | None = None) -> bool:
        """Whether any document has it, or any in that mask."""
        if field in OWN_FIELDS:
            filled = pc.not_equal(self._documents[field], "").fill_null(False).to_numpy()
            return bool((filled if among is None else filled & among).any())
        owners = self._values(field).owners
        return bool(len(owners) if among is None else among[owners].any())

    def counts(self, field: str, among: np.ndarray) -> Counter[str]:
        """How many of the documents in the mask have each value."""
        distinct, codes, owners = self._values(field)
        found, counts = np.unique(codes[among[owners]], return_counts=True)
        return Counter(dict(zip(distinct.take(found).to_pylist(), counts.tolist(), strict=True)))

    def _test(self, field: str, test: str, operand: Any) -> np.ndarray:
        distinct, codes, owners = self._values(field)
        if test in _ORDERS:
            bound = _text(operand)
            chosen = np.array([_in_order(test, one, bound) for one in distinct.to_pylist()], bool)
        elif test in ("in", "not"):
            given = map(_text, operand if isinstance(operand, list | tuple) else [operand])
            wanted = pa.array(
                [one.encode(errors="surrogatepass") for one in given], pa.large_binary()
            )
            chosen = np.asarray(pc.is_in(distinct.cast(pa.large_binary()), wanted))
        else:
            raise InputError(f"Filter on {field}: use in, not, gt, gte, lt or lte, not {test!r}.")
        passing = np.zeros(self._documents.num_rows, dtype=bool)
        passing[owners[chosen[codes]]] = True
        return ~passing if test == "not" else passing

    @cached_property
    def _places(self) -> list[tuple[str, str]]:
        return [_place(url or "") for url in self._documents["url"].to_pylist()]

    def site(self, site: str) -> np.ndarray:
        """Documents whose URL is on this host or one under it, and under this path."""
        return self._once(("site", site), lambda: self._on_site(site))

    def _on_site(self, site: str) -> np.ndarray:
        host, path = _place(site.lstrip("*."))
        return np.array(
            [
                bool(h) and f".{h}".endswith(f".{host}") and p.startswith(path)
                for h, p in self._places
            ],
            dtype=bool,
        )


def _place(url: str) -> tuple[str, str]:
    try:
        parts = urlsplit(url if re.match(r"\w+://", url) else f"//{url}")
        return (parts.hostname or "").removeprefix("www."), parts.path.rstrip("/")
    except ValueError:
        return "", ""
