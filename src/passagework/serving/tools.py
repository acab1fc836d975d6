"""An agent's tools, with no protocol in them. Any thread may call them."""

import json
import os
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from passagework.errors import InputError
from passagework.explore import brief as briefs
from passagework.explore import budget
from passagework.explore.excerpts import Excerpts
from passagework.hits import Hit
from passagework.ranking.filters import Filters
from passagework.ranking.search import Answer
from passagework.ranking.searcher import Searcher
from passagework.ranking.syntax import Query
from passagework.serving import browsing
from passagework.serving.query_log import QueryLog
from passagework.serving.sessions import Session, Sessions
from passagework.serving.snapshots import Asked, Served, Snapshots, citable
from passagework.workspace.root import Workspace

MAX_HITS = briefs.MAX_HITS
MAX_SEARCH_CHARS = 200_000
SNIPPET_TOKENS = 512
PART_TOKENS = 4000
WHOLE_TOKENS = 25_000
NOT_A_DOCID = "If that is a passage_id, give it to read."
_LOOK_AHEAD = 100  # How far past the top k to look for passages that are not yet seen.


@dataclass(slots=True)
class Search:
    query: str
    k: int = 5
    system: str | None = None
    filters: Filters | None = None
    reasoning: str | None = None
    session: Hashable | None = None
    max_tokens: int | None = None
    prefer_unseen: bool = False
    brief: bool = False
    path: str | None = None
    type: str | None = None
    began: float = field(default_factory=time.perf_counter, init=False)

    @property
    def conditions(self) -> str:
        given = [self.filters, self.path, self.type]
        return json.dumps(given, default=str) if any(given) else ""


@dataclass(frozen=True, slots=True)
class Found:
    snapshot_id: str
    hits: list[dict[str, Any]]
    notes: list[str]
    cached: bool

    def listed(self) -> list[dict[str, Any]]:
        """As one list, for interfaces that return nothing else: the first hit has the notes."""
        if self.notes and self.hits:
            return [{"notes": self.notes} | self.hits[0], *self.hits[1:]]
        return self.hits


