"""Scoring every query at once, over fixed shortlists, so that a trial takes milliseconds."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

_DEPTH = 10
_DISCOUNTS = 1 / np.log2(np.arange(_DEPTH) + 2)


class Evidence:
    """One query's judgments, by document number."""

    def __init__(
        self, gains: dict[int, int], all_grades: Sequence[int], itself: int | None
    ) -> None:
        """`itself` is the document that the query must not find."""
        self.gains, self.itself = gains, itself
        # Documents that the corpus lacks still count towards the ideal, as in trec_eval.
        best = sorted((grade for grade in all_grades if grade > 0), reverse=True)[:_DEPTH]
        self.ideal = float(np.dot(best, _DISCOUNTS[: len(best)])) or 1.0


class ShortlistScorer:
    """By nDCG@10. `shortlists` holds each query's passage rows, in ascending order."""

    def __init__(
        self,
        shortlists: Sequence[np.ndarray],
        document_of: np.ndarray,
        evidence: Sequence[Evidence],
    ) -> None:
        documents = [np.unique(document_of[rows], return_index=True) for rows in shortlists]
        sizes = np.array([len(numbers) for numbers, _ in documents])
        offsets = np.cumsum([0, *map(len, shortlists)])
        # A document's passages are adjacent, so its best is a reduction over a slice.
        self._starts = np.concatenate(
            [f + o for (_, f), o in zip(documents, offsets, strict=False)]
        )
        self._used = np.arange(max(_DEPTH, sizes.max())) < sizes[:, None]
        self._gains = np.zeros(self._used.shape)
        self._gains[self._used] = [
            max(0, one.gains.get(number, 0))
            for (numbers, _), one in zip(documents, evidence, strict=True)
            for number in numbers.tolist()
        ]
        self._hidden = _hidden(shortlists, document_of, evidence)
        self._ideals = np.array([one.ideal for one in evidence])

    def measure(self, scores: np.ndarray) -> np.ndarray:
        """`scores` has a value for each passage, query after query: -inf if not returned."""
        best = np.full(self._used.shape, -np.inf)
        best[self._used] = np.maximum.reduceat(
            np.where(self._hidden, -np.inf, scores), self._starts
        )
        top = np.argsort(-best, axis=1, kind="stable")[:, :_DEPTH]
        gains = np.take_along_axis(np.where(best > -np.inf, self._gains, 0), top, axis=1)
        return np.asarray(gains @ _DISCOUNTS / self._ideals)


class PassageScorer:
    """By any measure of ranked passages. `graders` has a function of the rows for each query."""

    def __init__(
        self,
        shortlists: Sequence[np.ndarray],
        document_of: np.ndarray,
        evidence: Sequence[Evidence],
        graders: Sequence[Callable[[np.ndarray], float]],
    ) -> None:
        self._rows, self._graders = np.concatenate(shortlists), graders
        self._bounds = list(pairwise(np.cumsum([0, *map(len, shortlists)]).tolist()))
        self._hidden = _hidden(shortlists, document_of, evidence)

    def measure(self, scores: np.ndarray) -> np.ndarray:
        """`scores` is as for `ShortlistScorer`."""
        scores, values = np.where(self._hidden, -np.inf, scores), []
        for grade, (start, end) in zip(self._graders, self._bounds, strict=True):
            order = start + np.argsort(-scores[start:end], kind="stable")
            values.append(grade(self._rows[order[scores[order] > -np.inf]]))
        return np.array(values)


def _hidden(
    shortlists: Sequence[np.ndarray], document_of: np.ndarray, evidence: Sequence[Evidence]
) -> np.ndarray:
    pairs = zip(shortlists, evidence, strict=True)
    return np.concatenate([document_of[rows] == one.itself for rows, one in pairs])
