"""Finding exact and near duplicates. Of each group, the first document read is the original."""

from contextlib import ExitStack
from functools import partial
from itertools import batched

import numpy as np
import pyarrow as pa

from passagework import progress
from passagework.build import caches
from passagework.build.context import Build
from passagework.machine import cores
from passagework.schemas import titled
from passagework.text.signatures import PERMUTATIONS, signature, signed
from passagework.workers import bounded_map, process_pool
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
    values = [f"minhash[{place + 1}]" for place in range(PERMUTATIONS)]
    bands = {f"band{n}": ", ".join(some) for n, some in enumerate(batched(values, width))}
    hashes = ", ".join(f"hash({some}) AS {band}" for band, some in bands.items())
    db.execute(f"CREATE TABLE bands AS SELECT turn, {hashes} FROM signatures")
    db.execute("".join(tables.sql_file("stages/band_suspects").format(band=one) for one in bands))

    # A near duplicate must resemble its original itself, not merely through a chain of others.
    near: dict[int, tables.Row] = {}
    for pair in tables.rows(db, tables.sql_file("stages/similar_pairs"), [settings.threshold]):
        if pair["original"] not in near:
            near.setdefault(pair["turn"], pair)
    db.from_arrow(pa.Table.from_pylist(list(near.values()), _NEAR)).create("near")
    db.execute(tables.sql_file("stages/list_duplicates"), {"collapse": settings.collapse})


class Signer:
    """Signs documents as they are read, so that a large corpus is signed by many tasks."""

    def __init__(self, build: Build, stack: ExitStack) -> None:
        with tables.database(build.scratch) as db:
            caches.signatures(build).view(db, "signed")
            known = db.sql("SELECT key FROM signed_keys ORDER BY key").fetchnumpy()
        self._known, self._signed = known["key"].astype("S32"), set[str]()
        self._writer = stack.enter_context(caches.signatures(build).open_writer())

    def sign(self, document: tables.Row) -> None:
        key = document["text_hash"]
        place = np.searchsorted(self._known, key.encode())
        if key not in self._signed and key.encode() not in self._known[place : place + 1]:
            self._signed.add(key)
            text = titled(document["title"], document["text"])
            self._writer.add({"key": key, "minhash": signature(text)})


def _sign(build: Build, db: tables.Database) -> None:
    """Make the view `signatures`, computing those that the cache lacks."""
    cache = caches.signatures(build)
    keys = "SELECT text_hash AS key FROM originals ORDER BY key"
    tables.write_query(db, build.uses_file(cache.folder.name, "collect"), keys)
    cache.view(db, "signed")
    db.execute(tables.sql_file("stages/unsigned_documents"))
    count = tables.scalar(db, "SELECT count(*) FROM unsigned")
    unsigned = "SELECT key FROM chosen SEMI JOIN unsigned USING (docid)"
    caches.parsed(build.workspace).narrow(db, "stored", unsigned)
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
        "CREATE VIEW signatures AS "
        "SELECT turn, minhash FROM signed JOIN originals ON key = text_hash"
    )
