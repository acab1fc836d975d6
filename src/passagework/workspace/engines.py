"""Starting DuckDB takes longer than most of a small build's queries, so one is used again."""

import atexit
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from passagework.machine import cores, memory
from passagework.workspace.files import temporary_name

OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False}
_THREAD_BYTES = 256 << 20
_EMPTIED = (
    "ATTACH ':memory:' AS aside; USE aside; DETACH memory;"
    "ATTACH ':memory:' AS memory; USE memory; DETACH aside"
)
# By scratch folder, with the folder that it would spill to. There is one at most.
_idle: dict[Path, tuple[duckdb.DuckDBPyConnection, Path]] = {}
atexit.register(_idle.clear)


@contextmanager
def engine(scratch: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """An empty database in memory. Use it through a cursor, which has settings of its own."""
    scratch.mkdir(parents=True, exist_ok=True)
    idle = _idle.pop(scratch, None)
    db, spill = idle or _started(scratch)
    try:
        yield db
    except BaseException:
        db.close()
        raise
    _idle.clear()
    if spill.exists():  # Only closing removes what it has spilled.
        db.close()
    else:
        _idle[scratch] = db.execute(_EMPTIED), spill


def _started(scratch: Path) -> tuple[duckdb.DuckDBPyConnection, Path]:
    spill = temporary_name(scratch / "spill")
    return duckdb.connect(config=limited() | {"temp_directory": str(spill)}), spill


def limited() -> dict[str, Any]:
    """An eighth of the memory, since several tasks may share a machine. It spills the rest."""
    size = max(2 * _THREAD_BYTES, memory() // 8)
    limits = {"memory_limit": f"{size}B", "threads": min(cores(), size // _THREAD_BYTES)}
    return OFFLINE | limits | {"enable_external_file_cache": False}
