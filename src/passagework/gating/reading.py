"""Whether documents are read as well as they were, whatever the rankings say."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from passagework.gating.renames import Renames
from passagework.gating.verdicts import GRACE
from passagework.hashing import digest
from passagework.ranking.searcher import Searcher
from passagework.recipe import Gate
from passagework.words import WORD
from passagework.workers import on_all_cores

_SAMPLE, _WORDS_READ, _WORDS_LOOKED_UP = 300, 2000, 100
# In a shorter text, or a smaller corpus, an ordinary edit would meet the tests below.
_FEWEST_WORDS, _FEWEST_PASSAGES = 30, 30
_STRANGE, _MISDECODED = 0.35, 0.02
_MOJIBAKE = re.compile("\ufffd|[ÃÂÐÑ][\x80-\xbf\u0152-\u02dc\u2013-\u2122]|â€|\\(cid:\\d+\\)")
_FEWEST_PLAIN_WORDS = 4000
_MEASURED = pa.schema({"docid": pa.string(), "plain_words": pa.int64(), "lost_words": pa.int64()})


class Reading:
    def __init__(self, baseline: Searcher, draft: Searcher, renames: Renames) -> None:
        self._baseline, self._draft, self._renames = baseline, draft, renames
        self._faults: dict[str, str | None] = {}

    def is_edited(self, docid: str) -> bool:
        """`docid` is the draft's, as it is throughout."""
        old = self._baseline.catalog.text_hash(self._renames.in_baseline(docid))
        return old is not None and old != self._draft.catalog.text_hash(docid)

    def fault(self, docid: str) -> str | None:
        """What is wrong with an edited document's new text, if it is no sound rewriting."""
        if docid not in self._faults:
            self._faults[docid] = self._fault(docid)
        return self._faults[docid]

    def is_doubtful_edit(self, docid: str, query: str) -> bool:
        """Whether it now looks damaged, or has lost half of the query's words that it held."""
        if self._draft.catalog.find(docid) is None or not self.is_edited(docid):
            return False
        terms = self._draft.lucene.terms
        old, new = (set(terms(query)).intersection(terms(text)) for text in self._texts(docid))
        return 0 < len(old) >= 2 * len(old & new) or bool(self.fault(docid))

    def _texts(self, docid: str) -> list[str]:
        sides = (self._baseline, self._renames.in_baseline(docid)), (self._draft, docid)
        return [side.catalog.document(side.catalog.find(one) or 0).text for side, one in sides]

    def _fault(self, docid: str) -> str | None:
        old, new = self._texts(docid)
        before, after = WORD.findall(old.lower()), WORD.findall(new.lower())
        if len(before) < _FEWEST_WORDS:
            return None
        if len(_MOJIBAKE.findall(new)) - len(_MOJIBAKE.findall(old)) > _MISDECODED * len(before):
            return "decoded wrongly"
        if 2 * len(after) < len(before):
            return "cut to under half its words"
        copies = _copies(self._draft, docid)
        if copies > GRACE and copies > _copies(self._baseline, self._renames.in_baseline(docid)):
            return "now the same as several others"
        before, after = before[:_WORDS_READ], after[:_WORDS_READ]
        if (
            _shared(before, after) > 0.9
            and _shared(list(pairwise(before)), list(pairwise(after))) < 0.5
        ):
            return "out of order"
        spread = after[:: len(after) // _WORDS_LOOKED_UP or 1]
        known = set(before)
        words = [word for word in spread if word not in known and any(map(str.isalpha, word))]
        is_large = len(self._baseline.catalog) >= _FEWEST_PASSAGES
        if is_large and len(self._baseline.vocabulary.missing(words)) > _STRANGE * len(spread):
            return "garbled"
        return None

    def damage(self, gate: Gate) -> Iterator[str]:
        """Edited documents are judged by a sample."""
        if not self._baseline.catalog.texts.table.has("blocks"):
            return  # An earlier release read it, with menus and all.
        edited = sorted(self._edited, key=digest)
        sample = sorted(edited[:_SAMPLE])
        found = zip(sample, on_all_cores(self.fault, sample), strict=True)
        faults = {docid: fault for docid, fault in found if fault}
        count = round(len(faults) * len(edited) / max(1, len(sample)))
        about = "about " * (len(sample) < len(edited))
        if count > max(GRACE, gate.max_damage * self._draft.catalog.documents.num_rows):
            ((usual, _),) = Counter(faults.values()).most_common(1)
            example = next(docid for docid, fault in faults.items() if fault == usual)
            yield (
                f"the new text of {about}{count:,} documents looks "
                f"damaged, past gate.max_damage ({gate.max_damage:.0%}): {example!r} is {usual}"
            )

    def fidelity_lost(self) -> float:
        """The rise in the share of words that reading loses, in the documents that both have."""
        both = _fidelity(self._baseline).join(
            _fidelity(self._draft), "docid", right_suffix="_new", join_type="inner"
        )
        before, after = (
            (pc.sum(both[f"lost_words{side}"]).as_py() or 0)
            / max(pc.sum(both[f"plain_words{side}"]).as_py() or 0, _FEWEST_PLAIN_WORDS)
            for side in ("", "_new")
        )
        return float(after - before)

    @cached_property
    def _edited(self) -> list[str]:
        old, new = (
            side.catalog.documents.select(["docid", "text_hash"])
            for side in (self._baseline, self._draft)
        )
        both = new.join(old, "docid", right_suffix="_old", join_type="inner")
        changed = both["docid"].filter(pc.not_equal(both["text_hash"], both["text_hash_old"]))
        return [*changed.to_pylist(), *self._renames.edited]


def _fidelity(searcher: Searcher) -> pa.Table:
    """Of the documents that have such a measure. An earlier release's have none."""
    if not (table := searcher.catalog.texts.table).has("lost_words"):
        return _MEASURED.empty_table()
    return table.columns(*_MEASURED.names).drop_null()


def _copies(searcher: Searcher, docid: str) -> int:
    def repeated() -> dict[str | None, int]:
        counted = searcher.catalog.documents["text_hash"].value_counts()
        counted = counted.filter(pc.greater(counted.field("counts"), 1))
        return {one["values"]: one["counts"] for one in counted.to_pylist()}

    return searcher.once(_copies, repeated).get(searcher.catalog.text_hash(docid), 1)


def _shared[T](before: list[T], after: list[T]) -> float:
    return (Counter(before) & Counter(after)).total() / max(len(before), len(after), 1)
