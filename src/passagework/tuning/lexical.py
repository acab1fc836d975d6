"""BM25 under any settings, recomputed from the term counts of each query's shortlists."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from passagework.indexes.lucene_index import LuceneIndex
from passagework.indexes.lucene_writer import CONTENTS, EXPANSION

type Texts = Callable[[np.ndarray], list[str]]


class LexicalScores:
    def __init__(
        self,
        index: LuceneIndex,
        queries: Sequence[str],
        shortlists: Sequence[np.ndarray],
        generated: Texts | None,
    ) -> None:
        asked = [Counter(index.terms(query)) for query in queries]
        vocabulary = set().union(*asked)
        fields = {CONTENTS: index.contents} | ({EXPANSION: generated} if generated else {})
        rows = np.unique(np.concatenate(shortlists))
        counts = [_count(index, texts, rows, vocabulary) for texts in fields.values()]
        frequency = {term: [index.frequency(term, f) for f in fields] for term in vocabulary}

        # One entry for each query term in each shortlisted passage that has it.
        entries, slot = [], 0
        for terms, found in zip(asked, shortlists, strict=True):
            for row in found.tolist():
                present = [field[row][0] for field in counts]
                for term in terms.keys() & set().union(*present):
                    times = [field[term] for field in present]
                    entries.append((slot, terms[term], *times, *frequency[term]))
                slot += 1
        table = np.array(entries, dtype=np.int64).reshape(-1, 2 + 2 * len(fields)).T
        self._slots, self._repeats = table[:2]
        self._counts, self._frequencies = np.split(table[2:], 2)
        flat = np.concatenate(shortlists).tolist()
        self._lengths = np.array([[field[row][1] for row in flat] for field in counts])
        self._means = np.array([index.mean_length(field) for field in fields])
        self._passages = len(index)

    def scores(self, k1: float, b: float, expansion: float) -> np.ndarray:
        weights = np.array([1, expansion][: len(self._means)])
        frequency = self._frequencies[weights > 0].max(axis=0)
        idf = np.log1p((self._passages - frequency + 0.5) / (frequency + 0.5))
        relative = (weights @ self._lengths / (weights @ self._means))[self._slots]
        count = weights @ self._counts
        parts = self._repeats * idf * count / (count + k1 * (1 - b + b * relative) + 1e-12)
        totals = np.bincount(self._slots, parts, self._lengths.shape[1])
        return np.where(totals > 0, totals, -np.inf)


def _count(
    index: LuceneIndex, texts: Texts, rows: np.ndarray, vocabulary: set[str]
) -> dict[int, tuple[Counter[str], int]]:
    """For each row, its counts of the queries' terms, and its length as Lucene stores it."""
    counted = {}
    for batch in np.array_split(rows, len(rows) // 1000 + 1):
        for row, text in zip(batch.tolist(), texts(batch), strict=True):
            terms = index.terms(text)
            counted[row] = Counter(t for t in terms if t in vocabulary), _stored_length(len(terms))
    return counted


def _stored_length(length: int) -> int:
    """Lucene keeps a length in one byte: past 24, to four significant bits."""
    dropped = max(0, (length - 24).bit_length() - 4) if length > 24 else 0
    return ((length - 24) >> dropped << dropped) + 24
