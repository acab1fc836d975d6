"""What Doc2query adds to `lexical` and to `hybrid`, and which of its settings are best.

    python -m benchmarks.expansion_gain [DATASET...] [--model NAME] [--prompt TEXT]

Settings are chosen on the queries at even positions, and reported on the rest. Each passage's
queries are generated once, since the first of many samples are those that a smaller count gives.
"""

import argparse
import json
import shutil
from collections.abc import Callable, Mapping
from contextlib import closing
from itertools import batched, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.common import WORK, data, judged, read_jsonl, report, with_interval
from passagework.evaluation.judgments import load_judged
from passagework.hashing import digest
from passagework.indexes.lucene_index import KEYS, ROWS, TEXT
from passagework.indexes.lucene_writer import LuceneWriter, text_fields
from passagework.models import hub
from passagework.models.doc2query import GeneratorSpec, default_prompt, load_generator
from passagework.models.memo import Memos
from passagework.models.rerankers import load_reranker
from passagework.models.runtime import Runtime
from passagework.ranking.searcher import Searcher
from passagework.schemas import titled
from passagework.signals.doc2query import Expand
from passagework.systems import System
from passagework.training.scoring import score_systems
from passagework.workspace import tables
from passagework.workspace.files import fresh_folder
from passagework.workspace.parts import Table
from passagework.workspace.snapshot import Snapshot

RUNTIME = Runtime(WORK, "cpu")
WEIGHTS = (1, 2, 4)
MEASURES = ("nDCG@10", "AP")


class Setting(NamedTuple):
    queries: int
    keep: float
    weight: float

    def __str__(self) -> str:
        return f"{self.queries} queries, keep {self.keep:g}, weight {self.weight:g}"


def kept(name: str, compute: Callable[[], Any]) -> Any:
    if not (path := WORK / "expansions" / f"{name}.json").exists():
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())


class Corpus:
    """A snapshot that was built without Doc2query, to be indexed again with it."""

    def __init__(self, dataset: str, spec: GeneratorSpec) -> None:
        self.name, self._spec, self._memos = dataset, spec, Memos()
        snapshots = WORK / f"expansion-{dataset}" / "snapshots"
        if not any(snapshots.glob("*")):
            off = (f"{stage}.enabled=false" for stage in ("expand", "rerank", "tune"))
            judged(snapshots.parent.name, dataset, "cpu", *off)
        self._snapshot = Snapshot(max(snapshots.iterdir()))
        folder = self._snapshot.folder
        self._texts = {
            row["text_hash"]: titled(row["title"], titled(row["context"], row["text"]))
            for row in pq.read_table(folder / "passages.parquet").to_pylist()
        }
        even = {one["_id"] for one in read_jsonl(data(dataset) / "queries.jsonl")[::2]}
        queries = [q for q in load_judged(folder / "judgments.parquet") if q.query_set == "test"]
        self.tuning = [one for one in queries if one.query_id in even]
        self.held_out = [one for one in queries if one.query_id not in even]
        self._name = f"{dataset}-{digest(spec.model.name, spec.prompt, spec.queries)[:12]}"
        self._generated = kept(self._name, self._generate)

    def _generate(self) -> dict[str, list[str]]:
        with closing(load_generator(self._spec, RUNTIME)) as generator:
            found = (
                e for some in batched(self._texts.values(), 256) for e in generator.generate(some)
            )
            return {key: one.queries for key, one in zip(self._texts, found, strict=True)}

    def _filtered(self, queries: Mapping[str, list[str]], count: int, keep: float) -> Any:
        def score() -> dict[str, list[float]]:
            name = Expand().filter_model
            model = load_reranker(hub.pin([name], WORK, save=False)[name], RUNTIME)
            return {
                key: list(map(float, model.score([(query, self._texts[key]) for query in some])))
                for key, some in queries.items()
            }

        scores = kept(f"{self._name}-scores-{count}", score)
        lowest = np.quantile(np.concatenate(list(scores.values())), 1 - keep)
        return {
            key: [q for q, value in zip(some, scores[key], strict=True) if value >= lowest]
            for key, some in queries.items()
        }

    def searcher(self, count: int, keep: float) -> Searcher:
        queries = {key: some[:count] for key, some in self._generated.items()}
        queries = self._filtered(queries, count, keep) if keep < 1 else queries
        folder = fresh_folder(WORK / "expansions" / f"{self.name}-{count}-{keep}")
        others = shutil.ignore_patterns(f"{TEXT}*")
        shutil.copytree(self._snapshot.folder, folder, ignore=others, dirs_exist_ok=True)
        _index(folder, queries)
        return Searcher(folder, self._snapshot.manifest.setup, RUNTIME, self._memos)

    def scores(self, searcher: Searcher, name: str, weight: float, queries: Any) -> np.ndarray:
        """A row for each query, with its MEASURES."""
        first, *rest = searcher.system(name).retrievers
        system = System(retrievers=(first.model_copy(update={"doc2query": weight}), *rest))
        found = score_systems(searcher, {name: system}, queries, *MEASURES)
        return np.reshape([one.value for one in found], (-1, len(MEASURES)))


