"""Finding a pattern in the documents' text: through the index, or by reading if there is none."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from passagework.indexes import exact_index
from passagework.indexes.allowed import Allowed
from passagework.indexes.exact_index import Slice
from passagework.indexes.lucene_index import LuceneIndex
from passagework.ranking.patterns import Pattern
from passagework.ranking.searcher import Searcher


class Match(NamedTuple):
    where: Slice
    start: int
    end: int
    """Both are places in the slice's text."""

    @property
    def offset(self) -> int:
        return self.where.offset + self.start


class Matches(NamedTuple):
    matches: list[Match]
    timed_out: bool


def is_indexed(searcher: Searcher) -> bool:
    return searcher.once(is_indexed, (searcher.folder / exact_index.FOLDER).exists)


def open_index(searcher: Searcher) -> LuceneIndex:
    name = exact_index.FOLDER
    return searcher.once(name, lambda: LuceneIndex(searcher.folder, name, searcher.setup.language))


def find(
    searcher: Searcher, pattern: Pattern, allowed: Allowed | None, *, most: int, seconds: float
) -> Matches:
    """The first `most` matches. Allowed passages stand for their documents."""
    among = allowed.mask if allowed else None
    if is_indexed(searcher):
        index, document_of = open_index(searcher), searcher.catalog.document_of
        batches = exact_index.holding(index, document_of, pattern.needs, among)
    else:
        batches = _whole_texts(searcher, among)
    matches: list[Match] = []
    deadline = time.monotonic() + seconds
    for batch in batches:
        for where in batch:
            for match in pattern.compiled.finditer(where.text):
                if (span := match.span())[0] < span[1]:
                    matches.append(Match(where, *span))
                if (late := time.monotonic() > deadline) or len(matches) == most:
                    return Matches(matches, late)
        if time.monotonic() > deadline:
            return Matches(matches, next(batches, None) is not None)
    return Matches(matches, False)


def _whole_texts(searcher: Searcher, among: np.ndarray | None) -> Iterator[list[Slice]]:
    catalog = searcher.catalog
    positions = catalog.documents["position"].to_numpy()
    numbers = np.zeros(positions.max(initial=0) + 1, np.int32)
    numbers[positions] = np.arange(len(positions))
    if among is not None:
        positions = positions[np.unique(catalog.document_of[among])]
    for some in catalog.texts.texts(positions):
        yield sorted(Slice(int(numbers[position]), 0, text) for position, text in some)
