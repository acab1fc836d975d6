"""BM25 over the Lucene index of the passages' text, with Doc2query's queries as a second field."""

from collections import Counter
from collections.abc import Iterator, Mapping, Set
from itertools import product
from typing import Any, ClassVar, Literal, Self

import pyarrow as pa
from pydantic import Field, model_validator

from passagework.build.cataloguing import write_catalog
from passagework.build.context import Build
from passagework.build.lucene_indexing import LuceneIndexer, define_language
from passagework.build.partitions import partitioned_stage
from passagework.build.probes import DEPTH, Prober
from passagework.build.results import Passages, TextIndex
from passagework.build.signal import Signal
from passagework.build.stage import Forecast
from passagework.indexes import matching
from passagework.indexes.analysis import analyzer_name
from passagework.indexes.lucene_index import TEXT
from passagework.indexes.lucene_writer import VERSION, text_fields
from passagework.indexes.ranked import Ranked
from passagework.ranking.feedback import Rm3
from passagework.ranking.request import Prepared
from passagework.ranking.searcher import Searcher
from passagework.recipe import Recipe
from passagework.settings import Key, Share, Switch
from passagework.signals import context, doc2query
from passagework.systems import Retriever, System
from passagework.tuning.lexical import LexicalScores
from passagework.tuning.trials import Scores, Trials
from passagework.workers import on_all_cores
from passagework.workspace import tables

_K1 = (0.6, 0.9, 1.2, 1.6, 2.2, 3.0, 3.8, 6.0, 10.0)
_B = (0.2, 0.4, 0.6, 0.75, 0.87, 1.0)
_DOC2QUERY = (0.0, 0.3, 1.0, 2.0)
_RM3_SCALE = 4
# The index's bytes for each character, and the passages indexed a second, by `lexical.enabled`.
_FORECAST = {False: (1.26, 16_000), True: (1.78, 8000)}
_NEEDS = Passages, context.STAGE, *doc2query.STAGES


# The `lexical` signal's section, since that signal's field is in this index.
TYPED = Key("lexical", Switch, Switch())


class TermRetriever(Retriever):
    k1: float = Field(default=0.9, ge=0, le=1000)
    b: Share = 0.4
    doc2query: float = Field(default=0, ge=0, le=100)
    rm3: bool = False
    reformulate: bool = Field(default=False, exclude_if=lambda on: not on)
    free: ClassVar = {"weight": 1, "k1": 0.9, "b": 0.4}

    @model_validator(mode="after")
    def _one_kind_of_feedback(self) -> Self:
        if self.rm3 and self.reformulate:
            raise ValueError("choose rm3 or reformulate, since both add terms to the query")
        return self

    @property
    def label(self) -> str:
        expansion = f", doc2query {self.doc2query:g}" if self.doc2query else ""
        feedback = ", rm3" * self.rm3 + ", reformulate" * self.reformulate
        return f"{self.kind}(k1 {self.k1:g}, b {self.b:g}{expansion}{feedback})"

    @property
    def uses(self) -> tuple[str, ...]:
        return (doc2query.NAME,) * bool(self.doc2query)

    def without(self, signals: Set[str]) -> Self:
        return self if signals.isdisjoint(self.uses) else self.model_copy(update={"doc2query": 0})


class Bm25(TermRetriever):
    kind: Literal["bm25"] = "bm25"


def needs(one: TermRetriever, recipe: Recipe) -> dict[str, object]:
    return {
        "expand.enabled: true": doc2query.SETTINGS.of(recipe).enabled or not one.doc2query,
        "a reformulate.model": recipe.reformulate.model or not one.reformulate,
    }


def feedback(recipe: Recipe) -> dict[str, list[dict[str, Any]]]:
    learned = [{"rm3": False, "reformulate": True}] * bool(recipe.reformulate.model)
    return {"feedback": [{"rm3": False}, {"rm3": True}], "reformulate": [{}, *learned]}


def search_terms(
    searcher: Searcher,
    one: TermRetriever,
    terms: list[str],
    query: Prepared,
    depth: int,
    added: Any = None,
) -> Ranked:
    """With the terms that feedback adds. `added` is as for `LuceneIndex.search`."""
    index = searcher.lucene

    def search(weights: dict[str, float], count: int) -> Ranked:
        return index.search(weights, count, one.k1, one.b, one.doc2query, query.allowed, added)

    if one.reformulate:
        assert searcher.setup.reformulator
        networks = searcher.weights(searcher.setup.reformulator)
        return searcher.reformulation.search(networks, terms, search, depth)
    weights: dict[str, float] = dict(Counter(terms))
    if one.rm3:
        weights = searcher.once(Rm3, lambda: Rm3(index)).expand(weights, search)
        if added is not None:  # RM3's weights sum to 1, which is nothing beside the rest.
            weights = {term: _RM3_SCALE * len(terms) * share for term, share in weights.items()}
    return search(weights, depth)


