"""ColBERT: late interaction between the vectors of a query's tokens and a passage's."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from passagework.build import coverage
from passagework.build.context import Build
from passagework.build.job import Encoder, Job, texts
from passagework.build.job_stages import index_stage
from passagework.build.one_model import OneModel
from passagework.build.probes import DEPTH
from passagework.build.results import Passages
from passagework.build.stage import Stage
from passagework.indexes.ranked import Ranked
from passagework.indexes.token_index import TokenIndex, write_token_index
from passagework.models.colbert import Colbert, load_colbert, unpack
from passagework.models.memo import memo
from passagework.models.runtime import Runtime
from passagework.ranking.request import Prepared
from passagework.ranking.searcher import Searcher
from passagework.settings import Name, Settings
from passagework.systems import Retriever
from passagework.workspace import tables
from passagework.workspace.cache import keyed
from passagework.workspace.files import fresh_folder
from passagework.workspace.manifest import Model, Setup


class ColbertSettings(Settings):
    enabled: bool = False
    model: Name = "colbert-ir/colbertv2.0"


class ByTokens(Retriever):
    kind: Literal["colbert"] = "colbert"


_COLUMNS = {"vectors": pa.binary(), "tokens": pa.int64(), "finite": pa.bool_()}
_TOKENS = keyed("colbert", **_COLUMNS, truncated=pa.bool_())
_ASKED = memo("tokens", pa.list_(pa.list_(pa.float32())))
_MULTILINGUAL = "antoinelouis/colbert-xm"
_PROBED_TOKENS = 64


class _Colbert(OneModel):
    retriever, stores = ByTokens, (_TOKENS, _ASKED)

    def encoder(self, model: Model, runtime: Runtime) -> Encoder:
        colbert = load_colbert(model, runtime)
        return lambda rows: colbert.encode_passages(texts(rows))

    def indexing(self, name: str, doc: str, encode: Stage) -> Stage:
        return index_stage(name, doc, self._write, encode)

    def _write(self, build: Build, job: Job, db: tables.Database) -> int:
        def passages() -> Iterator[tuple[int, np.ndarray]]:
            query = "SELECT row, vectors, tokens FROM cached JOIN rows ON key = text_hash"
            return ((r["row"], unpack(r["vectors"], r["tokens"])) for r in tables.rows(db, query))

        folder, model = fresh_folder(build.draft / self.name), job.cache(build).folder.name
        inputs = build.inputs["passages.parquet"], model, *coverage.gaps(build, job)
        if build.inherit(self.name, *inputs):
            return 0
        db.execute(tables.sql_file("stages/passage_rows"))
        write_token_index(folder, passages, count := build.result(Passages).passages)
        return count

    def open(self, folder: Path, setup: Setup) -> TokenIndex:
        return TokenIndex(folder / self.name)

    def search(self, searcher: Searcher, _: ByTokens, query: Prepared, depth: int) -> Ranked:
        def encode(model: Colbert, asked: list[str]) -> list[Any]:
            return [model.encode_query(text).tolist() for text in asked]

        model = self.model.of(searcher.setup)
        (vectors,) = query.models.ask(_ASKED, load_colbert, model, [query.question], encode)
        return self.index(searcher).search(np.array(vectors, np.float32), depth, query.allowed)

    def find_itself(self, index: TokenIndex, output: tables.Row) -> Ranked:
        return index.search(unpack(output["vectors"], output["tokens"])[:_PROBED_TOKENS], DEPTH)


SIGNAL = _Colbert("ColBERT", ColbertSettings(), _MULTILINGUAL, tables.sql_file("checks/tokens"))
