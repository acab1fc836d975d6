"""Query-time model outputs, remembered."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
from cachetools import LRUCache

from passagework.workspace.cache import CacheWriter, Store, keyed
from passagework.workspace.tables import read_rows

type Answer = tuple[Any, float]  # A model's output, and the seconds that it took.
type Compute = Callable[[list[str]], list[Answer]]


def memo(kind: str, value: pa.DataType, *, traceable: bool = False) -> Store:
    return keyed(kind, value=value, seconds=pa.float32())._replace(traceable=traceable)


RERANKED = memo("rerank", pa.float32(), traceable=True)
REWRITTEN = memo("rewrite", pa.string())


class Memos:
    """Holds recent answers in memory: a search outside a build never writes to the caches."""

    def __init__(self) -> None:
        self._known: Any = LRUCache(4096)
        self._lock = threading.Lock()

    def get(self, store: Store, settings: Any, keys: list[str], compute: Compute) -> list[Answer]:
        """The answer for each of these distinct keys. `compute` gets those that are not known."""
        with self._lock:
            found = self._recall(store, settings, keys)
        if missing := [key for key in keys if key not in found]:
            new = dict(zip(missing, compute(missing), strict=True))
            with self._lock:
                self._keep(store, settings, new)
            found |= new
        return [found[key] for key in keys]

    def _recall(self, store: Store, settings: Any, keys: list[str]) -> dict[str, Answer]:
        known, kind = self._known, store.kind
        return {key: known[kind, settings, key] for key in keys if (kind, settings, key) in known}

    def _keep(self, store: Store, settings: Any, answers: dict[str, Answer]) -> None:
        self._known.update({(store.kind, settings, key): answer for key, answer in answers.items()})


class StoredMemos(Memos):
    """The workspace's caches, read whole. They are as large as the query sets, not the corpus."""

    def __init__(self, root: Path) -> None:
        super().__init__()
        self.used: dict[str, set[str]] = defaultdict(set)
        self.computed: Counter[str] = Counter()
        self.seconds: dict[str, float] = defaultdict(float)
        self._root = root
        self._open: dict[tuple[str, Any], tuple[str, dict[str, Answer], CacheWriter]] = {}

    def commit(self) -> None:
        for _, _, writer in self._open.values():
            writer.commit()

    def _recall(self, store: Store, settings: Any, keys: list[str]) -> dict[str, Answer]:
        if (store.kind, settings) not in self._open:
            cache = store.open(self._root, settings)
            rows = (row for part in reversed(cache.parts()) for row in read_rows(part))
            known = {row["key"]: (row["value"], row["seconds"]) for row in rows}
            self._open[store.kind, settings] = cache.folder.name, known, cache.open_writer()
        name, known, _ = self._open[store.kind, settings]
        self.used[name].update(keys)
        return {key: known[key] for key in keys if key in known}

    def _keep(self, store: Store, settings: Any, answers: dict[str, Answer]) -> None:
        _, known, writer = self._open[store.kind, settings]
        known.update(answers)
        for key, (value, seconds) in answers.items():
            writer.add({"key": key, "value": value, "seconds": seconds})
            self.seconds[store.kind] += seconds
        self.computed[store.kind] += len(answers)
