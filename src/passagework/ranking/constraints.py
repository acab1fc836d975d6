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
        self._always = searcher.passing(filters)
        if excluded:
            document_of = searcher.catalog.document_of
            documents = np.ones(searcher.catalog.documents.num_rows, bool)
            for term in excluded:  # As on the web, one mention excludes the whole document.
                documents[document_of[self._passages(term)]] = False
            passing = documents[document_of]
            self._always = Allowed(passing & self._always.mask if self._always else passing)

    def allowed(self, required: tuple[AnyOf, ...]) -> Allowed | None:
        """None if every passage is allowed."""
        if not required:
            return self._always
        if required not in self._allowed:
            masks = [np.any([self._passages(one) for one in group], axis=0) for group in required]
            masks += [self._always.mask] if self._always else []
            self._allowed[required] = Allowed(np.all(masks, axis=0))
        return self._allowed[required]

    def _passages(self, term: Term) -> np.ndarray:
        if term not in self._masks:
            searcher = self._searcher
            if term.kind == "site":
                mask = searcher.filter.site(term.text)[searcher.catalog.document_of]
            else:
                mask = searcher.lucene.containing(term.text, exact=term.kind == "phrase")
            self._masks[term] = mask
        return self._masks[term]
