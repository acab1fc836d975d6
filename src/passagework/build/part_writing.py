"""Writing a draft's documents or passages: the parent's parts that still serve, then new rows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa

from passagework.build.context import Build
from passagework.workspace import tables
from passagework.workspace.files import remove_tree, share
from passagework.workspace.parts import ROW, SCHEMAS, Table

# A part is written again once less than this share of it is left.
_KEPT_SHARE = 0.8
# Small parts are merged once there are more than this many.
_SMALL_PARTS = 8
_PART_BYTES, _SMALL_BYTES = 256 << 20, 32 << 20


def worth_keeping(build: Build, left: Sequence[np.ndarray], small: Sequence[bool]) -> list[int]:
    """Which parts of a table or an index to share, given a mask of what is left of each."""
    least = 1 if build.plan.erasing else _KEPT_SHARE
    kept = [number for number, mask in enumerate(left) if len(mask) and mask.mean() >= least]
    is_crowded = sum(small[number] for number in kept) > _SMALL_PARTS
    return [number for number in kept if not (is_crowded and small[number])]


def write_table(
    build: Build,
    db: tables.Database,
    name: str,
    earlier: Table | None,
    staying: str,
    added: Iterable[pa.RecordBatch] = (),
) -> int:
    """`staying` is a query for the `docid`s whose rows in `earlier` hold. Returns the row count."""
    table, number = build.stored(name), 0
    remove_tree(table.more)
    if earlier is not None:
        earlier.view(db, "earlier")
        db.execute(
            f"CREATE TABLE staying AS SELECT docid, {ROW} FROM earlier "
            f"SEMI JOIN ({staying}) USING (docid)"
        )
        number = _share_parts(build, db, earlier, table)
        earlier.narrow(db, "FROM staying", "earlier")
        added = chain(tables.batches(db, f"FROM earlier SEMI JOIN staying USING ({ROW})"), added)
    batches = (batch for batch in added if batch.num_rows)
    for first in batches:
        some = _one_part(chain([first], batches), build.recipe.partitions.passages)
        tables.write_batches(table.part(number), SCHEMAS[name], some)
        number += 1
    if not number:
        tables.write_batches(table.part(0), SCHEMAS[name], ())
    return len(build.stored(name))


def _share_parts(build: Build, db: tables.Database, earlier: Table, table: Table) -> int:
    """Returns their number. Their rows are taken out of the table `staying`."""
    sizes, limits = [part.stat().st_size for part in earlier.parts], build.recipe.partitions
    is_small = earlier.starts[-1] <= limits.small and sum(sizes) < _SMALL_BYTES
    if is_small or not all(map(earlier.has, SCHEMAS[table.name].names)):
        return 0
    stays = np.zeros(earlier.starts[-1], bool)
    stays[db.sql(f"SELECT {ROW} FROM staying").fetchnumpy()[ROW]] = True
    left = np.split(stays, earlier.starts[1:-1])
    small = [
        size < _SMALL_BYTES and 2 * len(mask) < limits.passages
        for size, mask in zip(sizes, left, strict=True)
    ]
    kept = worth_keeping(build, left, small)
    for number, old in enumerate(kept):
        share(earlier.parts[old], table.part(number))
        rows = earlier.starts[old : old + 2].tolist()
        db.execute(f"DELETE FROM staying WHERE {ROW} >= ? AND {ROW} < ?", rows)
    if len(gone := np.flatnonzero(~np.concatenate([stays[:0], *(left[old] for old in kept)]))):
        listed = pa.record_batch({ROW: gone})
        tables.write_batches(table.gone, listed.schema, [listed])
    return len(kept)


def _one_part(batches: Iterator[pa.RecordBatch], most_rows: int) -> Iterator[pa.RecordBatch]:
    rows = size = 0
    for batch in batches:
        yield batch
        rows, size = rows + batch.num_rows, size + batch.nbytes
        if rows >= most_rows or size >= _PART_BYTES:
            return
