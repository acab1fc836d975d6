"""SPLADE: learned term weights, in a Lucene impact index."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal, Self

import pyarrow as pa
from pydantic import model_validator

from passagework.build import coverage, indexing
from passagework.build.context import Build
from passagework.build.job import Encoder, Job, texts
from passagework.build.model_stage import has_any, model_stage
from passagework.build.probes import DEPTH, Prober
from passagework.build.results import Encoded, Indexed
from passagework.build.signal import Signal
from passagework.build.stage import Stage
from passagework.indexes.lucene_index import LuceneIndex
from passagework.indexes.lucene_writer import impact_text, parse_impacts
from passagework.indexes.ranked import Ranked
from passagework.models.memo import memo
from passagework.models.roles import Role
from passagework.models.runtime import Runtime
from passagework.models.splade import Splade
from passagework.ranking.request import Prepared
from passagework.ranking.searcher import Searcher
from passagework.recipe import Recipe
from passagework.settings import Key, Name, Settings
from passagework.systems import Retriever
from passagework.workspace import tables
from passagework.workspace.cache import keyed
from passagework.workspace.manifest import Model, Setup
from passagework.workspace.tables import Row


class SpladeSettings(Settings):
    enabled: bool = False
    model: Name | None = None

    @model_validator(mode="after")
    def _names_a_model(self) -> Self:
        if self.enabled and not self.model:
            raise ValueError("name a model, such as naver/splade-v3 (non-commercial licence)")
        return self


class ByImpacts(Retriever):
    kind: Literal["splade"] = "splade"


NAME = "splade"
_SETTINGS = Key(NAME, SpladeSettings, SpladeSettings())
_MODEL: Key[Model | None] = Key(NAME, Model | None, None)
_MULTILINGUAL = "opensearch-project/opensearch-neural-sparse-encoding-multilingual-v1"
_IMPACTS = keyed(NAME, impacts=pa.string(), terms=pa.int64(), truncated=pa.bool_())
_ASKED = memo("impacts", pa.string())
_PROBED_TERMS = 64


class _Impacts(Encoded, frozen=True):
    pass


class _ImpactIndex(Indexed, frozen=True):
    pass


def _jobs(recipe: Recipe, setup: Setup) -> list[Job]:
    if not (model := _MODEL.of(setup)):
        return []

    def load(runtime: Runtime, _: ExitStack) -> Encoder:
        splade = Splade(model, runtime)
        return lambda rows: (
            {"impacts": impact_text(impacts), "terms": len(impacts), "truncated": truncated}
            for impacts, truncated in zip(*splade.encode(texts(rows), queries=False), strict=True)
        )

    return [Job(_IMPACTS, (model,), model, load, tables.sql_file("checks/impacts"), NAME, "SPLADE")]


def _index(build: Build) -> _ImpactIndex:
    for job in coverage.begun(build, _jobs):
        with build.timed("splade_index") as stage, build.database("passages") as db:
            (cache := job.cache(build)).view(db, "impacts")
            db.execute(tables.sql_file("stages/passage_rows"))
            db.execute(tables.sql_file("stages/impact_entries"))
            stage.computed, stage.reused = indexing.write_lucene(build, db, NAME, cache.folder.name)
    return _ImpactIndex()


def _open(searcher: Searcher) -> LuceneIndex:
    return searcher.once(NAME, lambda: LuceneIndex(searcher.folder, NAME, searcher.setup.language))


class _Splade(Signal):
    settings, pinned, retriever, sparse = (_SETTINGS,), (_MODEL,), ByImpacts, True
    jobs, stores, folders = (_jobs,), (_IMPACTS, _ASKED), (NAME,)
    stages = (
        model_stage(NAME, "Weigh the terms of new passages with SPLADE.", _jobs, _Impacts),
        Stage(
            "splade_index", "Index them.", (_Impacts,), _ImpactIndex, _index, enabled=has_any(_jobs)
        ),
    )

    def models(self, recipe: Recipe) -> dict[Role, list[str]]:
        own = _SETTINGS.of(recipe)
        return {Role("splade.model", _MULTILINGUAL, servable=False): [str(own.model)] * own.enabled}

    def pin(self, recipe: Recipe, models: Mapping[str, Model], root: Path) -> dict[str, Any]:
        own = _SETTINGS.of(recipe)
        return {NAME: models[str(own.model)]} if own.enabled else {}

    def retrievers(self, recipe: Recipe) -> tuple[Retriever, ...]:
        return (ByImpacts(),) * _SETTINGS.of(recipe).enabled

    def search(self, searcher: Searcher, _: ByImpacts, query: Prepared, depth: int) -> Ranked:
        def encode(model: Splade, asked: list[str]) -> list[str]:
            return [json.dumps(impacts) for impacts in model.encode(asked, queries=True)[0]]

        model = _MODEL.of(searcher.setup)
        (impacts,) = query.models.ask(_ASKED, Splade, model, [query.question], encode)
        return _open(searcher).search_impacts(json.loads(impacts), depth, query.allowed)

    def probes(self, prober: Prober) -> Iterator[Row]:
        def search(row: Row) -> Ranked:
            heaviest = sorted(parse_impacts(row["impacts"]).items(), key=lambda pair: -pair[1])
            return _open(prober.searcher).search_impacts(
                dict(heaviest[:_PROBED_TERMS]), DEPTH, None
            )

        for job in coverage.begun(prober.build, _jobs):
            yield prober.by_output(NAME, len(_open(prober.searcher)), job, search)


SIGNAL = _Splade()
