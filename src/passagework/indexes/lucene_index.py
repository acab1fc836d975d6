"""Searching a Lucene index: the text's, which also stores the passages, or a signal's own."""

import weakref
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from passagework.indexes.allowed import Allowed
from passagework.indexes.analysis import analyzer, terms, words_analyzer
from passagework.indexes.java import in_turn, java
from passagework.indexes.lucene_writer import CONTENTS, LANGUAGE, WORDS
from passagework.indexes.matching import phrase_analyzer
from passagework.indexes.ranked import NOTHING, Ranked, ranked, top_with_ties

# The text index's folder. Beside any index lie the key and the catalog row of each Lucene document.
# Both are -1 for a deleted one.
TEXT = "lucene"
KEYS = "{}.keys.npy"
ROWS = "{}.rows.npy"
_HIT = np.dtype([("number", np.int32), ("score", np.float32)])
_IMPACTS = -1.0, 0.0  # In place of k1 and b.


class Clause(NamedTuple):
    """A term, or terms within `slop` moves of being a phrase, in the entries of one language."""

    language: str
    field: str
    weight: float
    slop: int
    terms: tuple[str, ...]


class LuceneIndex:
    """Any number of threads may search it at once."""

    @in_turn
    def __init__(self, snapshot: Path, name: str, language: str) -> None:
        self.language = language
        directory = java("passagework.Merging").directory(str(snapshot / name))
        self.handle = java("passagework.Index")(directory)
        weakref.finalize(self, java("passagework.Index").close, self.handle).atexit = False
        self._searches = java("passagework.Searches")
        self.rows = np.asarray(np.load(snapshot / ROWS.format(name), mmap_mode="r"))
        """The row of each Lucene document."""
        self._size = int(np.count_nonzero(self.rows >= 0))

    def __len__(self) -> int:
        return self._size

    @cached_property
    def languages(self) -> list[str]:
        """Those in which typed words are matched. There are none if it has no field for that."""
        return list(self._searches.values(self.handle, LANGUAGE))

    def sum(self, clauses: Sequence[Clause]) -> str | None:
        """A query to add to a search, or None."""
        if len(self.languages) < 2:
            clauses = [one._replace(language="*") for one in clauses]
        return "\n".join(" ".join(map(str, (*one[:-1], *one.terms))) for one in clauses) or None

    def terms(self, text: str) -> list[str]:
        return terms(text, self.language)

    def frequency(self, term: str, field: str = CONTENTS) -> int:
        """The number of passages that have the term."""
        return int(java("passagework.Index").frequency(self.handle, field, term))

    def mean_length(self, field: str) -> float:
        return float(java("passagework.Index").tokens(self.handle, field) / len(self))

    def contents(self, rows: np.ndarray) -> list[str]:
        """The title and text of each passage, as indexed."""
        numbers = self.numbers[rows].tolist()
        return list(self._searches.contents(self.handle, numbers, pass_by_reference=False))

    def containing(self, text: str, *, exact: bool) -> np.ndarray:
        """A mask of the passages whose own text has these words in order, stemmed or `exact`."""
        mask = self.mask(self._searches.withPhrase(self.handle, self.phrase_analyzer, WORDS, text))
        if not exact:
            usual = analyzer(self.language)
            mask |= self.mask(self._searches.withPhrase(self.handle, usual, CONTENTS, text))
        return mask

    @property
    def phrase_analyzer(self) -> Any:
        return phrase_analyzer() if self.languages else words_analyzer(self.language)

    def mask(self, packed: Any) -> np.ndarray:
        """By row, from Java's bit for each document."""
        given = np.frombuffer(packed.tostring(), np.uint8)
        bits = np.unpackbits(given, count=len(self.rows), bitorder="little")
        mask = np.zeros(len(self), dtype=bool)
        mask[self.rows[bits.view(bool)]] = True
        return mask

    def bits(self, allowed: Allowed) -> bytes:
        """The reverse of `mask`."""
        return np.packbits(allowed.mask[self.rows] & (self.rows >= 0), bitorder="little").tobytes()

    def search(
        self,
        weights: Mapping[str, float],
        depth: int,
        k1: float,
        b: float,
        expansion: float = 0,
        allowed: Allowed | None = None,
        added: str | None = None,
    ) -> Ranked:
        """BM25 over weighted terms. With an `expansion` weight it is BM25F over both fields.

        `added` is a query from `sum`.
        """
        if not (weights or added) or not len(self):
            return NOTHING
        # Lucene takes no field weight under 1. Scaling both fields and k1 alike gives the same.
        scale = 1 / expansion if 0 < expansion < 1 else 1
        among = allowed and allowed.as_for(self, lambda: self._among(allowed))
        asked = self.handle, *_query(weights, expansion, added, scale), k1 * scale, b, among

        def fetch(count: int) -> Ranked:
            packed = self._searches.top(*asked, min(count, len(self)), pass_by_reference=False)
            hits = np.frombuffer(packed.tostring(), _HIT)
            return ranked(self.rows[hits["number"]], hits["score"])

        return top_with_ties(fetch, depth)

    def search_impacts(
        self, weights: Mapping[str, float], depth: int, allowed: Allowed | None
    ) -> Ranked:
        """The dot product of the query's and the passages' integer weights."""
        return self.search(weights, depth, *_IMPACTS, allowed=allowed)

    def rescored(
        self,
        weights: Mapping[str, float],
        expansion: float,
        added: str | None,
        rows: np.ndarray,
        settings: Sequence[tuple[float, float]],
    ) -> np.ndarray:
        """For each k1 and b, the score that `search` would give each of `rows`, or else 0."""
        scores, numbers = np.zeros((len(settings), len(rows))), self.numbers[rows]
        if not (weights or added) or not len(rows):
            return scores
        query, order = _query(weights, expansion, added), np.argsort(numbers)
        in_order = numbers[order].tolist()
        for some, pair in zip(scores, settings, strict=True):
            asked = self.handle, *query, *pair, in_order
            some[order] = self._searches.scores(*asked, pass_by_reference=False)
        return scores

    @in_turn
    def _among(self, allowed: Allowed) -> Any:
        return java("passagework.Among")(self.handle, self.bits(allowed), pass_by_reference=False)

    @cached_property
    def numbers(self) -> np.ndarray:
        """Lucene's document number for each row."""
        numbers = np.empty(len(self) + 1, np.int32)  # The last place takes the deleted.
        numbers[self.rows] = np.arange(len(self.rows), dtype=np.int32)
        return numbers[:-1]


def _query(
    weights: Mapping[str, float], expansion: float, added: str | None, scale: float = 1
) -> tuple[list[str], list[float], list[float], str]:
    """As include/java/Searches.java takes it."""
    fields = [scale, max(expansion, 1) if expansion else 0]
    return list(weights), list(map(float, weights.values())), list(map(float, fields)), added or ""
