"""What each connection has asked and been shown. The least recent is forgotten first."""

import threading
from collections.abc import Hashable, Iterable
from typing import Any

from cachetools import LRUCache

from passagework.hits import Hit

_SESSIONS = 1024
_REMEMBERED = 1000


class Session:
    """Keeps hashes, so that its size does not depend on what an agent sends."""

    def __init__(self) -> None:
        self._asked: dict[int, None] = {}
        self._shown: dict[int, None] = {}
        self._lock = threading.Lock()

    def repeats(self, search: Hashable) -> bool:
        """Note a search, and say whether it was made before."""
        with self._lock:
            before = hash(search) in self._asked
            _remember(self._asked, [hash(search)])
        return before

    def has_seen(self, passage: Hit) -> bool:
        return _identity(passage) in self._shown

    def show(self, passages: list[Hit]) -> None:
        with self._lock:
            _remember(self._shown, map(_identity, passages))

    @property
    def seen(self) -> int:
        return len(self._shown)


def _identity(passage: Hit) -> int:
    """A passage whose text a later snapshot changed is new again."""
    return hash((passage.passage_id, passage.snippet))


def _remember(memory: dict[int, None], keys: Iterable[int]) -> None:
    memory.update(dict.fromkeys(keys))
    while len(memory) > _REMEMBERED:
        del memory[next(iter(memory))]


class Sessions:
    def __init__(self) -> None:
        self._sessions: Any = LRUCache(_SESSIONS)
        self._lock = threading.Lock()

    def named(self, name: Hashable) -> Session:
        with self._lock:
            if (session := self._sessions.get(hash(name))) is None:
                session = self._sessions[hash(name)] = Session()
        return session
