"""The catalog: a snapshot's documents and passages in id order, mapped from disk."""

import json
from bisect import bisect_left, bisect_right
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from passagework.hits import Document, Hit
from passagework.indexes.texts import Texts

FOLDER = "catalog"
_SNIPPET_CHARS = 12_000


def write_arrow(path: Path, batches: pa.RecordBatchReader) -> None:
    with pa.ipc.new_file(str(path), batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def _mapped(path: Path) -> pa.Table:
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()


class _Rows:
    """Reads a row cell by cell, which is three times as fast as slicing the table."""

    def __init__(self, table: pa.Table, *left_out: str) -> None:
        table = table.drop_columns(left_out)
        self._blank = dict.fromkeys(table.column_names)
        self._starts = [0]
        self._batches: list[list[tuple[str, pa.Array]]] = []
        for batch in table.to_batches():
            self._starts.append(self._starts[-1] + batch.num_rows)
            named = zip(table.column_names, batch.columns, strict=True)
            self._batches.append([pair for pair in named if pair[1].null_count < batch.num_rows])

    def __getitem__(self, number: int) -> dict[str, Any]:
        batch = bisect_right(self._starts, number) - 1
        place = number - self._starts[batch]
        return self._blank | {name: cells[place].as_py() for name, cells in self._batches[batch]}


def _find(column: pa.ChunkedArray, value: str) -> int | None:
    number = bisect_left(column, value, key=lambda cell: cell.as_py())
    return number if number < len(column) and column[number].as_py() == value else None


def linked(url: str | None, fragment: str | None) -> str | None:
    return url + fragment if url and fragment and "#" not in url else url


class Catalog:
    def __init__(self, snapshot: Path) -> None:
        self.texts = Texts(snapshot)
        self.documents = _mapped(snapshot / FOLDER / "documents.arrow")
        self.passages = _mapped(snapshot / FOLDER / "passages.arrow")
        self._aliases = _mapped(snapshot / FOLDER / "aliases.arrow")
        self._passage_fields = _Rows(self.passages)
        self._document_fields = _Rows(self.documents, "position", "text_hash")

    def __len__(self) -> int:
        return int(self.passages.num_rows)

    @cached_property
    def document_of(self) -> np.ndarray:
        """The document number of each passage row."""
        return np.asarray(self.passages["document"].to_numpy())

    def docids(self, numbers: np.ndarray) -> list[str]:
        return list(self.all_docids.take(numbers).to_pylist())

    def kept_id(self, docid: str) -> str:
        """For a collapsed duplicate, the id of the document kept. Any other id stands."""
        alias = _find(self._aliases["docid"], docid)
        return docid if alias is None else str(self._aliases["kept"][alias].as_py())

    def aliases(self) -> dict[str, str]:
        """`kept_id` for every collapsed duplicate."""
        return {row["docid"]: row["kept"] for row in self._aliases.to_pylist()}

    def find(self, docid: str) -> int | None:
        """A document's number, if it is here under this id or as a collapsed duplicate."""
        return _find(self.documents["docid"], self.kept_id(docid))

    def text_hash(self, docid: str) -> str | None:
        number = self.find(docid)
        return None if number is None else str(self.documents["text_hash"][number].as_py())

    def hit(self, row: int, contents: str, **from_ranking: Any) -> Hit:
        passage = self.passage(row)
        text = contents[len(contents) - (passage["end"] - passage["start"]) :]
        return Hit(snippet=text[:_SNIPPET_CHARS], **passage, **from_ranking)

    def document(self, number: int) -> Document:
        position = self.documents["position"][number].as_py()
        return Document(text=self.texts.row(position, "text")["text"], **self._fields(number))

    def rows_of(self, number: int) -> range:
        """Of a document's passages."""
        bounds = np.array([number, number + 1], self.document_of.dtype)
        return range(*np.searchsorted(self.document_of, bounds))

    def row_at(self, number: int, offset: int) -> int:
        """Of the document's last passage that starts by this offset, or else its first."""
        rows = self.rows_of(number)
        later = int(np.searchsorted(self.starts[rows.start : rows.stop], offset, "right"))
        return rows[max(later, 1) - 1]

    @cached_property
    def starts(self) -> np.ndarray:
        return np.asarray(self.passages["start"].to_numpy())

    def passage(self, row: int) -> dict[str, Any]:
        """All that a hit shows, but for the text and what ranking adds."""
        passage = self._passage_fields[row]
        shared = self._fields(passage.pop("document"))
        passage["headings"] = passage.get("headings") or [*filter(None, [passage["heading"]])]
        link = linked(shared["url"], passage.pop("fragment", None))
        return {"table_header": None, "line": None, "link": link} | passage | shared

    @cached_property
    def all_docids(self) -> pa.Array:
        return self.documents["docid"].combine_chunks()

    def _fields(self, number: int) -> dict[str, Any]:
        fields = self._document_fields[number]
        return fields | {"metadata": json.loads(fields["metadata"])}
