"""Which passages a query may return. Every retriever gets the same answer, before it ranks."""

import numpy as np

from passagework.indexes.allowed import Allowed
from passagework.ranking.filters import Filters
from passagework.ranking.searcher import Searcher
from passagework.ranking.syntax import AnyOf, Term


class Constraints:
    def __init__(
        self, searcher: Searcher, excluded: tuple[Term, ...], filters: Filters | None
    ) -> None:
        self._searcher = searcher
        self._masks: dict[Term, np.ndarray] = {}
        self._allowed: dict[tuple[AnyOf, ...], Allowed] = {}
        self._always = searcher.allowed
        if filters or excluded:
            documents, document_of = (
                searcher.filter.matching(filters or {}),
                searcher.catalog.document_of,
            )
            for term in excluded:  # As on the web, one mention excludes the whole document.
                documents[document_of[self._passages(term)]] = False
            passing = documents[document_of]
            self._always = Allowed(passing & searcher.allowed.mask if searcher.allowed else passing)

    def allowed(self, required: tuple[AnyOf, ...]) -> Allowed | None:
        """None if every passage is allowed."""
        if not required:
            return self._always
        masks = [np.any([self._passages(term) for term in group], axis=0) for group in required]
        masks += [self._always.mask] if self._always else []
        return self._allowed.setdefault(required, Allowed(np.all(masks, axis=0)))

    def _passages(self, term: Term) -> np.ndarray:
        if term not in self._masks:
            searcher = self._searcher
            if term.kind == "site":
                mask = searcher.filter.site(term.text)[searcher.catalog.document_of]
            else:
                mask = searcher.lucene.containing(term.text, exact=term.kind == "phrase")
            self._masks[term] = mask
        return self._masks[term]
