"""The query log: searches, written in batches as facts of the table `query_log`."""

import threading
import uuid
from collections import deque
from datetime import UTC, datetime

import pyarrow as pa

from passagework.errors import first_line
from passagework.progress import say
from passagework.workspace import tables
from passagework.workspace.root import Workspace

_BATCH_SECONDS = 300
_BATCH_ROWS = 10_000
_QUERY_CHARS = 2000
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
    }
)


class QueryLog:
    """A search only appends to a queue. If the disk fails or falls behind, rows are dropped."""

    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.facts / "query_log"
        self._purges = workspace.purges
        self._waiting: deque[tables.Row] = deque(maxlen=10 * _BATCH_ROWS)
        self._wake = threading.Event()
        self._closing = False
        self._writer = threading.Thread(target=self._run, daemon=True)
        self._writer.start()

    def add(self, query: str, **row: object) -> None:
        query = query[:_QUERY_CHARS].encode(errors="replace").decode()
        self._waiting.append({"searched_at": datetime.now(UTC), "query": query, **row})
        if len(self._waiting) >= _BATCH_ROWS:
            self._wake.set()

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
        rows = [self._waiting.popleft() for _ in range(len(self._waiting))]
        if rows and (purged_at := self._purges.last_ordered()):
            # A purge cannot reach into this process to see what they quote.
            rows = [row for row in rows if row["searched_at"] > purged_at]
        if rows:
            name = f"served-{datetime.now(UTC):%Y%m%dT%H%M%S}-{uuid.uuid4().hex[:8]}.parquet"
            try:
                tables.write_rows(self._folder / name, _SCHEMA, rows)
            except OSError as error:
                say(f"{len(rows):,} searches were not logged: {first_line(error)}")
