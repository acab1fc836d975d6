"""Telling whether a text that people or models wrote quotes a purged document."""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from passagework.ranking.searcher import Searcher
from passagework.words import UNSPACED

_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_LONGEST = 3


class QuoteDetector:
    """A text is a quote if it has a run of up to three words that only purged documents have."""

    def __init__(self, texts: Iterable[str], rest: Searcher | None) -> None:
        """`rest` is a snapshot with the purged documents hidden."""
        runs = [np.unique(np.concatenate(_runs(_WORD.findall(text)))) for text in texts]
        self._runs = np.unique(np.concatenate([np.zeros(1, np.int64), *runs]))
        self._rest = rest
        self._is_elsewhere = lru_cache(1 << 17)(self._search)

    def is_quote(self, text: str) -> bool:
        words = list(_WORD.finditer(text))
        lengths = np.zeros(len(words), int)
        for length, runs in enumerate(_runs([word[0] for word in words]), 1):
            places = np.searchsorted(self._runs, runs).clip(max=len(self._runs) - 1)
            lengths[: len(runs)][self._runs[places] == runs] = length
        # If the longest run from a word is in another document, so are the shorter ones.
        return not all(
            self._is_elsewhere(text[words[n].start() : words[n + lengths[n] - 1].end()])
            for n in np.flatnonzero(lengths)
        )

    def _search(self, phrase: str) -> bool:
        if self._rest is None:
            return False
        found, allowed = self._rest.lucene.containing(phrase, exact=True), self._rest.allowed
        return bool((found & allowed.mask if allowed else found).any())


def _runs(words: list[str]) -> list[np.ndarray]:
    """For each length, the hash of the run that starts at each word."""
    words = [word.casefold() for word in words]
    return [
        np.fromiter(map(hash, zip(*(words[n:] for n in range(length)), strict=False)), np.int64)
        for length in range(1, _LONGEST + 1)
    ]
