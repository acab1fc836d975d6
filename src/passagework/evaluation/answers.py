"""Whether hits hand an agent the answer, and the pages that it is on."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property

from passagework.hits import Hit
from passagework.words import UNSPACED, WORD, count_words

type Words = frozenset[str]
type Page = tuple[str, int | None]

_PAGES = 10
_SHARE = 0.8
# Lucene's, for English.
_STOP = re.compile(
    "a|an|and|are|as|at|be|but|by|for|if|in|into|is|it|no|not|of|on|or|such|that|the|their|then"
    "|there|these|they|this|to|was|will|with"
)
# Korean has spaces, but joins its particles to the word before.
_PAIRED = f"{UNSPACED}\uac00-\ud7a3"
_MARKS = "\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_RUN = re.compile(rf"([{_PAIRED}]+)|(?:[^\W_{_PAIRED}]|[{_MARKS}])+")


def _words(text: str, *, asked: bool = False) -> Iterator[tuple[str, int]]:
    """Each word and its end. In a script without spaces, pairs of neighbours stand for words."""
    for match in _RUN.finditer(text):
        run = match[0]
        if not match[1]:
            yield unicodedata.normalize("NFKC", run).casefold(), match.end()
            continue
        for size in (min(2, len(run)),) if asked else (1, 2):
            for end in range(size, len(run) + 1):
                yield run[end - size : end], match.start() + end


def words_in(text: str) -> Words:
    return frozenset(word for word, _ in _words(text))


def answer_words(answer: str, is_stop: Callable[[str], object] = _STOP.fullmatch) -> Words:
    """The distinct words to look for. Stop words count only if there are no others."""
    words = frozenset(word for word, _ in _words(answer, asked=True))
    return frozenset(word for word in words if not is_stop(word)) or words


def is_among(answer: Words, words: Set[str]) -> bool:
    return bool(answer) and len(answer & words) / len(answer) >= _SHARE


class Handed:
    """What an agent reads of a hit."""

    def __init__(self, hit: Hit) -> None:
        self.docid = hit.docid
        self.text = "\n".join(filter(None, (hit.table_header, hit.snippet)))
        self.length = count_words(self.text)

    @cached_property
    def places(self) -> dict[str, int]:
        """For each distinct word, how much of a budget is spent before it first appears."""
        ends = [match.end() for match in WORD.finditer(self.text)]
        return {word: bisect_left(ends, end) for word, end in reversed([*_words(self.text)])}


def answered(hits: Iterable[Handed], answers: Mapping[str, Sequence[Words]], budget: int) -> float:
    """1 if the first `budget` words of the hits hold an answer, in hits from its own document.

    The hit that crosses the budget is cut there, so that longer passages buy nothing.
    """
    found: dict[str, set[str]] = {}
    for hit in hits:
        for answer in answers.get(hit.docid, ()):
            words = found.setdefault(hit.docid, set())
            words.update(word for word in answer if hit.places.get(word, budget) < budget)
            if is_among(answer, words):
                return 1.0
        if (budget := budget - hit.length) <= 0:
            break
    return 0.0


def page_recall(hits: Iterable[Page], pages: Set[Page]) -> float:
    """The share of `pages` among the first ten that hits come from, as (document, page)."""
    seen: set[Page] = set()
    for page in hits:
        seen.add(page)
        if len(seen) == _PAGES:
            break
    return len(seen & pages) / len(pages)
