"""Which of a baseline's documents is which of a draft's."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from passagework.evaluation.answers import words_in
from passagework.indexes.allowed import Allowed
from passagework.ranking.searcher import Searcher

_OPENING_CHARS, _ALIKE = 1000, 0.6


class Renames:
    """A document keeps its id, or else is known by its text under an id that is new."""

    def __init__(
        self, baseline: Searcher, draft: Searcher, earlier: Mapping[str, str], most_lost: float
    ) -> None:
        """`earlier` leads from judged ids to the baseline's, for documents renamed before."""
        self._baseline, self._draft, self._earlier = baseline, draft, earlier
        gone, new = _only_in(baseline, draft), _only_in(draft, baseline)
        by_text = defaultdict(list)
        for docid, text_hash in reversed(new.items()):
            by_text[text_hash].append(docid)
        self._forward = {old: by_text[text].pop() for old, text in gone.items() if by_text[text]}
        self._backward = {new: old for old, new in self._forward.items()}
        self.added = new.keys() - self._backward.keys()
        self.removed = gone.keys() - self._forward.keys()
        self.lost_share = len(self.removed) / baseline.catalog.documents.num_rows
        """Of the baseline's documents, those that the draft has under no id."""
        self._candidates = None
        if self.added and self.lost_share > most_lost:  # Their text may have changed as well.
            added = pc.is_in(draft.catalog.all_docids, pa.array(self.added))
            mask = np.asarray(added.to_numpy(zero_copy_only=False))
            self._candidates = Allowed(mask[draft.catalog.document_of])
        self._tried: set[str] = set()
        self.edited: list[str] = []
        """The draft's documents that were found under a new id and with another text."""

    def pair(self, docid: str) -> tuple[str, str] | None:
        """A judged document's id in the baseline and in the draft, if both have it."""
        known = (docid, self._earlier.get(docid), self._backward.get(docid))
        old = next(
            (one for one in known if one and self._baseline.catalog.find(one) is not None), None
        )
        if old is None:
            return None
        if self._draft.catalog.find(old) is not None:
            return old, old
        kept = self._baseline.catalog.kept_id(old)
        if self._candidates and kept in self.removed and kept not in self._tried:
            self._tried.add(kept)
            self._look_for(kept)
        return (old, self._forward[kept]) if kept in self._forward else None

    def in_baseline(self, docid: str) -> str:
        return self._backward.get(docid, docid)

    def in_draft(self, docid: str) -> str | None:
        return self._forward.get(docid, None if docid in self.removed else docid)

    def _look_for(self, old: str) -> None:
        """Take the new passage that is most like the document's opening, if it is alike enough."""
        catalog, index = self._baseline.catalog, self._draft.lucene
        first = catalog.rows_of(catalog.find(old) or 0)[:1]
        opening = self._baseline.lucene.contents(np.array(first))[0][:_OPENING_CHARS]
        terms = dict.fromkeys(index.terms(opening), 1)
        rows = index.search(terms, 1, 0.9, 0.4, allowed=self._candidates).rows
        for row, text in zip(rows, index.contents(rows), strict=True):
            before, after = words_in(opening), words_in(text[:_OPENING_CHARS])
            (new,) = self._draft.catalog.docids(self._draft.catalog.document_of[[row]])
            if new in self.added and len(before & after) >= _ALIKE * min(len(before), len(after)):
                self._forward[old], self._backward[new] = new, old
                self.added.remove(new)
                self.edited.append(new)
                self.removed.remove(old)


def _only_in(one: Searcher, other: Searcher) -> dict[str, str]:
    """Each such document's id, and the hash of its text."""
    documents = one.catalog.documents.select(["docid", "text_hash"])
    own = documents.filter(pc.invert(pc.is_in(documents["docid"], other.catalog.all_docids)))
    return dict(zip(own["docid"].to_pylist(), own["text_hash"].to_pylist(), strict=True))