class Tools:
    def __init__(self, directory: str | os.PathLike[str], *, log_queries: bool = False) -> None:
        self.workspace = Workspace(directory)
        self.snapshots = Snapshots(self.workspace)
        self._sessions = Sessions()
        self._log = QueryLog(self.workspace) if log_queries else None

    def close(self) -> None:
        if self._log:
            self._log.close()

    def search(
        self,
        query: str,
        *,
        k: int = 5,
        system: str | None = None,
        filters: Filters | None = None,
        reasoning: str | None = None,
        session: Hashable | None = None,
    ) -> list[dict[str, Any]]:
        """Hits with `docid`, `passage_id`, `score`, `snippet` and what is known of their source.

        Searches that give the same `session` share a memory of what was asked and shown.
        """
        return self.find(
            query, k=k, system=system, filters=filters, reasoning=reasoning, session=session
        ).listed()

    def find(self, query: str, *, served: Served | None = None, **options: Any) -> Found:
        """`search` in full. A batch passes `served`, so that all of it sees one snapshot."""
        wanted, served = Search(query, **options), served or self.snapshots.current()
        return self.answer(wanted, served, self.asked(wanted, served))

    def asked(self, wanted: Search, served: Served) -> Asked:
        """What must be ranked."""
        size = len(wanted.query) + len(wanted.reasoning or "") + len(wanted.conditions)
        _check(wanted.k, wanted.max_tokens, size)
        system, depth = wanted.system or "best", wanted.k * (briefs.DEPTH if wanted.brief else 1)
        if wanted.prefer_unseen and (memory := self._memory(wanted, served)):
            depth += min(memory.seen, _LOOK_AHEAD)
        options = {
            "reasoning": served.searcher.system(system).rewrite and wanted.reasoning,
            "spelling": wanted.brief,
            "filters": wanted.filters,
            "path": wanted.path,
            "types": wanted.type,
        }
        return Asked(wanted.query, depth, system, {n: one for n, one in options.items() if one})

    def _memory(self, wanted: Search, served: Served) -> Session | None:
        name = served.access.name, wanted.session
        return None if wanted.session is None else self._sessions.named(name)

    def answer(
        self, wanted: Search, served: Served, asked: Asked, ranked: Answer | None = None
    ) -> Found:
        """`ranked` is as for `Served.rank`."""
        query, k, system, conditions = wanted.query, wanted.k, asked.system, wanted.conditions
        brief, prefer_unseen, max_tokens = wanted.brief, wanted.prefer_unseen, wanted.max_tokens
        memory = self._memory(wanted, served)
        answer, cached = served.rank(asked, ranked)
        found, notes = list(answer.hits), list(answer.hits.notes)
        if memory:
            if prefer_unseen:
                found.sort(key=memory.has_seen)
            if memory.repeats((" ".join(query.lower().split()), system, conditions, brief)):
                advice = "" if prefer_unseen else " Try other words to find something new."
                notes.append(f"You have made this search before.{advice}")
        elif prefer_unseen:
            notes.append("prefer_unseen was ignored: this search is not part of a session.")
        if brief:
            kept = briefs.merged(found, k)
            marks = [_mark(one.hit, memory) for one in kept]
            hits, notes = briefs.brief(
                Excerpts(served.searcher, answer.query), kept, notes, max_tokens, marks
            )
            found = [one.hit for one in kept]
        else:
            snippets = _snippets(served.searcher, answer.query, found[:k], max_tokens)
            hits = [
                citable(hit) | {"snippet": snippet} | _mark(hit, memory)
                for hit, snippet in zip(found, snippets, strict=False)
            ]
        if memory:
            memory.show(found[: len(hits)])
        if self._log:
            self._log.add(
                query,
                served.access.name,
                [hit.docid for hit in found[: len(hits)]],
                snapshot_id=served.id,
                system=system,
                hits=len(hits),
                milliseconds=1000 * (time.perf_counter() - wanted.began),
                cached=cached,
                filtered=bool(conditions),
                relaxed=any(note.startswith("Relaxed") for note in notes),
            )
        return Found(served.id, hits, notes, cached)

    def get_document(
        self, docid: str, part: int | None = None, *, served: Served | None = None
    ) -> dict[str, Any] | None:
        """A whole document, or one of its `parts`, from 1. A very long one comes only in parts."""
        served = served or self.snapshots.current()
        if (number := served.searcher.find(docid)) is None:
            return None
        document = served.searcher.catalog.document(number)
        self.note_reading(served, document.docid)
        pieces = budget.split(document.text, PART_TOKENS)
        if part is None and len(document.text.encode()) > WHOLE_TOKENS * budget.TOKEN_BYTES:
            part = 1
        if part is not None and not 1 <= part <= len(pieces):
            raise InputError(f"This document's parts are 1 to {len(pieces)}, not {part}.")
        found: dict[str, Any] = {"docid": document.docid, "snapshot_id": served.id}
        for name in ("title", "url", "date", "metadata", "stale"):
            if value := getattr(document, name):
                found[name] = value
        found["parts"] = len(pieces)
        if part is None:
            return found | {"text": document.text}
        if part < len(pieces):
            found["notes"] = [f"This is part {part} of {len(pieces)}. Ask for part {part + 1}."]
        return found | {"part": part, "text": pieces[part - 1]}

    def note_reading(self, served: Served, docid: str) -> None:
        if self._log:
            self._log.note_reading(served.access.name, docid)

    def get_links(
        self, docid: str, part: int | None = None, *, served: Served | None = None
    ) -> dict[str, Any] | None:
        """The documents that this one links to."""
        return browsing.get_links(served or self.snapshots.current(), docid, part)

    def navigate(
        self, query: str, start: str | None = None, *, served: Served | None = None
    ) -> dict[str, Any] | None:
        """The best passage of the page that the navigator stops at, with the `path` to it."""
        _check(1, None, len(query))
        return browsing.find_path(served or self.snapshots.current(), query, start, SNIPPET_TOKENS)


def _check(k: int, max_tokens: int | None, characters: int) -> None:
    if not 1 <= k <= MAX_HITS:
        raise InputError(f"k must be between 1 and {MAX_HITS}, not {k}.")
    if max_tokens is not None and max_tokens < k:
        raise InputError(f"max_tokens must be at least k, which is {k}, not {max_tokens}.")
    if characters > MAX_SEARCH_CHARS:
        raise InputError(
            f"A query, its reasoning and its filters may have {MAX_SEARCH_CHARS:,} characters "
            f"in all, not {characters:,}."
        )


def _mark(hit: Hit, memory: Session | None) -> dict[str, bool]:
    return {"seen": True} if memory and memory.has_seen(hit) else {}


def _snippets(searcher: Searcher, query: Query, hits: list[Hit], tokens: int | None) -> list[str]:
    texts = [hit.snippet for hit in hits]
    if tokens is None:
        return [budget.clip(text, SNIPPET_TOKENS * budget.TOKEN_BYTES) for text in texts]
    return list(map(Excerpts(searcher, query).of, texts, budget.shares(texts, tokens)))
