"""Parquet in and out, in bounded memory."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from passagework import startup
from passagework.workspace.engines import engine
from passagework.workspace.files import replacing

type Row = dict[str, Any]
type Database = duckdb.DuckDBPyConnection

_GROUP_ROWS = 10_000
_GROUP_CHARS = 4 << 20
_BATCH_ROWS = 256

if startup.is_ours():
    with startup.hidden("pandas"):  # Or Arrow imports it, only to see if a list is one of its own.
        pa.array([0])


def sql_file(name: str) -> str:
    return (files("passagework") / "sql" / f"{name}.sql").read_text("utf-8")


def quote(value: object) -> str:
    """A string literal, for the places where DuckDB takes no parameter."""
    return "'" + str(value).replace("'", "''") + "'"


def scan(paths: Iterable[Path]) -> str:
    """SQL that reads exactly these files, whatever characters their folders' names hold."""
    literal = str.maketrans({"[": "[[]", "*": "[*]", "?": "[?]"})
    names = ", ".join(quote(str(path).translate(literal)) for path in paths)
    options = "filename = 'part', hive_partitioning = false, union_by_name = true"
    return f"read_parquet([{names}], {options})"


@contextmanager
def database(scratch: Path, **tables: Path) -> Iterator[Database]:
    """An in-memory DuckDB that spills to `scratch`, with a view over each named file."""
    with engine(scratch) as shared, shared.cursor() as db:
        db.execute("SET enable_progress_bar = false")
        for name, path in tables.items():
            view(db, name, path)
        yield db


def view(db: Database, name: str, path: Path) -> None:
    db.execute(f"CREATE OR REPLACE VIEW {name} AS SELECT * EXCLUDE (part) FROM {scan([path])}")


def view_as(db: Database, name: str, path: Path | None, schema: pa.Schema) -> None:
    """A view with all of the schema's columns. It is empty if there is no file."""
    source = padded(db, [path] if path else [], schema)
    db.execute(f"CREATE OR REPLACE VIEW {name} AS SELECT * EXCLUDE (part) FROM {source}")


def padded(db: Database, paths: list[Path], schema: pa.Schema) -> str:
    """As `scan`, with NULL for the columns that files of an earlier release lack."""
    source = scan(paths) if paths else "(SELECT '' AS part LIMIT 0)"
    have = db.sql(f"FROM {source}").columns
    added = nulls(db, pa.schema(field for field in schema if field.name not in have))
    return f"(SELECT *, {', '.join(added)} FROM {source})" if added else source


def nulls(db: Database, schema: pa.Schema) -> list[str]:
    """SQL for an empty column of each name and type."""
    types = db.from_arrow(schema.empty_table()).types if schema else []
    return [f'NULL::{kind} AS "{name}"' for name, kind in zip(schema.names, types, strict=True)]


def texts(db: Database, table: str, column: str, values: Iterable[str]) -> None:
    """Make a table of one column."""
    db.from_arrow(pa.table({column: pa.array(list(values), pa.string())})).create(table)


def batches(db: Database, query: str, parameters: Any = None) -> pa.RecordBatchReader:
    """Stream a result. It has a connection of its own, so `db` stays usable meanwhile."""
    return db.cursor().sql(query, params=parameters).to_arrow_reader(_BATCH_ROWS)


def rows(db: Database, query: str, parameters: Any = None) -> Iterator[Row]:
    for batch in batches(db, query, parameters):
        yield from batch.to_pylist()


def scalar(db: Database, query: str, parameters: Any = None) -> Any:
    return db.execute(query, parameters).fetchall()[0][0]


def read_rows(path: Path) -> Iterator[Row]:
    with pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            yield from file.read_row_group(group).to_pylist()


def count_rows(path: Path) -> int:
    return int(pq.read_metadata(path).num_rows)


def _parquet_writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    return pq.ParquetWriter(
        path, schema, compression="zstd", use_dictionary=False, write_statistics=False
    )


class TableWriter:
    """Writes row groups that are bounded in rows and in text."""

    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self._schema = schema
        self._writer = _parquet_writer(path, schema)
        self._rows: list[Mapping[str, Any]] = []
        self._chars = 0
        self.count = 0

    def add(self, row: Mapping[str, Any]) -> None:
        self._rows.append(row)
        self._chars += sum(len(value) for value in row.values() if isinstance(value, Sized))
        self.count += 1
        if len(self._rows) >= _GROUP_ROWS or self._chars >= _GROUP_CHARS:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._writer.close()

    def _flush(self) -> None:
        if self._rows:
            self._writer.write_table(pa.Table.from_pylist(self._rows, self._schema))
        self._rows, self._chars = [], 0


def write_rows(path: Path, schema: pa.Schema, table: Iterable[Mapping[str, Any]]) -> int:
    with replacing(path) as temporary:
        writer = TableWriter(temporary, schema)
        for row in table:
            writer.add(row)
        writer.close()
    return writer.count


def write_batches(path: Path, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> int:
    """As `write_rows`, for rows that need not pass through Python."""
    count, size, group = 0, 0, list[pa.RecordBatch]()
    with replacing(path) as temporary, _parquet_writer(temporary, schema) as writer:
        for batch in batches:
            count += batch.num_rows
            step = max(1, batch.num_rows * _GROUP_CHARS // max(1, batch.nbytes))
            batch = batch.select(schema.names).cast(schema)
            for start in range(0, batch.num_rows, step):
                group.append(batch.slice(start, step))
                if (size := size + group[-1].nbytes) >= _GROUP_CHARS // 2:
                    writer.write_table(pa.Table.from_batches(group))
                    size, group = 0, []
        if group:
            writer.write_table(pa.Table.from_batches(group))
    return count


def write_query(db: Database, path: Path, query: str, parameters: Any = None) -> int:
    """Write a result that has no long text in it."""
    with replacing(path) as temporary:
        copy = f"COPY ({query}) TO {quote(temporary)} (FORMAT parquet, COMPRESSION zstd)"
        return int(scalar(db, copy, parameters))


def fingerprint(db: Database, query: str) -> str:
    """A digest of a result that does not depend on the order of its rows."""
    return str(scalar(db, f"SELECT sum(md5_number_lower(to_json(t))::HUGEINT) FROM ({query}) t"))
