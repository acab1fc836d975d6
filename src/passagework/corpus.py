"""What `passagework.open` returns."""

import os
import threading

from passagework.hits import Document, Hit
from passagework.models.memo import Memos
from passagework.models.runtime import Runtime
from passagework.ranking.filters import Filters
from passagework.ranking.search import search
from passagework.ranking.searcher import Searcher, searched
from passagework.workspace.root import Workspace
from passagework.workspace.snapshot import Snapshot, mark_as_read


def open_snapshot(workspace: Workspace, snapshot: Snapshot, memos: Memos) -> Searcher:
    """Retention leaves the snapshot alone for as long as the result exists."""
    snapshot.require(searched(), checksums=False)
    runtime = Runtime(workspace.root, fused=snapshot.manifest.setup.fused_graphs)
    searcher = Searcher(snapshot.folder, snapshot.manifest.setup, runtime, memos)
    mark_as_read(snapshot.folder, searcher)
    return searcher


def open_for_use(workspace: Workspace, snapshot: Snapshot, memos: Memos) -> Searcher:
    """As `open_snapshot`, but without the documents that are purged as of now."""
    return open_snapshot(workspace, snapshot, memos).restricted(workspace.purges.docids())


class Corpus:
    """Each call sees one snapshot: the one that is current when it starts."""

    def __init__(self, directory: str | os.PathLike[str]) -> None:
        self._workspace = Workspace(directory)
        self._lock = threading.Lock()
        self._memos = Memos()
        self._open()

    def search(
        self,
        query: str,
        k: int = 10,
        system: str | None = None,
        *,
        filters: Filters | None = None,
        per_document: int | None = None,
        reasoning: str | None = None,
        explain: bool = False,
    ) -> list[Hit]:
        """The best `k` passages by `system`, which is `best` unless given.

        `filters` maps a field to a value, a list of values, or tests such as `{"gte": 2020}`.
        `reasoning` is context for systems that rewrite the query.
        """
        return search(
            self._current(),
            query,
            k,
            system,
            filters=filters,
            per_document=per_document,
            reasoning=reasoning,
            explain=explain,
        )

    def get_document(self, docid: str) -> Document | None:
        """A whole document, or None. A collapsed duplicate's id gives the document kept for it."""
        searcher = self._current()
        number = searcher.find(docid)
        return None if number is None else searcher.catalog.document(number)

    def _current(self) -> Searcher:
        with self._lock:
            workspace = self._workspace
            if workspace.pointer.moved_since(self._move) or workspace.purges.has_more_than(
                self._purges
            ):
                self._open()
            return self._searcher

    def _open(self) -> None:
        move, purges = self._workspace.current(), self._workspace.purges.count()
        snapshot = self._workspace.snapshot(move.snapshot_id)
        self._searcher = open_for_use(self._workspace, snapshot, self._memos)
        self._move, self._purges = move, purges
