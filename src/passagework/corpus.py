"""What `passagework.open` returns."""

import os
import threading
from typing import Any

from passagework.errors import InputError
from passagework.explore import brief as briefs
from passagework.explore.excerpts import Excerpts
from passagework.explore.tools import TOOLS
from passagework.hits import Document, Hits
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
    device, fused = _device(workspace, snapshot), snapshot.manifest.setup.fused_graphs
    runtime = Runtime(workspace.root, device, fused)
    searcher = Searcher(snapshot.folder, snapshot.manifest.setup, runtime, memos)
    mark_as_read(snapshot.folder, searcher)
    return searcher


def _device(workspace: Workspace, snapshot: Snapshot) -> str:
    """`cuda` is a demand of builds only, since a host without a GPU must still answer."""
    try:
        device = workspace.recipe().device
    except (InputError, OSError):  # A copy has no recipe, and a broken one must not stop searches.
        device = snapshot.manifest.recipe.get("device", "auto")
    return "cpu" if device == "cpu" else "auto"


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
        path: str | None = None,
        type: str | None = None,
    ) -> Hits:
        """The best `k` passages by `system`, which is `best` unless given.

        `filters` maps a field to a value, a list of values, or tests such as `{"gte": 2020}`.
        `reasoning` is context for systems that rewrite the query. `path` is a folder, a glob or
        a docid, and `type` is files' suffixes, such as "pdf,md". The list has `notes`.
        """
        return search(
            self._current(),
            query,
            k,
            system,
            filters=filters,
            path=path,
            types=type,
            per_document=per_document,
            reasoning=reasoning,
            explain=explain,
        ).hits

    def brief(
        self,
        query: str,
        k: int = 5,
        system: str | None = None,
        *,
        max_tokens: int | None = None,
        filters: Filters | None = None,
        path: str | None = None,
        type: str | None = None,
    ) -> dict[str, Any]:
        """`hits` with only their best sentences, and `notes`, as the server gives them."""
        if not 1 <= k <= briefs.MAX_HITS:
            raise InputError(f"k must be between 1 and {briefs.MAX_HITS}, not {k}.")
        searcher, depth = self._current(), k * briefs.DEPTH
        found, parsed = search(
            searcher, query, depth, system, filters=filters, path=path, types=type, spelling=True
        )
        kept = briefs.merged(found, k)
        hits, notes = briefs.brief(Excerpts(searcher, parsed), kept, found.notes, max_tokens)
        return {"hits": hits, "notes": notes}

    def read(self, docid: str | None = None, **arguments: Any) -> dict[str, Any]:
        """Text around a hit or from a document, or an outline, as the server's tool gives it.

        It takes `passage_id`, `around`, `outline`, `section`, `pages`, `lines`, `max_tokens`
        and `start`.
        """
        return self._explore("read", docid=docid, **arguments)

    def grep(self, pattern: str, **arguments: Any) -> dict[str, Any]:
        """The lines that hold a text, and a count, as the server's tool gives them.

        It takes `regex`, `match_case`, `path`, `type`, `filters`, `k` and `skip`.
        """
        return self._explore("grep", pattern=pattern, **arguments)

    def browse(self, path: str | None = None, **arguments: Any) -> dict[str, Any]:
        """Folders, documents and fields' values, as the server's tool gives them.

        It takes `type`, `filters`, `field`, `k` and `skip`.
        """
        return self._explore("browse", path=path, **arguments)

    def _explore(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        return TOOLS[tool].run(self._current(), TOOLS[tool].arguments.of(arguments))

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
