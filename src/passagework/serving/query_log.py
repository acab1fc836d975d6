"""The query log: searches, written in batches as facts of the table `query_log`."""

import threading
import uuid
from collections import deque
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa
from cachetools import TTLCache

from passagework.errors import first_line
from passagework.progress import say
from passagework.workspace import tables
from passagework.workspace.root import Workspace

_BATCH_SECONDS = 300
_BATCH_ROWS = 10_000
_QUERY_CHARS = 2000
# A search waits this long to be written, in case one of its hits is opened.
_OPENING_SECONDS = 60
_SCHEMA = pa.schema(
    {
        "searched_at": pa.timestamp("us"),
        "snapshot_id": pa.string(),
        "system": pa.string(),
        "query": pa.string(),
        "hits": pa.int64(),
        "milliseconds": pa.float64(),
        "cached": pa.bool_(),
        "filtered": pa.bool_(),
        "relaxed": pa.bool_(),
        "opened": pa.list_(pa.string()),
    }
)


class QueryLog:
    """A search only appends to a queue. If the disk fails or falls behind, rows are dropped."""

    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.facts / "query_log"
        self._purges = workspace.purges
        self._waiting: deque[tables.Row] = deque(maxlen=10 * _BATCH_ROWS)
        self._found: Any = TTLCache(_BATCH_ROWS, _OPENING_SECONDS)
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._closing = False
        self._writer = threading.Thread(target=self._run, daemon=True)
        self._writer.start()

    def add(self, query: str, caller: str, docids: Iterable[str], **row: object) -> None:
        query = query[:_QUERY_CHARS].encode(errors="replace").decode()
        opened: list[str] = []
        with self._lock:
            self._found.update(((caller, docid), opened) for docid in docids)
        self._waiting.append(
            {"searched_at": datetime.now(UTC), "query": query, "opened": opened, **row}
        )
        if len(self._waiting) >= _BATCH_ROWS:
            self._wake.set()

    def note_reading(self, caller: str, docid: str) -> None:
        """It counts for the caller's last search that found the document, if that was just now."""
        with self._lock:
            if (opened := self._found.pop((caller, docid), None)) is not None:
                opened.append(docid)

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._writer.join()
        self._write()

    def _run(self) -> None:
        while not self._closing:
            self._wake.wait(_BATCH_SECONDS)
            self._wake.clear()
            self._write()

    def _write(self) -> None:
        count, recent = len(self._waiting), datetime.now(UTC) - timedelta(seconds=_OPENING_SECONDS)
        is_urgent, rows = self._closing or count >= _BATCH_ROWS, list[tables.Row]()
        while len(rows) < count and (is_urgent or self._waiting[0]["searched_at"] < recent):
            rows.append(self._waiting.popleft())
        if rows and (purged_at := self._purges.last_ordered()):
            # A purge cannot reach into this process to see what they quote.
            rows = [row for row in rows if row["searched_at"] > purged_at]
        if rows:
            name = f"served-{datetime.now(UTC):%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:8]}.parquet"
            try:
                tables.write_rows(self._folder / name, _SCHEMA, rows)
            except OSError as error:
                say(f"{len(rows):,} searches were not logged: {first_line(error)}")
