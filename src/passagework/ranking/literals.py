"""What agents type that is not a word: flags such as -avz, symbols such as ->>, and prefix*.

Analyzers drop their signs, so the text of the passages that match the query's words is read.
"""

import re
from collections import Counter
from dataclasses import replace
from functools import lru_cache

import numpy as np
import re2

from passagework.indexes.allowed import Allowed
from passagework.indexes.ranked import Ranked, ranked
from passagework.ranking import exact, patterns
from passagework.ranking.fields import listed
from passagework.ranking.searcher import Searcher
from passagework.ranking.syntax import Query, parse

MAX_LITERALS = 8
_POOL, _COMPLETIONS, _SECONDS = 200, 8, 1
_FLAG = re.compile(r"[^\W\d_][\w-]{0,60}")
_LONG_FLAG = re.compile(r"(?<![^\s(`'])--[^\W\d_][\w-]{0,60}")
_SYMBOL = re.compile(r"(?<![^\s`'\"])[-<>=!@#$%^&*+|~?:/\\.]{2,20}(?![^\s`'\"])")
_PUNCTUATION = re.compile(r"-+|\.+|[?!]+")
_PREFIX = re.compile(r"(?<![^\s(])(\w[\w.-]{2,60})\*(?![^\s),])")


class Literals:
    """For one request."""

    def __init__(self, searcher: Searcher) -> None:
        self._pool = lru_cache(lambda words, allowed: _pool(searcher, words, allowed))
        self._searcher = searcher

    def read(self, text: str) -> Query:
        """The query as `parse` gives it, with what only the corpus can settle."""
        if self._searcher.setup.query_syntax == "plain":
            return parse(text, plain=True)
        query, notes = parse(text), []
        dashed = [t.text for t in query.excluded if t.kind == "word" and _FLAG.match(t.text)]
        asked = {word: f"-{_FLAG.findall(word)[0]}" for word in dashed[:MAX_LITERALS]}
        words = parse(text, flags=asked).text if asked else query.text
        allowed = self._searcher.allowed
        flags = {
            w: flag for w, flag in asked.items() if len(self.holders(flag, words, allowed).rows)
        }
        if flags:
            query, first = parse(text, flags=flags), next(iter(flags))
            notes.append(
                f"Searched for {' '.join(flags.values())}, which the corpus has as a flag. "
                f'To exclude a word, write -"{first}".'
            )
        symbols = [s for s in _SYMBOL.findall(query.typed) if not _PUNCTUATION.fullmatch(s)]
        if not query.text and not query.required:
            symbols = [one[:100] for one in query.typed.split()]
        found = dict.fromkeys([*flags.values(), *_LONG_FLAG.findall(query.text), *symbols])
        completed = _PREFIX.sub(
            lambda match: self._completed(match, notes), query.text, MAX_LITERALS
        )
        literals = tuple(found)[:MAX_LITERALS]
        return replace(query, text=completed, literals=literals, notes=(*query.notes, *notes))

    def holders(self, literal: str, words: str, allowed: Allowed | None) -> Ranked:
        """The passages that have it, among the best for `words`, or else among all."""
        pattern, (pool, texts) = _pattern(literal), self._pool(words, allowed)
        if texts:
            holds = np.array([literal in t and bool(pattern.compiled.search(t)) for t in texts])
            return Ranked(pool.rows[holds], pool.scores[holds])
        searcher = self._searcher
        matches = exact.find(searcher, pattern, allowed, most=5 * _POOL, seconds=_SECONDS).matches
        counts = Counter(searcher.catalog.row_at(m.where.document, m.offset) for m in matches)
        return ranked(np.array(list(counts)), np.array(list(counts.values())))

    def _completed(self, match: re.Match[str], notes: list[str]) -> str:
        if words := self._searcher.vocabulary.starting(match[1]):
            notes.append(f"Read {match[0]} as {listed(words, _COMPLETIONS)}.")
        else:
            notes.append(f"No word starts with {match[1]}. grep also looks inside words.")
        return " ".join(dict.fromkeys([match[1], *words[:_COMPLETIONS]]))


def _pool(searcher: Searcher, words: str, allowed: Allowed | None) -> tuple[Ranked, list[str]]:
    index = searcher.lucene
    pool = index.search(Counter(index.terms(words)), _POOL, 0.9, 0.4, allowed=allowed)
    return pool, index.contents(pool.rows)


def _pattern(literal: str) -> patterns.Pattern:
    if not re.match(r"--?\w", literal):
        return patterns.literal(literal, match_case=True)
    alone = rf"(?:^|[\s\[(|,\"'`*]){re2.escape(literal)}(?:$|[^\w-])"
    return patterns.regular(alone, match_case=True)._replace(needs=[[literal]])
