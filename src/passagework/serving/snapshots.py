"""The snapshot that is served, with its cached results, and the change to the next one."""

import copy
import json
import threading
import time
from typing import Any, NamedTuple

from cachetools import LRUCache

from passagework import registry
from passagework.corpus import open_snapshot
from passagework.errors import first_line
from passagework.explore.budget import LABEL_CHARS
from passagework.explore.description import describe
from passagework.hits import Hit
from passagework.mirror.following import Follower
from passagework.models.memo import Memos
from passagework.progress import say
from passagework.ranking.request import Request
from passagework.ranking.search import Answer, search
from passagework.workspace import newer_fields
from passagework.workspace.root import Workspace
from passagework.workspace.tokens import EVERYTHING, Access

_CACHE_CHARS = 64 << 20
_ENTRY_CHARS = 1000  # What an entry or a passage takes up besides its text.
_RETRY_SECONDS = 5
_FEW_PASSAGES, _QUICK_SECONDS = 50_000, 0.002
# A token's view takes about two bytes for each passage. So many bytes of them are kept.
_VIEWS_BYTES = 1 << 30
# The latest callers' views are made before a new snapshot is put into service.
_WARMED = 32


class _Cached(NamedTuple):
    answer: Answer
    size: int


class Asked(NamedTuple):
    """The arguments of `search`."""

    query: str
    k: int
    system: str
    options: dict[str, Any]


