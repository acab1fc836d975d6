"""Packing whole sentences, table rows and lines of code into passages."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from passagework.recipe import Chunk
from passagework.text.sentences import sentence_starts
from passagework.words import MAX_WORD_CHARS, WORD

_OPENERS = frozenset("([{“‘«„‚¿¡「『（《")
# In words: how far back to look first for a sentence break, and what spaCy sees before that.
_LOOK_BACK = 16
_CONTEXT = 3
# A passage ends with a block if that leaves it at least this full.
_FULL_ENOUGH = 0.4


class Breaks(NamedTuple):
    """Where a passage may start, besides at a sentence. All are character offsets, in order."""

    blocks: Sequence[int] = ()
    lines: Sequence[int] = ()
    poor: Sequence[int] = ()
    """Only to spare a sentence or a line: just after a heading, or after a table's header."""
    unbroken: Sequence[int] = ()
    """The start and then the end of each stretch in which a full stop ends no sentence."""


def pack(
    text: str, chunk: Chunk, language: str, breaks: Breaks | None = None
) -> Iterator[tuple[int, int, int]]:
    """The start, the end and the number of words of each passage."""
    spans = chain.from_iterable(match.span() for match in WORD.finditer(text))
    bounds = np.fromiter(spans, np.int64)
    if not len(bounds):
        return
    starts, ends = bounds[::2].copy(), bounds[1::2].copy()
    count, max_chars = len(starts), chunk.max_words * (MAX_WORD_CHARS + 1)
    if count <= chunk.max_words and ends[-1] - starts[0] <= max_chars:
        yield int(starts[0]), int(ends[-1]), count
        return

    # From here on, positions are word numbers.
    blocks, lines, poor, unbroken = (np.searchsorted(starts, one) for one in breaks or Breaks())

    def sentences(low: int, high: int) -> list[int]:
        """The first words of sentences or lines, from `low` to `high`. spaCy reads only these."""
        if low > high:
            return []
        begin = max(0, low - _CONTEXT)
        offset, near = starts[begin], slice(begin, high + 1)
        part = text[offset : ends[near][-1]]
        found = _first_words(part, starts[near] - offset, ends[near] - offset, language)
        prose = {begin + w for w in found if np.searchsorted(unbroken, begin + w, "right") % 2 == 0}
        marked = {*_among(blocks, low, high), *_among(lines, low, high)}
        return sorted({w for w in prose if w >= low}.difference(_among(poor, low, high)) | marked)

    def last_break(after: int, limit: int) -> int | None:
        """Where a passage ends is all that matters, so the search runs back from its limit."""
        if limit == count:
            return count
        if found := _among(blocks, after + 1 + int(_FULL_ENOUGH * (limit - after)), limit):
            return found[-1]
        step, high = _LOOK_BACK, limit
        while high > after:
            low = max(after + 1, high - step)
            if found := sentences(low, high):
                return found[-1]
            high, step = low - 1, 2 * step
        return max(_among(poor, after + 1, limit), default=None)

    def reach(word: int) -> int:
        """One past the last word that fits in a passage that starts at `word`."""
        by_chars = int(np.searchsorted(ends, starts[word] + max_chars, "right"))
        return min(word + chunk.max_words, by_chars)

    first = done = 0
    while done < count:
        last = last_break(done, reach(first))
        if last is None and first < done:  # Overlap gives way when it would split a sentence.
            first = done
            continue
        if last is None:
            limit = reach(first)
            spaced = (w for w in range(limit, (done + limit) // 2, -1) if ends[w - 1] < starts[w])
            last = next(spaced, limit)
        yield int(starts[first]), int(ends[last - 1]), last - first
        repeated = sentences(max(last - chunk.overlap, first + 1), last - 1)
        first, done = min([*repeated, last]), last


def _among(ordered: np.ndarray, low: int, high: int) -> list[int]:
    return list(ordered[slice(*np.searchsorted(ordered, (low, high + 1)))].tolist())


def _first_words(text: str, starts: np.ndarray, ends: np.ndarray, language: str) -> list[int]:
    """The number of each sentence's first word."""
    words = {0}
    for offset in sentence_starts(text, language):
        # spaCy leaves an opening bracket or quote with the sentence before.
        while offset and text[offset - 1] in _OPENERS:
            offset -= 1
        word = int(np.searchsorted(ends, offset, "right"))
        # A start inside a word, as in `end.Next`, has no space to cut at and moves on.
        if word < len(starts) and starts[word] < offset:
            word += not set(text[starts[word] : offset]) <= {'"', "'"}
        words.add(word)
    return sorted(words - {len(starts)})
