"""Documents' whole texts, which only a snapshot's table of documents has."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from passagework.workspace.parts import Table


class Texts:
    """A position is a stored row of the table. The catalog has each document's."""

    def __init__(self, snapshot: Path) -> None:
        self.table = Table(snapshot, "documents")
        # Documents that are read one after another are often in one row group.
        self._last: tuple[object, Any] = None, None

    def row(self, position: int, *columns: str) -> dict[str, Any]:
        """None stands for a column that an earlier release did not write."""
        group = int(np.searchsorted(self._starts, position, "right")) - 1
        asked, table = self._last
        if asked != (group, columns):
            table = self._read(group, columns)
            self._last = (group, columns), table
        (row,) = table.slice(position - self._starts[group], 1).to_pylist()
        return {name: row.get(name) for name in columns}

    def texts(self, positions: np.ndarray) -> Iterator[list[tuple[int, str]]]:
        """Each of these positions with its text, a row group at a time."""
        positions = np.sort(positions)
        for group, some in enumerate(
            np.split(positions, np.searchsorted(positions, self._starts[1:]))
        ):
            if len(some):
                chosen = self._read(group, ["text"])["text"].take(some - self._starts[group])
                yield list(zip(some.tolist(), chosen.to_pylist(), strict=True))

    def _read(self, group: int, columns: Sequence[str]) -> pa.Table:
        """Each caller opens the file, since threads cannot share one."""
        part, own = self._groups[group]
        with pq.ParquetFile(self.table.parts[part], metadata=self.table.footers[part]) as file:
            return file.read_row_group(own, columns, use_threads=False)

    @cached_property
    def _groups(self) -> list[tuple[int, int]]:
        footers = enumerate(self.table.footers)
        return [(part, own) for part, footer in footers for own in range(footer.num_row_groups)]

    @cached_property
    def _starts(self) -> np.ndarray:
        footers = self.table.footers
        return np.cumsum([0, *(footers[p].row_group(own).num_rows for p, own in self._groups)])