class Served:
    """One open snapshot, as one caller may see it. A request holds on to it from start to end."""

    def __init__(self, workspace: Workspace, snapshot_id: str, memos: Memos) -> None:
        snapshot = workspace.snapshot(snapshot_id)
        self.id, self.manifest = snapshot.id, snapshot.manifest
        self.searcher = self._whole = open_snapshot(workspace, snapshot, memos)
        self.access = EVERYTHING
        self._purges, self._purged = workspace.purges, 0
        self._workspace, self._rules = workspace, newer_fields.path_of(workspace, self.id)
        self._views: Any = LRUCache(
            max(8, min(1024, _VIEWS_BYTES // (2 * self.manifest.passages + 1)))
        )
        self._callers: Any = LRUCache(_WARMED)
        self.sight = ""
        """The same for all who see the same documents."""
        self._seconds: dict[str, float] = {}
        self._cache: Any = LRUCache(_CACHE_CHARS, getsizeof=lambda cached: cached.size)
        self._lock = threading.Lock()

    def seen_by(self, access: Access) -> "Served":
        """Without the documents that are purged as of now, or that the caller may not see."""
        with self._lock:
            if self._purges.has_more_than(self._purged):
                self._purged = self._purges.count()
                self._cache.clear()
            if not self._purged and access is EVERYTHING:
                return self
            view = copy.copy(self)
            view.access = self._callers[access.name] = access
            rules = access.filters and newer_fields.version(self._rules)
            view.sight = sight = json.dumps([self._purged, access.filters, rules])
            if sight not in self._views:
                changed = newer_fields.read(self._workspace, self.id) if rules else None
                self._views[sight] = self._whole.restricted(
                    self._purges.docids(), access.filters, changed
                )
            view.searcher = self._views[sight]
            return view

    def latest_callers(self) -> list[Access]:
        with self._lock:
            return list(self._callers.values())

    def warm(self) -> None:
        """Load the indexes and models of `best`, and so prove that it can answer."""
        system = self.searcher.system("best").model_copy(update={"rewrite": False})
        self.searcher.lucene.contents(
            Request(self.searcher, "warm").passages(system, 1).ranking.rows
        )

    def rank(self, asked: Asked, ranked: Answer | None = None) -> tuple[Answer, bool]:
        """What `search` gives, which callers must not change, and whether it was cached.

        `ranked` is that answer, if a worker has found it.
        """
        key = self._key(asked)
        with self._lock:
            if (known := self._cache.get(key)) is not None:
                return known.answer, True
        answer = ranked or self.search(asked)
        size = 3 * len(key) + _ENTRY_CHARS + sum(map(_size, answer.hits))
        # A rewriter that failed may work next time, and a note says that it did.
        is_final = not (answer.hits.notes and self.searcher.system(asked.system).rewrite)
        if size <= _CACHE_CHARS and is_final:
            with self._lock:
                self._cache[key] = _Cached(answer, size)
        return answer, False

    def has_cached(self, asked: Asked) -> bool:
        return self._key(asked) in self._cache

    def _key(self, asked: Asked) -> str:
        return repr((self.sight, *asked))

    def search(self, asked: Asked) -> Answer:
        query, k, system, options = asked
        began = time.thread_time()
        answer = search(self.searcher, query, k, system, **options)
        spent = time.thread_time() - began
        self._seconds[system] = 0.9 * self._seconds.get(system, spent) + 0.1 * spent
        return answer

    def is_light(self, system: str) -> bool:
        """Whether much of a search is Python's work, and it can wait for nothing but the CPU."""
        if self.manifest.passages > _FEW_PASSAGES or system not in self._seconds:
            return False
        chosen, signals = self.searcher.system(system), registry.signals()
        by_model = any(signals[one.kind].needs_model for one in chosen.retrievers)
        return not (by_model or chosen.rerank or chosen.rewrite)

    def is_quick(self, system: str) -> bool:
        """Whether the searches of a light system have lately been short."""
        return self._seconds[system] <= _QUICK_SECONDS

    @property
    def description(self) -> str:
        return describe(self.searcher, self.manifest.created_at)


def _size(hit: Hit) -> int:
    return len(hit.snippet) + len(str(hit.metadata)) + sum(map(len, hit.links)) + _ENTRY_CHARS


def citable(hit: Hit) -> dict[str, Any]:
    """Empty fields are left out: the agent pays for each token."""
    source = {
        "title": hit.title[:LABEL_CHARS],
        "heading": hit.heading and hit.heading[:LABEL_CHARS],
        "headings": len(hit.headings) > 1 and [name[:LABEL_CHARS] for name in hit.headings],
        "table_header": hit.table_header,
        "page": hit.page,
        "line": hit.line,
        "url": hit.url,
        "link": hit.link != hit.url and hit.link,
        "date": hit.date,
        "stale": hit.stale,
    }
    return {
        "docid": hit.docid,
        "passage_id": hit.passage_id,
        "score": hit.score,
        **{name: value for name, value in source.items() if value},
        "snippet": hit.snippet,
    }


class Snapshots:
    """Follows the pointer. A snapshot that cannot be opened leaves the last one in service."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._memos = Memos()
        self._tried = workspace.current()
        self._served = Served(workspace, self._tried.snapshot_id, self._memos)
        self._retry_at = 0.0
        self._changing = threading.Lock()
        self._problem: str | None = None
        self.follower: Follower | None = None

    @property
    def problem(self) -> str | None:
        """Why the snapshot in service may not be the one that was last published."""
        return self._problem or (self.follower.problem if self.follower else None)

    def current(self, access: Access = EVERYTHING) -> Served:
        """The request that notices a move opens the new snapshot.

        Others go on with the old one, unless a purge has erased that.
        """
        erased = self._changing.locked() and not self._served.searcher.folder.exists()
        if (erased or self._is_due()) and self._changing.acquire(blocking=erased):
            try:
                if self._is_due():
                    self._follow()
            finally:
                self._changing.release()
        return self._served.seen_by(access)

    def if_light(self, access: Access, system: str) -> Served | None:
        """As `current`, if nothing is to be opened and the system `is_light`."""
        if self._is_due() or self._changing.locked():
            return None
        served = self._served  # Once, since a thread may replace it.
        return served.seen_by(access) if served.is_light(system) else None

    def _is_due(self) -> bool:
        if self._problem and time.monotonic() >= self._retry_at:
            return True
        return self._workspace.pointer.moved_since(self._tried)

    def _follow(self) -> None:
        try:
            self._tried = self._workspace.current()
            if self._tried.snapshot_id != self._served.id:
                served = Served(self._workspace, self._tried.snapshot_id, self._memos)
                served.warm()
                for access in self._served.latest_callers():
                    served.seen_by(access).warm()
                self._served = served
                say(f"Now serving snapshot {served.id}.")
            self._problem = None
        except Exception as error:
            problem = f"The current snapshot cannot be opened: {first_line(error)}"
            if problem != self._problem:
                say(f"{problem} Still serving {self._served.id}.")
            self._problem, self._retry_at = problem, time.monotonic() + _RETRY_SECONDS