def _layout(recipe: Recipe) -> tuple[object, ...]:
    return recipe.language, *[matching.VERSION] * TYPED.of(recipe).enabled


class _Indexer(LuceneIndexer):
    """Hits' text comes from this index too, so the catalog is written with it."""

    def __init__(self, recipe: Recipe) -> None:
        fields = text_fields(recipe.language, typed=TYPED.of(recipe).enabled)
        super().__init__(TEXT, fields, *_layout(recipe))

    def make_keys(self, build: Build, db: tables.Database) -> bool:
        tables.view(db, "aliases", build.table("aliases"))
        doc2query.write_expansions(build, db)
        db.execute(tables.sql_file("stages/passage_rows"))
        write_catalog(build, db)
        context.view_lines(build, db)
        db.execute(tables.sql_file("stages/text_keys"))
        return True

    def entries(self, build: Build, db: tables.Database) -> pa.RecordBatchReader:
        build.stored("passages").narrow(db, "FROM new")
        tables.view(db, "expansions", build.table("expansions"))
        context.view_lines(build, db)
        define_language(build, db)
        return tables.batches(db, tables.sql_file("stages/text_entries"))


def _forecast(build: Build, changed: int, waiting: Mapping[str, int]) -> Forecast:
    with build.database("passages") as db:
        characters = tables.scalar(db, "SELECT sum(strlen(title) + strlen(text)) FROM passages")
    size = sum(path.stat().st_size for path in build.draft.rglob("*.parquet"))
    count = max(changed, waiting.get(doc2query.NAME, 0), waiting.get(context.NAME, 0))
    if not build.declare(TEXT, VERSION, *_layout(build.recipe)):
        count = build.result(Passages).passages
    per_character, rate = _FORECAST[TYPED.of(build.recipe).enabled]
    return Forecast(count, size + per_character * (characters or 0), rate)


class _Bm25(Signal):
    retriever, sparse, folders = Bm25, True, (TEXT,)
    needs_model = False
    stages = (
        partitioned_stage(
            "lucene",
            "Write the Lucene index.",
            _NEEDS,
            lambda build: [_Indexer(build.recipe)],
            TextIndex,
            lambda build: TextIndex(analyzer=analyzer_name(build.recipe.language)),
            forecast=_forecast,
        ),
    )

    def systems(self, recipe: Recipe, earlier: Mapping[str, System]) -> dict[str, System]:
        named = {"bm25": Bm25()}
        if doc2query.SETTINGS.of(recipe).enabled:
            named["bm25+doc2query"] = Bm25(doc2query=1)
        if recipe.reformulate.model:
            named["bm25+reformulate"] = Bm25(reformulate=True)
        # Whole documents vary far more in length than passages do, and want more normalisation.
        named["best"] = Bm25(k1=3.8, b=0.87) if recipe.chunk.unit == "document" else Bm25()
        return {name: System(retrievers=(one,)) for name, one in named.items()}

    def completed(self, one: Bm25, recipe: Recipe) -> tuple[Retriever, dict[str, object]]:
        return one, needs(one, recipe)

    def search(self, searcher: Searcher, one: Bm25, query: Prepared, depth: int) -> Ranked:
        return search_terms(searcher, one, searcher.lucene.terms(query.words), query, depth)

    def probes(self, prober: Prober) -> Iterator[tables.Row]:
        index = prober.searcher.lucene

        def found(terms: list[str]) -> Ranked | None:
            return index.search(dict.fromkeys(terms, 1), DEPTH, 0.9, 0.4) if terms else None

        probed = on_all_cores(found, (terms for _, terms in prober.rarest_terms))
        yield prober.row(TEXT, len(index), prober.build.result(Passages).passages, probed)

    def variants(self, recipe: Recipe) -> dict[str, list[dict[str, Any]]]:
        return feedback(recipe)

    def tried_alone(self, trials: Trials, start: Bm25, recipe: Recipe) -> Scores:
        """The scores are recomputed from term counts, so that a whole grid takes a moment."""
        expands, searcher = doc2query.SETTINGS.of(recipe).enabled, trials.searcher
        rows = trials.shortlists([Bm25(), Bm25(k1=5, b=0.9, doc2query=float(expands))])
        with doc2query.indexed_queries(searcher, trials.scratch) as generated:
            texts = (lambda some: list(map(" ".join, generated(some)))) if expands else None
            bm25 = LexicalScores(searcher.lucene, trials.queries, rows, texts)
        # Generated queries favour the generated text in the index, so they cannot weigh it.
        weights = _DOC2QUERY if expands and not trials.are_generated else (start.doc2query,)
        scorer = trials.scorer(rows)
        return {
            System(retrievers=(Bm25(k1=k1, b=b, doc2query=w),)): scorer.measure(
                bm25.scores(k1, b, w)
            )
            for w, k1, b in product(weights, _K1, _B)
        }


SIGNAL = _Bm25()
