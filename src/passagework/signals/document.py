"""A document's own score, from its name, its opening and its whole text. Its passages share it."""

from collections.abc import Iterator, Mapping
from itertools import chain, pairwise
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from passagework.build.context import Build
from passagework.build.lucene_indexing import LuceneIndexer, define_language
from passagework.build.partitions import partitioned_stage
from passagework.build.probes import Prober
from passagework.build.results import Documents, Passages
from passagework.build.signal import Signal
from passagework.build.stage import Forecast
from passagework.indexes import matching
from passagework.indexes.allowed import Allowed
from passagework.indexes.lucene_index import Clause, LuceneIndex
from passagework.indexes.lucene_writer import Field
from passagework.indexes.ranked import Ranked
from passagework.indexes.stop_words import telling
from passagework.ranking.request import Prepared
from passagework.ranking.searcher import Searcher
from passagework.recipe import Recipe
from passagework.settings import Key, Switch
from passagework.systems import Retriever, System
from passagework.workers import on_all_cores
from passagework.workspace import tables

SETTINGS = Key("document", Switch, Switch())
_FOLDER = "document_index"
_WEIGHTS = {"name": 1, "opening": 1, "text": 1.5}
_K1, _B = 2, 0.75
_SHARE = 0.75
_BYTES_PER_CHARACTER = 0.35


class ByDocument(Retriever):
    kind: Literal["document"] = "document"


class _Indexer(LuceneIndexer):
    def make_keys(self, build: Build, db: tables.Database) -> bool:
        define_language(build, db)
        db.execute(tables.sql_file("stages/document_keys"))
        return True

    def entries(self, build: Build, db: tables.Database) -> pa.RecordBatchReader:
        build.stored("documents").narrow(db, "FROM new")
        return tables.batches(db, tables.sql_file("stages/document_entries"))


_INDEXER = _Indexer(
    _FOLDER, [Field(one, one, positions=True) for one in _WEIGHTS], matching.VERSION
)


def _forecast(build: Build, changed: int, waiting: Mapping[str, int]) -> Forecast:
    return _INDEXER.forecast(build, changed, _BYTES_PER_CHARACTER, 16_000)


def _open(searcher: Searcher) -> LuceneIndex:
    return searcher.once(
        _FOLDER, lambda: LuceneIndex(searcher.folder, _FOLDER, searcher.setup.language)
    )


def _asked(index: LuceneIndex, text: str) -> Any:
    words, clauses = matching.words_of(text), []
    for language in index.languages:
        kept, analyzer = telling(words, [language]) or words, matching.terms_analyzer(language)
        terms = list(
            chain.from_iterable(map(matching.wanted, kept, matching.terms(analyzer, kept)))
        )
        # Files' names often run words together, as in `northstar-budget`.
        joined = [f"{one}-{other}" for one, other in pairwise(kept) if one.isalpha()]
        runs = [(some[0],) for some in matching.terms(analyzer, joined) if some]
        for field, weight in _WEIGHTS.items():
            asked = dict.fromkeys(terms if field == "text" else terms + runs)
            clauses += [Clause(language, field, weight, 0, some) for some in asked]
    return index.sum(clauses)


def _documents(allowed: Allowed, document_of: np.ndarray, count: int) -> Allowed:
    mask = np.zeros(count, bool)
    mask[document_of[allowed.mask]] = True
    return Allowed(mask)


class _Document(Signal):
    settings, retriever, folders = (SETTINGS,), ByDocument, (_FOLDER,)
    sparse = by_document = True
    needs_model = False
    stages = (
        partitioned_stage(
            _FOLDER,
            "Index each document as a whole.",
            (Passages,),
            lambda _: [_INDEXER],
            enabled=lambda build: SETTINGS.of(build.recipe).enabled,
            forecast=_forecast,
        ),
    )

    def retrievers(self, recipe: Recipe) -> tuple[Retriever, ...]:
        return (ByDocument(),) * SETTINGS.of(recipe).enabled

    def systems(self, recipe: Recipe, earlier: Mapping[str, System]) -> dict[str, System]:
        return {
            name: System(retrievers=(*system.retrievers, ByDocument(weight=_SHARE)))
            for name, system in earlier.items()
            if name in ("lexical", "best") and SETTINGS.of(recipe).enabled
        }

    def search(self, searcher: Searcher, one: ByDocument, query: Prepared, depth: int) -> Ranked:
        """Each document's first passage that is allowed."""
        index, document_of = _open(searcher), searcher.catalog.document_of
        given = query.allowed
        allowed = given and given.as_for(self, lambda: _documents(given, document_of, len(index)))
        numbers, scores = index.search({}, depth, _K1, _B, 0, allowed, _asked(index, query.words))
        firsts = np.searchsorted(document_of, numbers.astype(document_of.dtype))
        if given:
            for place in np.flatnonzero(~given.mask[firsts]):
                firsts[place] += given.mask[firsts[place] :].argmax()
        return Ranked(firsts, scores)

    def probes(self, prober: Prober) -> Iterator[tables.Row]:
        """Each sampled passage's last words must be among those of its own document."""
        if not SETTINGS.of(prober.build.recipe).enabled:
            return
        searcher, index = prober.searcher, _open(prober.searcher)

        def found(row: int) -> Ranked | None:
            (text,) = searcher.lucene.contents(np.array([row]))
            if (asked := _asked(index, text[-300:])) is None:
                return None
            own = searcher.catalog.document_of[[row]]
            (scores,) = index.rescored({}, 0, asked, own, [(_K1, _B)])
            return Ranked(np.array([row])[scores > 0], scores[scores > 0])

        probed = on_all_cores(found, prober.sample)
        yield prober.row(_FOLDER, len(index), prober.build.result(Documents).documents, probed)


SIGNAL = _Document()
