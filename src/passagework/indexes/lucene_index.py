"""Searching a Lucene index: the text's, which also stores the passages, or a signal's own."""

import weakref
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from passagework.indexes.allowed import Allowed
from passagework.indexes.analysis import analyzer, terms, words_analyzer
from passagework.indexes.java import in_turn, java, lucene
from passagework.indexes.lucene_writer import (
    CONTENTS,
    EXPANSION,
    LANGUAGE,
    WORDS,
    key_query,
    open_directory,
)
from passagework.indexes.matching import phrase_analyzer
from passagework.indexes.ranked import NOTHING, Ranked, ranked, top_with_ties

# The text index's folder. Beside any index lie the key and the catalog row of each Lucene document.
TEXT = "lucene"
KEYS = "{}.keys.npy"
ROWS = "{}.rows.npy"
_HIT = np.dtype([("number", np.int32), ("score", np.float32)])
_LONGEST_PLAIN_TERM = 127  # WhitespaceAnalyzer cuts a word at 255 UTF-16 units.


class Clause(NamedTuple):
    """A term, or terms within `slop` moves of being a phrase, in the entries of one language."""

    language: str
    field: str
    weight: float
    slop: int
    terms: tuple[str, ...]


class LuceneIndex:
    @in_turn
    def __init__(self, snapshot: Path, name: str, language: str) -> None:
        self.language = language
        lucene("search.IndexSearcher").setMaxClauseCount(1 << 20)
        self.reader = lucene("index.DirectoryReader").open(open_directory(snapshot / name))
        weakref.finalize(self, _close, self.reader).atexit = False
        self._keys = np.load(snapshot / KEYS.format(name), mmap_mode="r")
        self.rows = np.asarray(np.load(snapshot / ROWS.format(name), mmap_mode="r"))
        """The row of each Lucene document."""
        self._searchers: dict[tuple[float, ...], Any] = {}

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    @in_turn
    def languages(self) -> list[str]:
        """Those in which typed words are matched. There are none if it has no field for that."""
        return list(java("passagework.Searches").values(self.reader, LANGUAGE))

    @in_turn
    def sum(self, clauses: Sequence[Clause]) -> Any:
        """A query to add to a search, or None."""
        lines = "\n".join(" ".join(map(str, (*one[:-1], *one.terms))) for one in clauses)
        return java("passagework.Searches").sum(lines, len(self.languages) > 1) if lines else None

    def terms(self, text: str) -> list[str]:
        return terms(text, self.language)

    @in_turn
    def frequency(self, term: str, field: str = CONTENTS) -> int:
        """The number of passages that have the term."""
        return int(self.reader.docFreq(lucene("index.Term")(field, term)))

    @in_turn
    def mean_length(self, field: str) -> float:
        return float(self.reader.getSumTotalTermFreq(field) / len(self))

    @in_turn
    def contents(self, rows: np.ndarray) -> list[str]:
        """The title and text of each passage, as indexed."""
        numbers = self.numbers[rows].tolist()
        return list(java("passagework.Searches").contents(self.reader, numbers))

    @in_turn
    def containing(self, text: str, *, exact: bool) -> np.ndarray:
        """A mask of the passages whose own text has these words in order, stemmed or `exact`."""
        mask = self._with_phrase(WORDS, self.phrase_analyzer, text)
        if not exact:
            mask |= self._with_phrase(CONTENTS, analyzer(self.language), text)
        return mask

    @property
    @in_turn
    def phrase_analyzer(self) -> Any:
        return phrase_analyzer() if self.languages else words_analyzer(self.language)

    def _with_phrase(self, field: str, chosen: Any, text: str) -> np.ndarray:
        query = lucene("util.QueryBuilder")(chosen).createPhraseQuery(field, text)
        return np.zeros(len(self), dtype=bool) if query is None else self.matching(query)

    @in_turn
    def matching(self, query: Any) -> np.ndarray:
        """A mask of the rows that match."""
        packed = java("passagework.Searches").matching(self._searcher(), query).tostring()
        bits = np.unpackbits(np.frombuffer(packed, np.uint8), count=len(self), bitorder="little")
        mask = np.zeros(len(self), dtype=bool)
        mask[self.rows[bits.view(bool)]] = True
        return mask

    @in_turn
    def search(
        self,
        weights: Mapping[str, float],
        depth: int,
        k1: float,
        b: float,
        expansion: float = 0,
        allowed: Allowed | None = None,
        added: Any = None,
    ) -> Ranked:
        """BM25 over weighted terms. With an `expansion` weight it is BM25F over both fields.

        `added` is a query from `sum`.
        """
        # Lucene takes no field weight under 1. Scaling both fields and k1 alike gives the same.
        scale = 1 / expansion if 0 < expansion < 1 else 1
        query = self._query(weights, _fields(expansion, scale), added, allowed)
        return self._top(query, self._searcher(k1 * scale, b), depth)

    @in_turn
    def rescored(
        self,
        weights: Mapping[str, float],
        expansion: float,
        added: Any,
        rows: np.ndarray,
        settings: Sequence[tuple[float, float]],
    ) -> np.ndarray:
        """For each k1 and b, the score that `search` would give each of `rows`, or else 0."""
        scores, numbers = np.zeros((len(settings), len(rows))), self.numbers[rows]
        query, order = self._query(weights, _fields(expansion), added, None), np.argsort(numbers)
        if query is None or not len(rows):
            return scores
        in_order = numbers[order].tolist()
        for some, pair in zip(scores, settings, strict=True):
            asked = self._searcher(*pair), query, in_order
            some[order] = java("passagework.Searches").scores(*asked, pass_by_reference=False)
        return scores

    @in_turn
    def search_impacts(
        self, weights: Mapping[str, float], depth: int, allowed: Allowed | None
    ) -> Ranked:
        """The dot product of the query's and the passages' integer weights."""
        return self._top(self._query(weights, None, None, allowed), self._searcher(), depth)

    def _top(self, query: Any, searcher: Any, depth: int) -> Ranked:
        if query is None or not len(self):
            return NOTHING

        def fetch(count: int) -> Ranked:
            packed = java("passagework.Searches").top(searcher, query, min(count, len(self)))
            hits = np.frombuffer(packed.tostring(), _HIT)
            return ranked(self.rows[hits["number"]], hits["score"])

        return top_with_ties(fetch, depth)

    def _query(
        self,
        weights: Mapping[str, float],
        fields: dict[str, float] | None,
        added: Any,
        allowed: Allowed | None,
    ) -> Any:
        """None if there is nothing to search for."""
        bag = _bag_of_words(weights) if weights and not fields else None
        clauses = [one for one in (bag, added) if one is not None]
        for term, weight in sorted(weights.items()) if bag is None else ():
            clause = _clause(term, fields)
            clauses += [
                clause if weight == 1 else lucene("search.BoostQuery")(clause, float(weight))
            ]
        if not clauses or (len(clauses) == 1 and not allowed):
            return next(iter(clauses), None)
        occur = lucene("search.BooleanClause$Occur")
        builder = lucene("search.BooleanQuery$Builder")()
        for clause in clauses:
            builder.add(clause, occur.SHOULD)
        if allowed:
            builder.setMinimumNumberShouldMatch(1)
            few = allowed.count * 2 < len(self)  # Name whichever set is the smaller.
            if self not in allowed.translated:
                allowed.translated[self] = key_query(self._keys[allowed.mask[self.rows] == few])
            builder.add(allowed.translated[self], occur.FILTER if few else occur.MUST_NOT)
        return builder.build()

    @cached_property
    def numbers(self) -> np.ndarray:
        """Lucene's document number for each row."""
        numbers = np.empty(len(self), np.int64)
        numbers[self.rows] = np.arange(len(self))
        return numbers

    def _searcher(self, *k1_and_b: float) -> Any:
        """With BM25, or else with impacts."""
        if k1_and_b not in self._searchers:
            from jnius import cast

            reader = cast("org.apache.lucene.index.IndexReader", self.reader)
            searcher = lucene("search.IndexSearcher")(
                reader, signature="(Lorg/apache/lucene/index/IndexReader;)V"
            )
            if k1_and_b:
                similarity = lucene("search.similarities.BM25Similarity")(*map(float, k1_and_b))
            else:
                similarity = java("io.anserini.search.similarity.ImpactSimilarity")()
            searcher.setSimilarity(similarity)
            self._searchers[k1_and_b] = searcher
        return self._searchers[k1_and_b]


