"""CSV and TSV, whichever separator they really have."""

import re
from collections.abc import Iterator
from itertools import count

from passagework.parsing.fields import has_text
from passagework.parsing.items import Item
from passagework.parsing.layout import Layout
from passagework.parsing.records import Record
from passagework.parsing.separated import Row, read_rows
from passagework.parsing.tables import Table


def read(item: Item) -> Iterator[Record]:
    usual = "," if item.suffix == ".csv" else "\t"
    separator, rows = read_rows(item.lines(), lambda cells: has_text(cells, item.options), usual)
    table = Table(item, rows)
    if not table.head:
        return
    if not table.header and separator == "\t" and _is_ids_and_texts(table.head):
        table.header = Row(0, ["id", "text"])
    if table.header:
        yield from table.records(count(1))
    elif item.named or item.options.text_field:
        table.refuse()
    else:
        layout = Layout()
        layout.add_table(table.lines())
        yield item.document(layout)


def _is_ids_and_texts(head: list[Row]) -> bool:
    """MS MARCO's layout, with no header: the first row is already an id and some prose."""
    fitting = [
        len(cells) == 2 and bool(re.fullmatch(r"\S*\d\S*", cells[0])) and " " in cells[1].strip()
        for _, cells, _ in head
    ]
    return fitting[0] and sum(fitting) * 2 > len(fitting)
