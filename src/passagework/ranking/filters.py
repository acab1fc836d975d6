"""Metadata filters and `site:`, as masks over a snapshot's documents."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from operator import ge, gt, le, lt
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from passagework.errors import InputError

type Filters = Mapping[str, Any]

MAX_CONDITIONS = 32
OWN_FIELDS = ("docid", "title", "url", "date")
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


class DocumentFilter:
    def __init__(self, documents: pa.Table) -> None:
        self._documents = documents
        self._values = lru_cache(32)(self._index_values)
        self.site = lru_cache(32)(self._site)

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
        return any(among is None or among[some].any() for some in self._values(field).values())

    def counts(self, field: str, among: np.ndarray) -> Counter[str]:
        """How many of the documents in the mask have each value."""
        return +Counter({value: int(among[n].sum()) for value, n in self._values(field).items()})

    def _test(self, field: str, test: str, operand: Any) -> np.ndarray:
        values = self._values(field)
        if test in _ORDERS:
            chosen = [value for value in values if _in_order(test, value, _text(operand))]
        elif test in ("in", "not"):
            chosen = [
                _text(v) for v in (operand if isinstance(operand, list | tuple) else [operand])
            ]
        else:
            raise InputError(f"Filter on {field}: use in, not, gt, gte, lt or lte, not {test!r}.")
        passing = np.zeros(self._documents.num_rows, dtype=bool)
        for value in chosen:
            passing[values.get(value, [])] = True
        return ~passing if test == "not" else passing

    def _index_values(self, field: str) -> dict[str, list[int]]:
        """The documents that have each value."""
        index: dict[str, list[int]] = {}
        cells = self._documents[field if field in OWN_FIELDS else "metadata"]
        for number, cell in enumerate(cells):
            value = cell.as_py() if field in OWN_FIELDS else json.loads(cell.as_py()).get(field)
            for text in texts_of(value):
                index.setdefault(text, []).append(number)
        return index

    @cached_property
    def _places(self) -> list[tuple[str, str]]:
        return [_place(url or "") for url in self._documents["url"].to_pylist()]

    def _site(self, site: str) -> np.ndarray:
        """Documents whose URL is on this host or one under it, and under this path."""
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