def _fields(expansion: float, scale: float = 1) -> dict[str, float] | None:
    return {CONTENTS: scale, EXPANSION: max(expansion, 1)} if expansion else None


def _bag_of_words(weights: Mapping[str, float]) -> Any:
    """The usual query in one call to Java, not three for each term. None if it is not usual.

    Anserini counts the words of a text, so each term must survive being split at spaces.
    """
    if not all(weight in (1, 2, 3, 4) for weight in weights.values()):
        return None
    words = [term for term, weight in sorted(weights.items()) for _ in range(int(weight))]
    text = " ".join(words)
    if text.split() != words or max(map(len, words)) > _LONGEST_PLAIN_TERM:
        return None
    generator, at_spaces = _bag_makers()
    return generator.buildQuery(CONTENTS, at_spaces, text)


@cache
def _bag_makers() -> tuple[Any, Any]:
    generator = java("io.anserini.search.query.BagOfWordsQueryGenerator")()
    return generator, lucene("analysis.core.WhitespaceAnalyzer")()


def _clause(term: str, fields: dict[str, float] | None) -> Any:
    if fields is None:
        return lucene("search.TermQuery")(lucene("index.Term")(CONTENTS, term))
    combined = lucene("search.CombinedFieldQuery$Builder")(term)
    for field, weight in fields.items():
        combined.addField(field, float(weight))
    return combined.build()


@in_turn
def _close(reader: Any) -> None:
    reader.close()
