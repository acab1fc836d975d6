"""BM25 in which words match as people type them, and words that are near each other count more."""

from collections.abc import Iterator, Mapping
from itertools import chain, pairwise, product
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field, field_validator

from passagework.build.probes import DEPTH, Prober
from passagework.build.results import Passages
from passagework.build.signal import Signal
from passagework.indexes import matching
from passagework.indexes.analysis import analyzer
from passagework.indexes.lucene_index import TEXT, Clause, LuceneIndex
from passagework.indexes.lucene_writer import HEADING, TERMS, WORDS
from passagework.indexes.ranked import Ranked
from passagework.indexes.stop_words import telling
from passagework.ranking.request import Prepared
from passagework.ranking.searcher import Searcher
from passagework.recipe import Recipe
from passagework.settings import Share
from passagework.signals import bm25, doc2query
from passagework.systems import Retriever, System
from passagework.tuning.trials import Scores, Trials
from passagework.workers import on_all_cores
from passagework.workspace.tables import Row

# Beside a term as Anserini spells it, which has weight 1 and puts an exact spelling first.
_TERM, _IN_HEADING, _PAIR, _RUN = 2, 1.2, 0.4, 0.6
_SLOP, _RUN_WORDS = 2, 3
# Looking for words together is slow, so it is done only for the start of a long query.
_NEAR_WORDS = 32
_GRID = list(product((0.6, 1.2, 2.2, 3.8, 6.0), (0.2, 0.4, 0.6, 0.75, 0.87)))
_DOC2QUERY = (0.0, 1.0, 2.0)


class Lexical(bm25.TermRetriever):
    kind: Literal["lexical"] = "lexical"
    k1: float = Field(default=1.2, ge=0, le=1000)
    b: Share = 0.75
    free: ClassVar = {"weight": 1, "k1": 1.2, "b": 0.75}

    @field_validator("doc2query")
    @classmethod
    def _lucene_takes_it(cls, weight: float) -> float:
        if 0 < weight < 1:
            raise ValueError("use 0, or a weight of 1 or more")
        return weight


def _asked(index: LuceneIndex, text: str) -> tuple[list[str], Any]:
    """Anserini's terms of a query, and the clauses to add to them. A repeated word counts once."""
    words = matching.words_of(text)
    spelled = index.terms(" ".join(telling(words, index.languages)))
    clauses = (one for language in index.languages for one in _clauses(words, language))
    return list(dict.fromkeys(spelled)), index.sum(list(dict.fromkeys(clauses)))


def _clauses(words: list[str], language: str) -> Iterator[Clause]:
    kept = telling(words, [language]) or words
    analysed = matching.terms(matching.terms_analyzer(language), kept)
    wanted = list(filter(None, map(matching.wanted, kept, analysed)))
    for terms in chain.from_iterable(wanted):
        yield Clause(language, TERMS, _TERM, 0, terms)
        yield Clause(language, HEADING, _IN_HEADING, 0, terms)
    # From the last part of one word to the first part of the next.
    for one, other in pairwise(wanted[:_NEAR_WORDS]):
        yield Clause(language, TERMS, _PAIR, _SLOP, one[-1] + other[:2][-1])
    whole = matching.terms(matching.phrase_analyzer(), words[:_NEAR_WORDS])
    for start in range(len(whole) - _RUN_WORDS + 1):
        run = slice(start, start + _RUN_WORDS)
        if all(whole[run]) and any(word in kept for word in words[run]):
            yield Clause(language, WORDS, _RUN, 0, tuple(chain.from_iterable(whole[run])))


class _Lexical(Signal):
    settings, retriever, sparse, folders = (bm25.TYPED,), Lexical, True, (TEXT,)
    needs_model = False

    def systems(self, recipe: Recipe, earlier: Mapping[str, System]) -> dict[str, System]:
        if not bm25.TYPED.of(recipe).enabled:
            return {}
        one = Lexical(k1=3.8, b=0.87) if recipe.chunk.unit == "document" else Lexical()
        return dict.fromkeys(("lexical", "best"), System(retrievers=(one,)))

    def completed(self, one: Lexical, recipe: Recipe) -> tuple[Retriever, dict[str, object]]:
        return one, {"lexical.enabled: true": bm25.TYPED.of(recipe).enabled} | bm25.needs(
            one, recipe
        )

    def search(self, searcher: Searcher, one: Lexical, query: Prepared, depth: int) -> Ranked:
        index = searcher.lucene
        if one.reformulate:  # Its networks were trained on the scores of plain BM25.
            return bm25.search_terms(searcher, one, index.terms(query.words), query, depth)
        terms, added = _asked(index, query.words)
        return bm25.search_terms(searcher, one, terms, query, depth, added)

    def probes(self, prober: Prober) -> Iterator[Row]:
        if not bm25.TYPED.of(prober.build.recipe).enabled:
            return
        index = prober.searcher.lucene

        def holding(text: str, rare: list[str]) -> str:
            words = list(dict.fromkeys(matching.words_of(text)))
            pairs = zip(words, matching.terms(analyzer(index.language), words), strict=True)
            return " ".join(word for word, terms in pairs if any(one in rare for one in terms))

        asked = (_asked(index, holding(*pair))[1] for pair in prober.rarest_terms)
        found = on_all_cores(
            lambda one: one and index.search({}, DEPTH, 0.9, 0.4, added=one), asked
        )
        yield prober.row(
            f"{TEXT} {TERMS}", len(index), prober.build.result(Passages).passages, found
        )

    def variants(self, recipe: Recipe) -> dict[str, list[dict[str, Any]]]:
        steps, plain = bm25.feedback(recipe), bm25.Bm25()
        as_trained = {"k1": plain.k1, "b": plain.b}
        steps["reformulate"] = [one and one | as_trained for one in steps["reformulate"]]
        return steps if bm25.TYPED.of(recipe).enabled else {}

    def tried_alone(self, trials: Trials, start: Lexical, recipe: Recipe) -> Scores:
        """Lucene scores only each query's shortlist again, so the corpus's size does not matter."""
        expands, index = doc2query.SETTINGS.of(recipe).enabled, trials.searcher.lucene
        rows = trials.shortlists([start, Lexical(k1=3.8, b=0.4, doc2query=float(expands))])
        asked, scorer = [_asked(index, query) for query in trials.queries], trials.scorer(rows)
        scores: Scores = {}
        # Generated queries favour the generated text in the index, so they cannot weigh it.
        weights = _DOC2QUERY if expands and not trials.are_generated else ()
        for weight in sorted({*weights, start.doc2query}):
            by_query = [
                index.rescored(dict.fromkeys(terms, 1), weight, added, some, _GRID)
                for (terms, added), some in zip(asked, rows, strict=True)
            ]
            for (k1, b), found in zip(_GRID, np.hstack(by_query), strict=True):
                system = System(retrievers=(Lexical(k1=k1, b=b, doc2query=weight),))
                scores[system] = scorer.measure(np.where(found > 0, found, -np.inf))
        return scores


SIGNAL = _Lexical()