def _index(folder: Path, queries: Mapping[str, list[str]]) -> None:
    with tables.database(folder) as db:
        Table(folder, "passages").view(db)
        listed = pa.array(queries.values(), pa.list_(pa.string()))
        db.from_arrow(pa.table({"key": list(queries), "queries": listed})).create("expansions")
        db.execute("CREATE TABLE contexts (passage_id TEXT, written_context TEXT)")
        db.execute("CREATE MACRO usual_language() AS 'en'")
        db.execute(tables.sql_file("stages/passage_rows") + tables.sql_file("stages/text_keys"))
        db.execute("CREATE VIEW new AS FROM keyed")
        rows = dict(db.execute("SELECT key, row FROM keyed").fetchall())
        with LuceneWriter(folder / TEXT, text_fields("en", typed=True)) as writer:
            for batch in tables.batches(db, tables.sql_file("stages/text_entries")):
                writer.add(batch)
            keys = writer.commit()
    np.save(folder / KEYS.format(TEXT), keys)
    np.save(folder / ROWS.format(TEXT), [rows[key] for key in keys.tolist()])


def tuned(corpus: Corpus, indexed: list[tuple[int, float]]) -> dict[Setting, float]:
    """Each setting's gain in nDCG@10 over `lexical`, on the tuning half."""
    gains, plain = {}, None
    for count, keep in indexed:
        searcher = corpus.searcher(count, keep)
        plain = corpus.scores(searcher, "lexical", 0, corpus.tuning) if plain is None else plain
        for weight in WEIGHTS:
            gain = (corpus.scores(searcher, "lexical", weight, corpus.tuning) - plain).mean(axis=0)
            gains[setting := Setting(count, keep, weight)] = gain[0]
            report(f"{corpus.name}, tuning: {setting}", f"{gain[0]:+.4f}, AP {gain[1]:+.4f}")
        shutil.rmtree(searcher.folder)
    return gains


def held_out(corpus: Corpus, setting: Setting) -> None:
    searcher = corpus.searcher(setting.queries, setting.keep)
    for name in ("lexical", "hybrid"):
        plain, expanded = (
            corpus.scores(searcher, name, weight, corpus.held_out) for weight in (0, setting.weight)
        )
        for measure, before, gains in zip(MEASURES, plain.T, (expanded - plain).T, strict=True):
            what = f"{corpus.name}, {len(gains)} held out: {name} {measure} {before.mean():.3f}"
            report(f"{what}, {setting}", with_interval(gains, 4))
    shutil.rmtree(searcher.folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=["cranfield", "covid-qa"])
    parser.add_argument("--model", default=Expand().model)
    parser.add_argument("--prompt")
    parser.add_argument("--queries", type=int, nargs="+", default=[3, 5, 10], metavar="N")
    parser.add_argument("--filtered", type=int, nargs="*", default=[5], metavar="N")
    given = parser.parse_args()
    model = hub.pin([given.model], WORK, save=False)[given.model]
    prompt = default_prompt(model) if given.prompt is None else given.prompt
    spec = GeneratorSpec(model=model, prompt=prompt, queries=max(given.queries), seed=0)
    indexed = [*product(given.queries, [1.0]), *product(given.filtered, [0.5])]
    corpora = [Corpus(dataset, spec) for dataset in given.datasets]
    gains = [tuned(corpus, indexed) for corpus in corpora]
    best = max(gains[0], key=lambda setting: sum(some[setting] for some in gains))
    for corpus in corpora:
        held_out(corpus, best)


if __name__ == "__main__":
    main()
