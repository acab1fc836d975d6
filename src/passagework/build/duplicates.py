"""Finding exact and near duplicates. Of each group, the first document read is the original."""

from contextlib import ExitStack
from functools import partial

import pyarrow as pa

from passagework import progress
from passagework.build import caches
from passagework.build.context import Build
from passagework.text.signatures import PERMUTATIONS, signed
from passagework.workers import bounded_map, cores, process_pool
from passagework.workspace import tables

_NEAR = pa.schema([("turn", pa.int64()), ("original", pa.int64()), ("similarity", pa.float64())])
# Fewer documents than this do not repay starting a process for each core.
_MANY = 2000


def find(build: Build, db: tables.Database) -> None:
    """Make the table `duplicates` from the table `chosen`."""
    settings = build.recipe.duplicates
    db.execute(tables.sql_file("stages/exact_duplicates"))
    _sign(build, db)
    # Narrower bands find less similar pairs, at the price of more suspects.
    width = 8 if settings.threshold >= 0.8 else 4
    for band in range(0, PERMUTATIONS, width):
        db.execute(tables.sql_file("stages/band_suspects"), [band + 1, band + width])

    # A near duplicate must resemble its original itself, not merely through a chain of others.
    near: dict[int, tables.Row] = {}
    for pair in tables.rows(db, tables.sql_file("stages/similar_pairs"), [settings.threshold]):
        if pair["original"] not in near:
            near.setdefault(pair["turn"], pair)
    db.from_arrow(pa.Table.from_pylist(list(near.values()), _NEAR)).create("near")
    db.execute(tables.sql_file("stages/list_duplicates"), {"collapse": settings.collapse})


def _sign(build: Build, db: tables.Database) -> None:
    """Make the table `signatures`, computing those that the cache lacks."""
    cache = caches.signatures(build)
    keys = "SELECT text_hash AS key FROM originals ORDER BY key"
    tables.write_query(db, build.uses_file(cache.folder.name, "collect"), keys)
    cache.view(db, "signed")
    db.execute(tables.sql_file("stages/unsigned_documents"))
    count = tables.scalar(db, "SELECT count(*) FROM unsigned")
    with ExitStack() as stack:
        writer = stack.enter_context(cache.open_writer())
        bar = stack.enter_context(progress.bar("duplicates", count, "documents"))
        pool = stack.enter_context(process_pool(cores())) if count >= _MANY else None
        each = partial(bounded_map, pool, ahead=2 * cores()) if pool else map
        for rows in each(signed, tables.batches(db, "FROM unsigned_texts") if count else ()):
            for row in rows:
                writer.add(row)
            bar.update(len(rows))
    cache.view(db, "signed")
    db.execute(
        "CREATE TABLE signatures AS "
        "SELECT turn, minhash FROM signed JOIN originals ON key = text_hash"
    )
