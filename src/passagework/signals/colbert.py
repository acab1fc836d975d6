"""ColBERT: late interaction between the vectors of a query's tokens and a passage's."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from passagework.build import coverage
from passagework.build.context import Build
from passagework.build.job import Encoder, Job, texts
from passagework.build.model_stage import has_any, model_stage
from passagework.build.probes import DEPTH, Prober
from passagework.build.results import Encoded, Indexed, Passages
from passagework.build.signal import Signal
from passagework.build.stage import Stage
from passagework.indexes.ranked import Ranked
from passagework.indexes.token_index import TokenIndex, write_token_index
from passagework.models.colbert import Colbert, load_colbert, unpack
from passagework.models.memo import memo
from passagework.models.roles import Role
from passagework.models.runtime import Runtime
from passagework.ranking.request import Prepared
from passagework.ranking.searcher import Searcher
from passagework.recipe import Recipe
from passagework.settings import Key, Name, Settings
from passagework.systems import Retriever
from passagework.workspace import tables
from passagework.workspace.cache import keyed
from passagework.workspace.files import fresh_folder
from passagework.workspace.manifest import Model, Setup
from passagework.workspace.tables import Row


class ColbertSettings(Settings):
    enabled: bool = False
    model: Name = "colbert-ir/colbertv2.0"


class ByTokens(Retriever):
    kind: Literal["colbert"] = "colbert"


NAME = "colbert"
_SETTINGS = Key(NAME, ColbertSettings, ColbertSettings())
_MODEL: Key[Model | None] = Key(NAME, Model | None, None)
_ROLE = Role("colbert.model", "antoinelouis/colbert-xm", servable=False)
_TOKENS = keyed(
    NAME, vectors=pa.binary(), tokens=pa.int64(), finite=pa.bool_(), truncated=pa.bool_()
)
_ASKED = memo("tokens", pa.list_(pa.list_(pa.float32())))
_PROBED_TOKENS = 64


class _Tokens(Encoded, frozen=True):
    pass


class _TokenIndex(Indexed, frozen=True):
    pass


def _jobs(recipe: Recipe, setup: Setup) -> list[Job]:
    if not (model := _MODEL.of(setup)):
        return []

    def load(runtime: Runtime, _: ExitStack) -> Encoder:
        colbert = load_colbert(model, runtime)
        return lambda rows: colbert.encode_passages(texts(rows))

    return [Job(_TOKENS, (model,), model, load, tables.sql_file("checks/tokens"), NAME, "ColBERT")]


def _index(build: Build) -> _TokenIndex:
    def passages(db: tables.Database) -> Iterator[tuple[int, np.ndarray]]:
        query = "SELECT row, vectors, tokens FROM cached JOIN rows ON key = text_hash"
        return ((r["row"], unpack(r["vectors"], r["tokens"])) for r in tables.rows(db, query))

    for job in coverage.begun(build, _jobs):
        folder, cache = fresh_folder(build.draft / NAME), job.cache(build)
        inputs = build.inputs["passages.parquet"], cache.folder.name, *coverage.gaps(build, job)
        with build.timed("colbert_index") as stage, build.database("passages") as db:
            if not build.inherit(NAME, *inputs):
                cache.view(db, "cached")
                db.execute(tables.sql_file("stages/passage_rows"))
                stage.computed = build.result(Passages).passages
                write_token_index(folder, partial(passages, db), stage.computed)
    return _TokenIndex()


def _open(searcher: Searcher) -> TokenIndex:
    return searcher.once(NAME, lambda: TokenIndex(searcher.folder / NAME))


class _Colbert(Signal):
    settings, pinned, retriever = (_SETTINGS,), (_MODEL,), ByTokens
    jobs, stores, folders = (_jobs,), (_TOKENS, _ASKED), (NAME,)
    stages = (
        model_stage(NAME, "Embed the tokens of new passages with ColBERT.", _jobs, _Tokens),
        Stage(
            "colbert_index", "Index them.", (_Tokens,), _TokenIndex, _index, enabled=has_any(_jobs)
        ),
    )

    def models(self, recipe: Recipe) -> dict[Role, list[str]]:
        return {_ROLE: [_SETTINGS.of(recipe).model] * _SETTINGS.of(recipe).enabled}

    def pin(self, recipe: Recipe, models: Mapping[str, Model], root: Path) -> dict[str, Any]:
        return {NAME: models[_SETTINGS.of(recipe).model]} if _SETTINGS.of(recipe).enabled else {}

    def retrievers(self, recipe: Recipe) -> tuple[Retriever, ...]:
        return (ByTokens(),) * _SETTINGS.of(recipe).enabled

    def search(self, searcher: Searcher, _: ByTokens, query: Prepared, depth: int) -> Ranked:
        def encode(model: Colbert, asked: list[str]) -> list[Any]:
            return [model.encode_query(text).tolist() for text in asked]

        model = _MODEL.of(searcher.setup)
        (vectors,) = query.models.ask(_ASKED, load_colbert, model, [query.question], encode)
        return _open(searcher).search(np.array(vectors, dtype=np.float32), depth, query.allowed)

    def probes(self, prober: Prober) -> Iterator[Row]:
        def search(row: Row) -> Ranked:
            vectors = unpack(row["vectors"], row["tokens"])[:_PROBED_TOKENS]
            return _open(prober.searcher).search(vectors, DEPTH)

        for job in coverage.begun(prober.build, _jobs):
            yield prober.by_output(NAME, len(_open(prober.searcher)), job, search)


SIGNAL = _Colbert()
