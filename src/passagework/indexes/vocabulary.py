"""The words in the passages that a caller may see."""

from collections.abc import Sequence

from passagework.indexes import matching
from passagework.indexes.allowed import Allowed
from passagework.indexes.analysis import analyzer
from passagework.indexes.java import in_turn, java
from passagework.indexes.lucene_index import LuceneIndex
from passagework.indexes.lucene_writer import CONTENTS, TERMS, WORDS

_LONGEST_WORD = 60
# A shorter word is one edit from too many others, and one under the second length gets only one.
_SPELLED_FROM, _TWO_EDITS_FROM = 4, 7


class Vocabulary:
    @in_turn
    def __init__(self, index: LuceneIndex, allowed: Allowed | None) -> None:
        self._index = index
        bits = index.bits(allowed) if allowed else b""
        self._words = java("passagework.Vocabulary")(index.handle, bits, pass_by_reference=False)

    @in_turn
    def missing(self, words: Sequence[str]) -> list[str]:
        """Those that no passage has, as written or in another form."""
        index = self._index
        fields = [(WORDS, index.phrase_analyzer), (CONTENTS, analyzer(index.language))]
        fields += [(TERMS, matching.terms_analyzer(language)) for language in index.languages]
        for field, chosen in fields:
            words = [
                word
                for word, terms in zip(words, matching.terms(chosen, words), strict=True)
                if not any(self._words.has(field, term) for term in terms)
            ]
        return list(words)

    @in_turn
    def nearest(self, word: str) -> str | None:
        """The closest spelling, and among equally close ones the most common."""
        (terms,) = matching.terms(self._index.phrase_analyzer, [word])
        if len(terms) != 1 or not _SPELLED_FROM <= len(terms[0]) <= _LONGEST_WORD:
            return None
        edits = 1 + (len(terms[0]) >= _TWO_EDITS_FROM)
        return next(iter(_best_first(self._words.near(WORDS, terms[0], edits))), None)

    @in_turn
    def starting(self, prefix: str) -> list[str]:
        """The words that start as the last word of `prefix` does, the most common first."""
        (terms,) = matching.terms(self._index.phrase_analyzer, [prefix])
        return _best_first(self._words.starting(WORDS, terms[-1])) if terms else []


def _best_first(lines: str) -> list[str]:
    rows = [line.rsplit(" ", 2) for line in lines.split("\n") if line]
    return [row[0] for row in sorted(rows, key=lambda row: (-float(row[1]), -int(row[2])))]
