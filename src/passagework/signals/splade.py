"""SPLADE: learned term weights, in a Lucene impact index."""

import json
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal, Self

import pyarrow as pa
from pydantic import model_validator

from passagework.build.context import Build
from passagework.build.job import Encoder, Job, texts
from passagework.build.job_stages import partitioned_index_stage
from passagework.build.lucene_indexing import LuceneIndexer
from passagework.build.one_model import OneModel
from passagework.build.probes import DEPTH
from passagework.build.stage import Stage
from passagework.indexes.lucene_index import LuceneIndex
from passagework.indexes.lucene_writer import IMPACT_FIELDS, impact_text, parse_impacts
from passagework.indexes.ranked import Ranked
from passagework.models.memo import memo
from passagework.models.runtime import Runtime
from passagework.models.splade import Splade
from passagework.ranking.request import Prepared
from passagework.ranking.searcher import Searcher
from passagework.settings import Name, Settings
from passagework.systems import Retriever
from passagework.workspace import tables
from passagework.workspace.cache import keyed
from passagework.workspace.manifest import Model, Setup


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


_IMPACTS = keyed("splade", impacts=pa.string(), terms=pa.int64(), truncated=pa.bool_())
_ASKED = memo("impacts", pa.string())
_MULTILINGUAL = "opensearch-project/opensearch-neural-sparse-encoding-multilingual-v1"
_PROBED_TERMS = 64


class _Indexer(LuceneIndexer):
    def __init__(self, build: Build, job: Job) -> None:
        super().__init__(job.signal, IMPACT_FIELDS, job.cache(build).folder.name)
        self._job = job

    def database(self, build: Build) -> AbstractContextManager[tables.Database]:
        return self._job.database(build)

    def make_keys(self, build: Build, db: tables.Database) -> bool:
        db.execute(tables.sql_file("stages/passage_rows") + tables.sql_file("stages/vector_keys"))
        return True

    def entries(self, build: Build, db: tables.Database) -> pa.RecordBatchReader:
        self._job.cache(build).narrow(db, "cached", "SELECT text_hash AS key FROM new")
        columns = "new.key, passage_id, impacts AS contents"
        return tables.batches(
            db, f"SELECT {columns} FROM cached JOIN new ON cached.key = text_hash"
        )


class _Splade(OneModel):
    retriever, sparse, stores = ByImpacts, True, (_IMPACTS, _ASKED)

    def encoder(self, model: Model, runtime: Runtime) -> Encoder:
        splade = Splade(model, runtime)
        return lambda rows: (
            {"impacts": impact_text(impacts), "terms": len(impacts), "truncated": truncated}
            for impacts, truncated in zip(*splade.encode(texts(rows), queries=False), strict=True)
        )

    def indexing(self, name: str, doc: str, encode: Stage) -> Stage:
        return partitioned_index_stage(name, doc, _Indexer, encode)

    def open(self, folder: Path, setup: Setup) -> LuceneIndex:
        return LuceneIndex(folder, self.name, setup.language)

    def search(self, searcher: Searcher, _: ByImpacts, query: Prepared, depth: int) -> Ranked:
        def encode(model: Splade, asked: list[str]) -> list[str]:
            return [json.dumps(impacts) for impacts in model.encode(asked, queries=True)[0]]

        model = self.model.of(searcher.setup)
        (impacts,) = query.models.ask(_ASKED, Splade, model, [query.question], encode)
        return self.index(searcher).search_impacts(json.loads(impacts), depth, query.allowed)

    def find_itself(self, index: LuceneIndex, output: tables.Row) -> Ranked:
        heaviest = sorted(parse_impacts(output["impacts"]).items(), key=lambda pair: -pair[1])
        return index.search_impacts(dict(heaviest[:_PROBED_TERMS]), DEPTH, None)


SIGNAL = _Splade("SPLADE", SpladeSettings(), _MULTILINGUAL, tables.sql_file("checks/impacts"))
