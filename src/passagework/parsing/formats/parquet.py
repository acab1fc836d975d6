"""Parquet, a batch of rows at a time."""

from collections.abc import Iterator

import pyarrow.parquet as pq

from passagework.parsing.failures import undecodable
from passagework.parsing.fields import recognise
from passagework.parsing.items import Item
from passagework.parsing.records import Record


def read(item: Item) -> Iterator[Record]:
    with pq.ParquetFile(item.disk, buffer_size=1 << 20, pre_buffer=False) as file:
        columns = recognise(file.schema_arrow.names, item.options)
        batches = file.iter_batches(batch_size=256, use_threads=False)
        for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
            try:
                yield columns.record(item, row, number, number)
            except UnicodeError:
                yield item.reject(f"bad row: {undecodable(item.options.encoding)}", number)
