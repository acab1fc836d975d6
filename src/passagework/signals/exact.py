"""The index behind `grep`. It ranks nothing, so it has no retriever."""

from collections.abc import Iterator, Mapping
from itertools import batched

import numpy as np
import pyarrow as pa

from passagework.build import indexing
from passagework.build.context import Build
from passagework.build.probes import Prober
from passagework.build.results import Indexed, Passages
from passagework.build.signal import Signal
from passagework.build.stage import Forecast, Stage
from passagework.indexes import exact_index
from passagework.indexes.allowed import Allowed
from passagework.indexes.exact_index import FOLDER
from passagework.indexes.ranked import NOTHING, Ranked
from passagework.ranking import exact
from passagework.ranking.patterns import literal
from passagework.settings import Key, Switch
from passagework.workspace import tables

SETTINGS = Key("exact", Switch, Switch())
_ENTRY = pa.schema({"key": pa.int64(), "passage_id": pa.string(), "text": pa.string()})
_BYTES_PER_CHARACTER = 1.4
_PROBE_CHARS = 60


def _write(build: Build) -> Indexed:
    with build.timed(FOLDER) as stage, build.database("documents", "passages") as db:
        db.execute(tables.sql_file("stages/exact_entries"))
        stage.computed, stage.reused = indexing.write_lucene(
            build, db, FOLDER, exact_index.FIELDS, entries=_entries
        )
    return Indexed()


def _entries(db: tables.Database) -> Iterator[pa.RecordBatch]:
    """A document's keys all change together, so either all of its slices are new or none is."""
    whole = "SELECT text, starts, keys FROM documents JOIN wanted USING (docid)"
    db.execute(tables.sql_file("stages/exact_wanted"))
    rows = (
        (key, str(offset), text)
        for one in tables.rows(db, whole)
        for key, (offset, text) in zip(
            one["keys"], exact_index.cut(one["text"], one["starts"]), strict=True
        )
    )
    for some in batched(rows, 256):
        yield pa.record_batch(list(zip(*some, strict=True)), _ENTRY)


def _forecast(build: Build, changed: int, waiting: Mapping[str, int]) -> Forecast:
    return indexing.forecast(build, changed, _BYTES_PER_CHARACTER, 40_000, FOLDER)


class _Exact(Signal):
    settings, folders = (SETTINGS,), (FOLDER,)
    stages = (
        Stage(
            FOLDER,
            "Index the text for exact search.",
            (Passages,),
            Indexed,
            _write,
            enabled=lambda build: SETTINGS.of(build.recipe).enabled,
            forecast=_forecast,
        ),
    )

    def probes(self, prober: Prober) -> Iterator[tables.Row]:
        """The end of each sampled passage must be found in its own document."""
        if not SETTINGS.of(prober.build.recipe).enabled:
            return
        searcher, document_of = prober.searcher, prober.searcher.catalog.document_of

        def found(row: int, contents: str) -> Ranked | None:
            own = searcher.catalog.hit(row, contents, score=0, notes=[], explanation=None).snippet
            if not (ending := own.strip().rpartition("\n")[2][-_PROBE_CHARS:]):
                return None
            among = Allowed(document_of == document_of[row])
            matches = exact.find(searcher, literal(ending), among, most=1, seconds=60).matches
            return Ranked(np.array([row]), np.ones(1)) if matches else NOTHING

        probed = map(found, prober.sample, searcher.lucene.contents(prober.sample))
        entries = len(exact.open_index(searcher))
        yield prober.row(FOLDER, entries, prober.build.result(Passages).passages, probed)


SIGNAL = _Exact()
