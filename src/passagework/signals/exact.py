"""The index behind `grep`. It ranks nothing, so it has no retriever."""

from collections.abc import Iterator, Mapping
from itertools import batched

import numpy as np
import pyarrow as pa

from passagework.build.context import Build
from passagework.build.lucene_indexing import LuceneIndexer
from passagework.build.partitions import partitioned_stage
from passagework.build.probes import Prober
from passagework.build.results import Passages
from passagework.build.signal import Signal
from passagework.build.stage import Forecast
from passagework.indexes import exact_index
from passagework.indexes.allowed import Allowed
from passagework.indexes.exact_index import FOLDER
from passagework.indexes.ranked import NOTHING, Ranked
from passagework.ranking import exact
from passagework.ranking.patterns import literal
from passagework.settings import Key, Switch
from passagework.workers import on_all_cores
from passagework.workspace import tables

SETTINGS = Key("exact", Switch, Switch())
_ENTRY = pa.schema({"key": pa.int64(), "passage_id": pa.string(), "text": pa.string()})
_BYTES_PER_CHARACTER = 1.4
_PROBE_CHARS = 60


class _Indexer(LuceneIndexer):
    def make_keys(self, build: Build, db: tables.Database) -> bool:
        db.execute(tables.sql_file("stages/passage_rows") + tables.sql_file("stages/exact_keys"))
        return True

    def entries(self, build: Build, db: tables.Database) -> Iterator[pa.RecordBatch]:
        build.stored("documents").narrow(db, "FROM new")
        rows = (
            (key, str(offset), text)
            for one in tables.rows(db, tables.sql_file("stages/exact_entries"))
            for key, (offset, text) in zip(
                one["keys"], exact_index.cut(one["text"], one["starts"]), strict=True
            )
        )
        for some in batched(rows, 256):
            yield pa.record_batch(list(zip(*some, strict=True)), _ENTRY)


_INDEXER = _Indexer(FOLDER, exact_index.FIELDS)


def _forecast(build: Build, changed: int, waiting: Mapping[str, int]) -> Forecast:
    return _INDEXER.forecast(build, changed, _BYTES_PER_CHARACTER, 40_000)


class _Exact(Signal):
    settings, folders = (SETTINGS,), (FOLDER,)
    stages = (
        partitioned_stage(
            FOLDER,
            "Index the text for exact search.",
            (Passages,),
            lambda _: [_INDEXER],
            enabled=lambda build: SETTINGS.of(build.recipe).enabled,
            forecast=_forecast,
        ),
    )

    def probes(self, prober: Prober) -> Iterator[tables.Row]:
        """The end of each sampled passage must be found in its own document."""
        if not SETTINGS.of(prober.build.recipe).enabled:
            return
        searcher, document_of = prober.searcher, prober.searcher.catalog.document_of

        def found(row: int) -> Ranked | None:
            (contents,) = searcher.lucene.contents(np.array([row]))
            own = searcher.catalog.hit(row, contents, score=0, notes=[], explanation=None).snippet
            if not (ending := own.strip().rpartition("\n")[2][-_PROBE_CHARS:]):
                return None
            among = Allowed(document_of == document_of[row])
            matches = exact.find(searcher, literal(ending), among, most=1, seconds=60).matches
            return Ranked(np.array([row]), np.ones(1)) if matches else NOTHING

        probed = on_all_cores(found, prober.sample)
        entries = len(exact.open_index(searcher))
        yield prober.row(FOLDER, entries, prober.build.result(Passages).passages, probed)


SIGNAL = _Exact()
