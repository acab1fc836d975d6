"""Documents' whole texts, which only a snapshot's documents.parquet has."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


class Texts:
    """A position is a row of the file. The catalog has each document's."""

    def __init__(self, snapshot: Path) -> None:
        self._path = snapshot / "documents.parquet"
        # Documents that are read one after another are often in one row group.
        self._last: tuple[object, Any] = None, None

    def row(self, position: int, *columns: str) -> dict[str, Any]:
        """None stands for a column that an earlier release did not write."""
        group = int(np.searchsorted(self._starts, position, "right")) - 1
        asked, table = self._last
        if asked != (group, columns):
            with self._open() as file:
                table = file.read_row_group(group, columns, use_threads=False)
            self._last = (group, columns), table
        (row,) = table.slice(position - self._starts[group], 1).to_pylist()
        return {name: row.get(name) for name in columns}

    def texts(self, positions: np.ndarray) -> Iterator[list[tuple[int, str]]]:
        """Each of these positions with its text, a row group at a time."""
        positions = np.sort(positions)
        with self._open() as file:
            groups = np.split(positions, np.searchsorted(positions, self._starts[1:]))
            for group, some in enumerate(groups):
                if len(some):
                    texts = file.read_row_group(group, ["text"], use_threads=False)["text"]
                    chosen = texts.take(some - self._starts[group]).to_pylist()
                    yield list(zip(some.tolist(), chosen, strict=True))

    def columns(self, *names: str) -> pa.Table:
        with self._open() as file:
            return file.read(names)

    def has(self, column: str) -> bool:
        return column in self._footer.schema.names

    def _open(self) -> pq.ParquetFile:
        """Each caller has its own, since threads cannot share one."""
        return pq.ParquetFile(self._path, metadata=self._footer)

    @cached_property
    def _footer(self) -> pq.FileMetaData:
        return pq.read_metadata(self._path)

    @cached_property
    def _starts(self) -> np.ndarray:
        groups = range(self._footer.num_row_groups)
        return np.cumsum([0, *(self._footer.row_group(group).num_rows for group in groups)])
