"""The index for exact search: whole lines of each document, found by their trigrams.

It has a slice for each passage: from the line in which the passage starts, up to the next slice.
So a line is never cut, and a slice is empty if the next passage starts in the same line.
"""

import struct
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from passagework.indexes.java import in_turn, java
from passagework.indexes.lucene_index import LuceneIndex
from passagework.indexes.lucene_writer import Field

FOLDER = "exact_index"
_HEAD = struct.Struct("=iii")
_FIRST_BATCH, _LARGEST_BATCH = 64, 2048

type Needs = Sequence[Sequence[str]]
"""A match holds one string of each group, in any case. No string is empty or has a line end."""


class Slice(NamedTuple):
    document: int
    offset: int
    text: str


@cache
@in_turn
def _trigrams() -> Any:
    return java("passagework.Slices")()


# An entry's id is its offset in its document.
FIELDS = [Field("text", "text", _trigrams, norms=False, raw=True)]


def cut(text: str, starts: Sequence[int]) -> Iterator[tuple[int, str]]:
    """The offset and text of the slice of each passage, given where they start."""
    cuts = [0]
    for before, start in pairwise(starts):
        cuts.append(text.rfind("\n", before, start) + 1 or cuts[-1])
    for offset, end in pairwise([*cuts, len(text)]):
        yield offset, text[offset:end]


def holding(
    index: LuceneIndex, document_of: np.ndarray, needs: Needs, among: np.ndarray | None
) -> Iterator[list[Slice]]:
    """The slices that hold what is needed, in order. They come in batches, which may be empty."""
    asked = "\n\n".join("\n".join(group) for group in needs)
    slices = java("passagework.Slices")
    mask = index.mask(slices.candidates(index.handle, asked))
    rows, size = np.flatnonzero(mask if among is None else mask & among), _FIRST_BATCH
    while len(rows):
        numbers = np.sort(index.numbers[rows[:size]]).astype(np.int32)
        rows, size = rows[size:], min(2 * size, _LARGEST_BATCH)
        while len(numbers):
            read = slices.read(index.handle, asked, numbers.tobytes(), pass_by_reference=False)
            packed = read.tostring()
            numbers = numbers[struct.unpack_from("=i", packed)[0] :]
            found, at = [], 4
            while at < len(packed):
                number, offset, length = _HEAD.unpack_from(packed, at)
                at += _HEAD.size + length
                document = int(document_of[index.rows[number]])
                found.append(Slice(document, offset, packed[at - length : at].decode()))
            yield sorted(found)
