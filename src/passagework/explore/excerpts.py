"""The sentences of a text that best match a query, in the text's own words and order."""

import math
import re
from collections.abc import Container, Iterator, Sequence
from itertools import chain

from passagework.explore import budget
from passagework.indexes import matching
from passagework.indexes.analysis import analyzer
from passagework.indexes.lucene_writer import CONTENTS, TERMS
from passagework.indexes.stop_words import telling
from passagework.ranking.searcher import Searcher
from passagework.ranking.syntax import Query

_SENTENCE = re.compile(r"\S[^\n]*?(?:(?<!\b\w)[.!?][\"')\]]?(?=\s)|[。！？]|(?=\n)|\Z)")
# Less room than this would be filled with whatever is shortest.
_SCRAP = 40
_GAP, _CUT = " … ", "…"
_LONGEST_PIECE, _QUERY_WORDS, _WEIGHED = 320, 64, 12
# A term counts for less once it is shown, and a sentence gains from the one before it.
_AGAIN, _FROM_BEFORE = 0.5, 0.4


class Excerpts:
    def __init__(self, searcher: Searcher, query: Query) -> None:
        index, language = searcher.lucene, searcher.setup.language
        is_typed = bool(index.languages)
        self._analyzer = matching.terms_analyzer(language) if is_typed else analyzer(language)
        words = matching.words_of(query.text)[:_QUERY_WORDS]
        words = telling(words, index.languages or [language]) or words
        field, rarest = TERMS if is_typed else CONTENTS, math.log(2 + len(index))
        self._weights = {
            term: math.log(1 + len(index) / (1 + index.frequency(term, field)))
            for term in chain.from_iterable(matching.terms(self._analyzer, words))
        } | dict.fromkeys(query.literals, rarest)
        self._literals = query.literals

    def of(self, text: str, size: int, shown: Container[str] = ()) -> str:
        """At most `size` bytes, with a mark wherever something is left out.

        Sentences in `shown`, such as headings, are in the reply already.
        """
        if len(text.encode()) <= size:
            return text
        if (room := size - 2 * len(_CUT.encode())) < 2 * budget.TOKEN_BYTES:
            return budget.clip(text, size)
        spans = list(_pieces(text, min(_LONGEST_PIECE, room)))
        pieces = [text[start:end] for start, end in spans]
        chosen = list[int]()
        for place in self._best_first(pieces, shown, chosen):
            start = spans[place][0]
            before = len(text[spans[place - 1][1] if place else start : start].encode())
            # Any piece may come to follow a gap or its neighbour, but one of them is the first.
            cost = len(pieces[place].encode()) + max(before, len(_GAP.encode()))
            if cost <= room + len(_GAP.encode()):
                chosen.append(place)
                room -= cost
            elif chosen and room < _SCRAP:
                break
        return _joined(text, spans, sorted(chosen)) or budget.clip(text, size)

    def _best_first(
        self, pieces: list[str], shown: Container[str], chosen: list[int]
    ) -> Iterator[int]:
        """The caller adds those that it takes to `chosen`, which changes the others' worth."""
        held = [
            self._weights.keys() & {*terms, *(one for one in self._literals if one in piece)}
            for piece, terms in zip(pieces, matching.terms(self._analyzer, pieces), strict=True)
        ]
        weights = dict(self._weights)

        def worth(place: int) -> tuple[float, int]:
            before = held[place - 1] if place - 1 in chosen else ()
            own = math.fsum(weights[term] for term in held[place])
            return own + _FROM_BEFORE * math.fsum(weights[term] for term in before), -place

        left = [place for place, piece in enumerate(pieces) if piece not in shown]
        for _ in range(min(len(left), _WEIGHED)):
            left.remove(best := max(left, key=worth))
            yield best
            if best in chosen:
                weights |= {term: _AGAIN * weights[term] for term in held[best]}
        yield from sorted(left, key=worth, reverse=True)


def _pieces(text: str, size: int) -> Iterator[tuple[int, int]]:
    """Sentences and lines. One that is over `size` bytes is cut between words."""
    for sentence in _SENTENCE.finditer(text):
        start = sentence.start()
        for part in budget.split(sentence[0], size // budget.TOKEN_BYTES):
            yield start, start + len(part.rstrip())
            start += len(part)


def _joined(text: str, spans: Sequence[tuple[int, int]], places: Sequence[int]) -> str:
    if not places:
        return ""
    parts = [_CUT * (places[0] > 0)]
    for nth, place in enumerate(places):
        start, end = spans[place]
        if nth:
            parts.append(
                text[spans[place - 1][1] : start] if places[nth - 1] == place - 1 else _GAP
            )
        parts.append(text[start:end])
    return "".join(parts) + _CUT * (places[-1] < len(spans) - 1)
