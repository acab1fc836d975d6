"""A snapshot's indexes and models, each opened when a system first needs it."""

import copy
import threading
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from cachetools import LRUCache

from passagework import registry
from passagework.errors import InputError, PassageworkError
from passagework.indexes.allowed import Allowed
from passagework.indexes.catalog import Catalog
from passagework.indexes.lucene_index import TEXT, LuceneIndex
from passagework.indexes.vocabulary import Vocabulary
from passagework.models.memo import Memos
from passagework.models.runtime import Runtime
from passagework.models.small import Weights, load_weights
from passagework.ranking.coverage import Covered
from passagework.ranking.filters import DocumentFilter, Filters
from passagework.ranking.links import Links
from passagework.ranking.paths import MAX_PATH_CHARS, Paths
from passagework.ranking.reformulation import Reformulation
from passagework.systems import System
from passagework.workspace.manifest import Model, Setup

# What is derived from a view takes about a byte for each passage. So many bytes of it are kept.
_DERIVED_BYTES = 64 << 20
# Open snapshots share their models, so that following a publication loads none again.
_models: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()


def searched() -> tuple[str, ...]:
    """How the names start of the files in a snapshot that ranking reads."""
    return ("catalog", *(name for one in registry.signals().values() for name in one.folders))


class Searcher:
    def __init__(self, folder: Path, setup: Setup, runtime: Runtime, memos: Memos) -> None:
        self.folder = folder
        self.setup = setup
        self.memos = memos
        self.catalog = Catalog(folder)
        self.filter = DocumentFilter(self.catalog.documents)
        self.paths = Paths(self.catalog)
        self.links = Links(self.catalog)
        self.covered = Covered(folder)
        self.visible: np.ndarray | None = None
        """A mask of the documents that the caller may see, if that is not all of them."""
        self.allowed: Allowed | None = None
        """Their passages."""
        self._findable: Callable[[str], bool] = lambda _: True
        self._runtime = runtime
        self._opened: dict[Hashable, Any] = {}
        self._opening = threading.RLock()
        self._derived: Any = LRUCache(max(8, min(256, _DERIVED_BYTES // max(1, len(self.catalog)))))
        self._deriving = threading.Lock()

    def restricted(
        self, purged: frozenset[str], filters: Filters | None = None, newer: pa.Table | None = None
    ) -> "Searcher":
        """A view in which purged documents, and those that fail `filters`, do not exist.

        `newer` has the fields that have changed since: see workspace/newer_fields.py.
        """
        if not (purged or filters):
            return self
        catalog, visible = self.catalog, self.filter.matching(filters or {})
        if filters and newer:
            numbers = pc.index_in(newer["docid"], catalog.all_docids).fill_null(-1).to_numpy()
            passing, published = (
                DocumentFilter(newer).matching(filters),
                newer["published"].to_numpy(),
            )
            visible[numbers[published & passing & (numbers >= 0)]] = True
            visible[numbers[~passing & (numbers >= 0)]] = False
        own_ids = (docid for docid in purged if catalog.kept_id(docid) == docid)
        visible[[number for number in map(catalog.find, own_ids) if number is not None]] = False
        view = self._view(visible)
        # A collapsed duplicate's own metadata is not kept, so no filter can vouch for its id.
        # The function also keeps `self` alive, and with it the mark that the snapshot is in use.
        view._findable = lambda docid: (
            docid not in purged and not (filters and self.catalog.kept_id(docid) != docid)
        )
        return view

    def within(self, path: str | None, types: str | None) -> "Searcher":
        """A view of one document, a folder or a glob, and of some types of file."""
        if not (path or types):
            return self
        if len(path or "") + len(types or "") > MAX_PATH_CHARS:
            raise InputError(f"A path and a type may have {MAX_PATH_CHARS:,} characters in all.")

        def view() -> "Searcher":
            if path and (number := self.find(path)) is not None:
                inside = np.arange(len(self.shown)) == number
                return self._view(inside & self.paths.matching(None, types, self.shown))
            return self._view(self.paths.matching(path, types, self.shown))

        return self.for_view((path, types), view)

    def passing(self, filters: Filters | None) -> Allowed | None:
        """The visible passages whose documents pass. None if nothing is hidden or filtered."""

        def make() -> Allowed:
            return Allowed(
                (self.filter.matching(filters or {}) & self.shown)[self.catalog.document_of]
            )

        return self.for_view((Allowed, repr(filters)), make) if filters else self.allowed

    def _view(self, visible: np.ndarray) -> "Searcher":
        view = copy.copy(self)
        view._derived, view._deriving = LRUCache(self._derived.maxsize), threading.Lock()
        if not visible.all():
            view.visible, view.allowed = visible, Allowed(visible[self.catalog.document_of])
        return view

    @property
    def shown(self) -> np.ndarray:
        """As `visible`, but always a mask."""
        return (
            np.ones(self.catalog.documents.num_rows, bool) if self.visible is None else self.visible
        )

    @property
    def vocabulary(self) -> Vocabulary:
        return self.for_view(Vocabulary, lambda: Vocabulary(self.lucene, self.allowed))

    def for_view[T](self, key: Hashable, make: Callable[[], T]) -> T:
        """As `once`, for what depends on which documents are visible. Only the latest are kept."""
        with self._deriving:
            made = self._derived.get(key)
        if made is None:
            made = make()
            with self._deriving:
                self._derived[key] = made
        return made

    def find(self, docid: str) -> int | None:
        """A document's number, if the caller may see it."""
        number = self.catalog.find(docid) if self._findable(docid) else None
        return number if number is not None and self.shows(number) else None

    def shows(self, number: int) -> bool:
        return self.visible is None or bool(self.visible[number])

    def require_kept(self) -> None:
        """For long jobs, before they store what they have read."""
        if not self.folder.exists():
            raise PassageworkError(f"A purge has erased snapshot {self.folder.name}. Start again.")

    def system(self, name: str) -> System:
        if name not in self.setup.systems:
            known = ", ".join(self.setup.systems)
            raise InputError(f"This snapshot has no system {name!r}. It has: {known}.")
        return self.setup.systems[name]

    @property
    def lucene(self) -> LuceneIndex:
        return self.once(TEXT, lambda: LuceneIndex(self.folder, TEXT, self.setup.language))

    @property
    def reformulation(self) -> Reformulation:
        return self.once("reformulation", lambda: Reformulation(self.lucene))

    def weights(self, model: Model) -> Weights:
        """Of a reformulator or a navigator."""
        return self.once(model, lambda: load_weights(model, self._runtime))

    def model[S: Hashable, M](self, load: Callable[[S, Runtime], M], spec: S) -> M:
        key = load, spec, self._runtime
        return self.once(
            key, lambda: _models.get(key) or _models.setdefault(key, load(spec, self._runtime))
        )

    def once[T](self, key: Hashable, load: Callable[[], T]) -> T:
        if key not in self._opened:
            with self._opening:
                if key not in self._opened:
                    self._opened[key] = load()
        return self._opened[key]
