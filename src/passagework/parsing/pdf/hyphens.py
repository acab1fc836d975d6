"""Joining lines: a hyphen at the end of one may break a word, or belong to it."""

import re
from collections import Counter
from collections.abc import Container, Iterable
from functools import cache, cached_property
from itertools import pairwise

from passagework.parsing.pdf.page import UNSPACED

_WORD = re.compile(r"\w+(?:[-‐]\w+)*")
_HEAD = re.compile(r"(?:\w+[-‐])+$")
_CONJUNCTIONS = frozenset(("and", "or", "to", "und", "oder", "bzw", "en", "og", "och", "ja"))


class Joiner:
    """Goes by how the document spells the word elsewhere, and then by an English word list."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = lines

    @cached_property
    def _counts(self) -> Counter[str]:
        tokens = Counter(token for line in self._lines for token in line.split())
        counts: Counter[str] = Counter()
        for token, count in tokens.items():
            for word in _WORD.findall(token.lower().replace("‐", "-")):
                parts = word.split("-")
                for key in (*parts, *map("-".join, pairwise(parts))):
                    counts[key] += count
        return counts

    def join(self, lines: Iterable[str]) -> str:
        parts: list[str] = []
        for line in lines:
            if parts:
                parts[-1:] = self.seam(parts[-1], line)
            parts.append(line)
        return "".join(parts).replace("\xad", "")

    def seam(self, before: str, after: str) -> tuple[str, str]:
        """`before` as it should end, and what goes between it and `after`."""
        if before.endswith("\xad"):
            return before[:-1], ""
        if not before.endswith(("-", "‐")):
            is_unspaced = UNSPACED.match(before[-1:]) and UNSPACED.match(after)
            return before, "" if is_unspaced or re.search(r"\S[—–/]$", before[-2:]) else " "
        head, tail = _HEAD.search(before[-80:]), _WORD.match(after)
        if not head or not tail:
            return before, "" if before[-2:-1].strip() else " "
        if self._breaks_word(re.split("[-‐]", head[0])[-2], re.split("[-‐]", tail[0])[0]):
            return before[:-1], ""
        # As in "short- and long-term", but not in "year-to-date".
        return before, " " if tail[0] in _CONJUNCTIONS and head[0].count("-") == 1 else ""

    def _breaks_word(self, head: str, tail: str) -> bool:
        if not (head + tail).isalpha() or len(head) < 2:
            return False
        whole = (head + tail).lower()
        closed, hyphenated = self._counts[whole], self._counts[f"{head}-{tail}".lower()]
        if closed or hyphenated:
            return closed > hyphenated
        if tail[0].isupper() != head.isupper():
            return False
        english = _english()
        if whole in english:
            return True
        if tail in _CONJUNCTIONS or tail.isupper():
            return False
        # Each half stands once at this very break, so a second time shows that it is a word.
        return not all(
            half in english or (len(half) > 4 and self._counts[half] > 1)
            for half in (head.lower(), tail)
        )


@cache
def _english() -> Container[str]:
    from spellchecker import SpellChecker

    return SpellChecker("en").word_frequency.dictionary
