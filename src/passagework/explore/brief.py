"""Brief results: each hit's best sentences and where to read on, within one budget."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from passagework.errors import InputError
from passagework.explore import budget
from passagework.explore.excerpts import Excerpts
from passagework.hits import Hit
from passagework.words import WORD

HIT_TOKENS, FEWEST_TOKENS, MAX_HITS = 100, 50, 100
# Merging leaves fewer, so this many times k are ranked.
DEPTH = 3
_SAME, _SHINGLE, _ALSO = 0.8, 3, 3
_SHORTEST_SNIPPET, _USUAL_HITS = 20, 5


@dataclass
class Merged:
    hit: Hit
    start: int
    text: str
    shingles: set[tuple[str, ...]]
    others: list[Hit] = field(default_factory=list)

    @property
    def path(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.hit.title, *self.hit.headings))))

    def takes(self, hit: Hit, shingles: set[tuple[str, ...]]) -> bool:
        """Join a hit that overlaps this one, or stand for one that says nearly the same."""
        end = self.start + len(self.text)
        if (
            hit.docid == self.hit.docid
            and hit.start < end
            and self.start < hit.start + len(hit.snippet)
        ):
            before, after = (
                hit.snippet[: max(0, self.start - hit.start)],
                hit.snippet[end - hit.start :],
            )
            self.start, self.text = min(self.start, hit.start), before + self.text + after
        elif len(shingles & self.shingles) < _SAME * len(shingles | self.shingles):
            return False
        self.others.append(hit)
        return True


def merged(hits: list[Hit], k: int) -> list[Merged]:
    kept: list[Merged] = []
    for hit in hits:
        words = WORD.findall(hit.snippet.lower())
        shingles = {
            tuple(words[at : at + _SHINGLE]) for at in range(max(1, len(words) - _SHINGLE + 1))
        }
        if not any(one.takes(hit, shingles) for one in kept) and len(kept) < k:
            kept.append(Merged(hit, hit.start, hit.snippet, shingles))
    return kept


def brief(
    excerpts: Excerpts,
    kept: list[Merged],
    notes: list[str],
    max_tokens: int | None,
    marks: Iterable[dict[str, bool]] = (),
) -> tuple[list[dict[str, Any]], list[str]]:
    """The hits and notes. As JSON they fit the budget, unless the notes and one id exceed it."""
    tokens = HIT_TOKENS * max(len(kept), _USUAL_HITS) if max_tokens is None else max_tokens
    if tokens < FEWEST_TOKENS:
        raise InputError(f"Brief results need max_tokens of {FEWEST_TOKENS} or more.")
    entries, told = list(map(_entry, kept)), notes
    for entry, mark in zip(entries, marks, strict=False):
        entry |= mark

    def room() -> int:
        return tokens * budget.TOKEN_BYTES - budget.size({"hits": entries, "notes": told})

    while len(entries) > 1 and room() < len(entries) * _SHORTEST_SNIPPET * budget.TOKEN_BYTES:
        entries.pop()
        told = [*notes, f"Only {len(entries)} of {len(kept)} hits fit max_tokens."]
    if entries and room() < _SHORTEST_SNIPPET * budget.TOKEN_BYTES // 2:
        entries = [{name: entries[0][name] for name in ("passage_id", "snippet")}]
    waiting = sorted(zip(entries, kept, strict=False), key=lambda pair: len(pair[1].text))
    for done, (entry, one) in enumerate(waiting):
        entry["snippet"] = _snippet(excerpts, one, room() // (len(waiting) - done))
    return entries, told


def _snippet(excerpts: Excerpts, one: Merged, share: int) -> str:
    """JSON spends more bytes on quotes and line ends, so it may take another try."""
    size = share
    while size > budget.TOKEN_BYTES:
        text = excerpts.of(one.text, size, one.path)
        if (over := budget.size(text) - budget.size("") - share) <= 0:
            return text
        size = max(size - over, size // 2)
    return ""


def _entry(one: Merged) -> dict[str, Any]:
    hit = one.hit
    entry = {
        "passage_id": hit.passage_id,
        "heading": " > ".join(one.path)[-budget.LABEL_CHARS :],
        "page": hit.page,
        "line": hit.line,
        "link": hit.link,
        "stale": hit.stale,
        "also": [other.passage_id for other in one.others[:_ALSO]],
        "table_header": hit.table_header and budget.clip(hit.table_header, budget.LABEL_CHARS),
    }
    return {name: value for name, value in entry.items() if value} | {"snippet": ""}
