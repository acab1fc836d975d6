"""Telling the caller why a search found nothing, or what of it was not found, and what to try."""

from collections import Counter

import pyarrow.compute as pc

from passagework.indexes import matching
from passagework.indexes.stop_words import AROUND, telling
from passagework.ranking import fields
from passagework.ranking.filters import Filters
from passagework.ranking.request import Request
from passagework.ranking.searcher import Searcher

_MODIFIED = "file.modified"
_WORDS, _SPELLED = 32, 3


def on_scope(
    searcher: Searcher, path: str | None, types: str | None, filters: Filters | None
) -> list[str]:
    """Nothing, unless a filter may not do what was meant, or no document is left to look in."""
    if not (path or types or filters):
        return []
    key = on_scope, path, types, repr(filters)
    return list(searcher.for_view(key, lambda: _on_scope(searcher, path, types, filters)))


def _on_scope(
    searcher: Searcher, path: str | None, types: str | None, filters: Filters | None
) -> list[str]:
    notes, scope = fields.unknown(searcher, map(str, filters or ())), searcher.within(path, types)
    if (path or types) and not scope.shown.any():
        return [*notes, _on_place(searcher, path)]
    if filters and not notes:
        notes = _on_filters(scope, filters)
    if filters and "date" in filters and _MODIFIED not in filters:
        found = fields.fields(scope)
        if found.get("date", Counter()).total() < found.get(_MODIFIED, Counter()).total():
            notes.append(f"Some files state no date. To go by when they changed, use {_MODIFIED}.")
    return notes


def has_documents(scope: Searcher, filters: Filters | None) -> bool:
    return (allowed := scope.passing(filters)) is None or allowed.count > 0


def _on_place(searcher: Searcher, path: str | None) -> str:
    paths, there = searcher.paths, searcher.within(path, None).shown
    if not there.any():
        top = pc.list_element(pc.split_pattern(paths.names.filter(searcher.shown), "/"), 0)
        known = fields.listed(sorted(top.unique().to_pylist()))
        return f"No document is at that path. Paths start with: {known}."
    known = fields.listed(sorted(paths.types.filter(there).drop_null().unique().to_pylist()))
    return f"No document{' there' * bool(path)} has that type. The types are: {known or 'none'}."


def _on_filters(searcher: Searcher, filters: Filters) -> list[str]:
    if has_documents(searcher, filters):
        return []
    for name, condition in filters.items():
        if not has_documents(searcher, {name: condition}):
            note = f"No document passes the filter on {fields.listed([name])}."
            if values := fields.fields(searcher).get(name):
                if days := fields.days(values):
                    return [f"{note} It runs from {' to '.join(days)}."]
                note += f" Its common values are: {fields.listed(fields.common(values, 8))}."
            return [note]
    return ["No document passes all of the filters together. Leave one out."]


def on_words(request: Request, *, only_if_all: bool = False) -> list[str]:
    """The query's words that no passage has, with close spellings from the corpus."""
    searcher = request.searcher
    words = matching.words_of(request.query.text)[:_WORDS]
    words = telling(words, searcher.lucene.languages or [searcher.setup.language])
    words = list(dict.fromkeys(w.strip(AROUND) for w in words if any(map(str.isalnum, w))))
    missing = searcher.vocabulary.missing(words)
    if not missing or (only_if_all and len(missing) < len(words)):
        return []
    near = list(filter(None, map(searcher.vocabulary.nearest, missing[:_SPELLED])))
    advice = (
        f"Try {fields.listed(near)}." if near else "Try other words, or grep for a part of one."
    )
    return [f"No passage has {fields.listed(missing, _SPELLED)}. {advice}"]


def on_no_hits(request: Request, filters: Filters | None) -> list[str]:
    searcher, query = request.searcher, request.query
    if not query.text:
        if query.literals:
            return [f"No passage has {fields.listed(query.literals)}."]
        return ["The query has no words to look for. Give some, or use grep for signs alone."]
    if not (terms := dict.fromkeys(searcher.lucene.terms(query.text), 1)):
        return ["These words are too common to rank by. Put them in quotes to find the phrase."]
    if not len(searcher.lucene.search(terms, 1, 0.9, 0.4, allowed=searcher.allowed).rows):
        return on_words(request) or ["No passage has these words. Try others, or grep."]
    causes = [" ".join(f"-{term}" for term in query.excluded)[:200], "the filters" * bool(filters)]
    if cause := " or ".join(filter(None, causes)):
        return [f"Passages have these words, but all are ruled out by {cause}. Try without."]
    return ["This system has no passage for these words. Try the system bm25."]
