"""A sheet of rows as a corpus, one document to a row, or as the text of one document."""

from collections.abc import Iterator
from itertools import chain

from passagework.parsing import limits
from passagework.parsing.decoding import has_bad_bytes
from passagework.parsing.failures import FileError, too_large, undecodable
from passagework.parsing.fields import ID, has_text, matching, recognise
from passagework.parsing.items import Item
from passagework.parsing.records import Record
from passagework.parsing.separated import Row, filled, find_header


class Table:
    def __init__(self, item: Item, rows: Iterator[Row]) -> None:
        self._item = item
        self.head, self.header, self.rows = find_header(
            rows, lambda cells: has_text(cells, item.options)
        )
        # In a wide table, a cell that says "text" below other full rows is a value.
        if self.header and not (item.options.text_field or matching(self.header.cells, ID)):
            above = self.head[: self.head.index(self.header)]
            width = len(filled(self.header.cells))
            if any(
                len(filled(row.cells)) >= max(width, 3) or width == 1 < len(filled(row.cells))
                for row in above
            ):
                self.rows = chain(above, [self.header], self.rows)
                self.header = None

    def refuse(self) -> None:
        """Raises the error that lists the columns, for a table that has no header we know."""
        widest = max((filled(row.cells) for row in self.head), key=len, default=[])
        if any(map(has_bad_bytes, widest)):
            raise UnicodeError
        recognise(
            [cell for cell in widest if not has_text([cell], self._item.options)],
            self._item.options,
        )

    def records(self, ordinals: Iterator[int]) -> Iterator[Record]:
        assert self.header is not None
        item, header = self._item, [cell.strip() for cell in self.header.cells]
        columns = recognise(header, item.options)
        names = [
            name if name and name not in header[:index] else f"column {index + 1}"
            for index, name in enumerate(header)
        ]
        for line, cells, problem in self.rows:
            if cells == self.header.cells:  # Joined exports repeat their header.
                continue
            ordinal = next(ordinals)
            if filled(cells[len(names) :]):
                problem = problem or f"{len(cells)} cells, but the header has {len(names)}"
            if any(map(has_bad_bytes, cells)):
                problem = undecodable(item.options.encoding)
            if problem:
                yield item.reject(f"bad row: {problem}", line)
                continue
            row = {name: cell.strip() for name, cell in zip(names, cells, strict=False)}
            yield columns.record(item, {k: v for k, v in row.items() if v}, line, ordinal)

    def lines(self) -> Iterator[list[str]]:
        for row in self.rows:
            if any(map(has_bad_bytes, row.cells)):
                raise UnicodeError
            if row.problem and not row.cells:
                raise FileError(too_large(f"the row at line {row.line}", limits.RECORD_SIZE))
            yield row.cells
