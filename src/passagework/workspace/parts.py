"""A snapshot's documents or passages, in Parquet files that it can share with other snapshots.

The first is `NAME.parquet`, and a small table has no other. A large one goes on in
`NAME.parts/1.parquet`, and so on. A stored row's number runs through all of them, and
`NAME.parts/gone.parquet` lists the rows that this snapshot does not have.
"""

from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from passagework import schemas
from passagework.workspace import tables
from passagework.workspace.files import share

SCHEMAS = {"documents": schemas.DOCUMENTS, "passages": schemas.PASSAGES}
ROW = "stored_row"


def view_or_empty(db: tables.Database, name: str, table: "Table | None", kind: str) -> None:
    if table is None:
        tables.view_as(db, name, None, SCHEMAS[kind])
    else:
        table.view(db, name)


class Table:
    def __init__(self, snapshot: Path, name: str) -> None:
        self.name, self._snapshot = name, snapshot
        self.more = snapshot / f"{name}.parts"
        self.gone = self.more / "gone.parquet"

    def __len__(self) -> int:
        return int(self.starts[-1]) - (tables.count_rows(self.gone) if self.gone.exists() else 0)

    @cached_property
    def parts(self) -> list[Path]:
        return [self.part(n) for n in range(1 + len(list(self.more.glob("[0-9]*.parquet"))))]

    @property
    def files(self) -> list[Path]:
        return self.parts + [self.gone] * self.gone.exists()

    @cached_property
    def footers(self) -> list[pq.FileMetaData]:
        return [pq.read_metadata(part) for part in self.parts]

    @cached_property
    def starts(self) -> np.ndarray:
        """The first row of each part, and then the end."""
        return np.cumsum([0, *(footer.num_rows for footer in self.footers)])

    def has(self, column: str) -> bool:
        """An earlier release wrote fewer columns, and only one part."""
        return column in self._columns

    @cached_property
    def _columns(self) -> list[str]:
        return list(self.footers[0].schema.to_arrow_schema().names)

    def columns(self, *names: str, with_gone: bool = False) -> pa.Table:
        read = []
        for part, footer in zip(self.parts, self.footers, strict=True):
            with pq.ParquetFile(part, metadata=footer) as file:
                read.append(file.read(names).select(names))
        if with_gone or not self.gone.exists():
            return pa.concat_tables(read)
        stays = np.ones(self.starts[-1], bool)
        with pq.ParquetFile(self.gone) as file:
            stays[file.read()[ROW].to_numpy()] = False
        return pa.concat_tables(read).filter(stays)

    def view(self, db: tables.Database, name: str = "", only: str = "") -> None:
        """With every column of the schema, and `stored_row`.

        `only` is a query for some `docid`s. The view then reads no part that has none of them.
        """
        name, numbers, among = name or self.name, list(range(len(self.parts))), ""
        if only:
            db.execute(
                f"CREATE OR REPLACE TABLE {name}_only AS SELECT DISTINCT docid FROM ({only})"
            )
            among = f" SEMI JOIN {name}_only USING (docid)"
            wanted = db.sql(f"SELECT {ROW} FROM ({self._query(db, numbers)}){among}").fetchnumpy()
            numbers = np.unique(np.searchsorted(self.starts, wanted[ROW], "right") - 1).tolist()
        rows = f"FROM ({self._query(db, numbers or [0])}){among}{' LIMIT 0' * (not numbers)}"
        db.execute(f"CREATE OR REPLACE VIEW {name} AS {rows}")

    def narrow(self, db: tables.Database, only: str, name: str = "") -> None:
        """Have its view read less, if it has parts to leave out. Other rows may still show."""
        if len(self.parts) > 1:
            self.view(db, name, only)

    def _query(self, db: tables.Database, numbers: list[int]) -> str:
        starts = self.starts[numbers].tolist()
        columns = [f"{starts}[file_index::BIGINT + 1] + file_row_number AS {ROW}"]
        if missing := [field for field in SCHEMAS[self.name] if not self.has(field.name)]:
            columns += tables.nulls(db, pa.schema(f for f in missing if f.name != "characters"))
            columns += ["length(text) AS characters"] * (self.name == "documents")
        stored = tables.scan(self.parts[number] for number in numbers)
        query = f"SELECT * EXCLUDE (part), {', '.join(columns)} FROM {stored}"
        if self.gone.exists():
            return f"FROM ({query}) ANTI JOIN {tables.scan([self.gone])} USING ({ROW})"
        return query

    def part(self, number: int) -> Path:
        return (
            self.more / f"{number}.parquet" if number else self._snapshot / f"{self.name}.parquet"
        )

    def share(self, snapshot: Path) -> None:
        for path in self.files:
            share(path, snapshot / path.relative_to(self._snapshot))
