"""Each stage beside the stock tools, with the same models, input, settings and cores.

    python -m benchmarks.speed [PART...] [--documents N]

The part `build` has the rows for Doc2query and the whole build, on N of Cranfield's documents.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import ir_measures
import numpy as np
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq

from benchmarks import stock
from benchmarks.common import WORK, Bench, data, made_up_texts, read_jsonl, report, write_jsonl
from benchmarks.stock import Run
from passagework.evaluation.measures import RUN_DEPTH
from passagework.models import hub
from passagework.models.cross_encoder import OnnxCrossEncoder
from passagework.models.embedder import embedder_spec, load_embedder
from passagework.models.runtime import Runtime, quiet_transformers
from passagework.recipe import Chunk
from passagework.schemas import titled
from passagework.text.passages import cut
from passagework.workers import process_pool
from passagework.workspace.files import fresh_folder

RUNTIME = Runtime(WORK, "cpu")
RERANKER, RERANK_DEPTH = "cross-encoder/ms-marco-MiniLM-L6-v2", 5
LUCENE_PASSAGES = 100_000


def timed[T](work: Callable[[], T]) -> tuple[float, T]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def ratio(stage: str, ours: float, theirs: float, unit: str, aim: float) -> None:
    """Of two rates."""
    what = f"{stage}: {ours:,.3g} against {theirs:,.3g} {unit}"
    report(what, f"{ours / theirs:.1f} times", f"at least {aim}", ours >= aim * theirs)


class Data:
    def __init__(self, name: str, documents: int | None = None) -> None:
        folder = data(name)
        self.documents = read_jsonl(folder / "corpus.jsonl.gz")[:documents]
        held = {document["_id"] for document in self.documents}
        self.qrels: dict[str, dict[str, int]] = {}
        for line in (folder / "qrels" / "test.tsv").read_text().splitlines()[1:]:
            query, docid, grade = line.split("\t")
            if docid in held and int(grade) > 0:
                self.qrels.setdefault(query, {})[docid] = int(grade)
        queries = read_jsonl(folder / "queries.jsonl")
        self.queries = {one["_id"]: one["text"] for one in queries if one["_id"] in self.qrels}

    def passages(self) -> dict[str, str]:
        return {
            f"{one['_id']}#{number}": titled(one["title"], one["text"][span.start : span.end])
            for one in self.documents
            for number, span in enumerate(cut(one["text"], (), Chunk(), "en"))
        }

    def bm25(self, passages: Mapping[str, str]) -> Run:
        folder = fresh_folder(WORK / "speed-index")
        stock.write_collection(folder, passages)
        stock.index(folder)
        return stock.search(folder, self.queries, 1000)

    def held(self, measure: str, ours: Run, theirs: Run) -> None:
        """Report whether quality holds. A document scores as its best passage."""
        values = []
        for run in (ours, theirs):
            best = {
                query: {key.rpartition("#")[0]: hits[key] for key in sorted(hits, key=hits.get)}
                for query, hits in run.items()
            }
            found = ir_measures.iter_calc([ir_measures.parse_measure(measure)], self.qrels, best)
            values.append([one.value for one in sorted(found)])
        gaps = np.subtract(*values)
        what = f"  {measure}: {np.mean(values[0]):.4f} against {np.mean(values[1]):.4f}"
        figure = f"{gaps.mean():+.4f} ± {1.96 * gaps.std(ddof=1) / len(gaps) ** 0.5:.4f}"
        report(what, figure, "no more than 0.005 lower", gaps.mean() >= -0.005)


def build(documents: int) -> None:
    cranfield, folder = Data("cranfield", documents), fresh_folder(WORK / "speed-stock")
    corpus = write_jsonl(WORK / "speed.jsonl", cranfield.documents)
    settings = [f"embed.model={stock.EMBEDDER}", "rerank.enabled=false", "synthetic.passages=0"]
    bench = Bench("speed", "--source", corpus, settings=settings, cache=None)
    ours = bench.build()
    ((rate,),) = bench.sql("SELECT computed / seconds FROM stage_totals WHERE stage = 'expand'")

    generator, sample = stock.Generator(), list(cranfield.passages().values())[:8]
    generator.generate(sample[:1], 1)
    size = min((1, 2, 4, 8), key=lambda n: timed(lambda: generator.generate(sample, n))[0])
    script = [sys.executable, "-m", "benchmarks.stock", corpus, folder, str(size)]
    theirs, _ = timed(lambda: subprocess.run(script, check=True))

    stock_rate = json.loads((folder / "rate.json").read_text())
    ratio("Doc2query", rate, stock_rate, f"passages/s, at batch {size}", 10)
    snapshot = next((bench.root / "snapshots").iterdir())
    generated = pq.read_table(snapshot / "expansions.parquet").to_pylist()
    queries = {row["key"]: " ".join(row["queries"]) for row in generated}
    expanded = {
        row["passage_id"]: f"{titled(row['title'], row['text'])} {queries[row['text_hash']]}"
        for row in pq.read_table(snapshot / "passages.parquet").to_pylist()
    }
    cranfield.held("AP", cranfield.bm25(expanded), stock.search(folder, cranfield.queries, 1000))
    ratio("Whole build", documents / ours, documents / theirs, "documents/s", 6)


def embedding() -> None:
    from sentence_transformers import SentenceTransformer

    cranfield, pinned = Data("cranfield"), hub.pin([stock.EMBEDDER], WORK, save=False)
    spec = embedder_spec(pinned[stock.EMBEDDER])
    fast = load_embedder(spec, RUNTIME)
    plain = SentenceTransformer(str(RUNTIME.checkpoint(spec.model)), device="cpu")
    passages, rates, runs = cranfield.passages(), [], []
    for encode in (lambda texts: fast.embed(texts, queries=False)[0], plain.encode):
        queries = encode(list(cranfield.queries.values()))
        seconds, vectors = timed(lambda encode=encode: encode(list(passages.values())))
        rates.append(len(passages) / seconds)
        scores = (dict(zip(passages, row, strict=True)) for row in (queries @ vectors.T).tolist())
        runs.append(dict(zip(cranfield.queries, scores, strict=True)))
    ratio("Embedding", *rates, "passages/s", 3.5)
    cranfield.held("nDCG@10", *runs)


def reranking() -> None:
    from sentence_transformers import CrossEncoder

    cranfield, model = Data("cranfield"), hub.pin([RERANKER], WORK, save=False)[RERANKER]
    fast = OnnxCrossEncoder(model, RUNTIME)
    plain = CrossEncoder(str(RUNTIME.checkpoint(model)), device="cpu")
    passages, rates, runs = cranfield.passages(), [], []
    first = cranfield.bm25(passages)
    top = [(query, key) for query, hits in first.items() for key in list(hits)[:RERANK_DEPTH]]
    pairs = [(cranfield.queries[query], passages[key]) for query, key in top]
    for score in (fast.score, plain.predict):
        score(pairs[:2])
        seconds, scores = timed(lambda score=score: score(pairs))
        rates.append(len(pairs) / seconds)
        runs.append({query: dict(hits) for query, hits in first.items()})
        for (query, key), value in zip(top, scores, strict=True):
            runs[-1][query][key] = 1000 + float(value)
    ratio("Re-ranking", *rates, "pairs/s", 3)
    cranfield.held("nDCG@10", *runs)


def chunking() -> None:
    covid, nlp = Data("covid-qa"), stock.spacy_pipeline()
    cut(covid.documents[0]["text"], (), Chunk(), "en")
    megabytes = sum(len(one["text"].encode()) for one in covid.documents) / 1e6
    ours, theirs = timed(covid.passages), timed(lambda: stock.chunk(nlp, covid.documents))
    ratio("Chunking", megabytes / ours[0], megabytes / theirs[0], "MB/s", 40)
    covid.held("nDCG@10", covid.bm25(ours[1]), covid.bm25(theirs[1]))


def _index(folder: Path) -> None:
    from passagework.indexes.lucene_index import KEYS, ROWS, TEXT
    from passagework.indexes.lucene_writer import LuceneWriter, text_fields

    with LuceneWriter(folder / TEXT, text_fields("en", typed=False), LUCENE_PASSAGES) as writer:
        for file in (folder / "collection").iterdir():
            for batch in pyarrow.json.open_json(file):
                columns = {"passage_id": batch["id"], "contents": batch["contents"]}
                columns |= {"key": batch["id"].cast("int64"), "expansion": [""] * len(batch)}
                writer.add(pa.record_batch(columns))
        keys = writer.commit()
    for name in (KEYS, ROWS):
        np.save(folder / name.format(TEXT), keys)


def _search(folder: Path, queries: dict[str, str]) -> dict[str, np.ndarray]:
    from collections import Counter

    from passagework.indexes.lucene_index import TEXT, LuceneIndex

    index = LuceneIndex(folder, TEXT, "en")
    return {
        key: index.search(Counter(index.terms(text)), RUN_DEPTH, 0.9, 0.4).scores[:RUN_DEPTH]
        for key, text in queries.items()
    }


def lucene() -> None:
    """Each side starts its own JVM, and indexes the text in two fields."""

    def in_child[T](work: Callable[..., T], *arguments: object) -> tuple[float, T]:
        with process_pool(1) as pool:
            pool.submit(int).result()  # The child imports this file.
            return timed(pool.submit(work, *arguments).result)

    folder, count = fresh_folder(WORK / "speed-lucene"), LUCENE_PASSAGES
    passages = {str(number): text for number, text in enumerate(made_up_texts(count, 4, 8))}
    stock.write_collection(folder, passages, "words")
    ours, theirs = in_child(_index, folder), timed(lambda: stock.index(folder, "-fields", "words"))
    ratio("Lucene indexing", count / ours[0] / 1e3, count / theirs[0] / 1e3, "thousand/s", 1)
    queries = {one["_id"]: one["text"] for one in read_jsonl(data("scifact") / "queries.jsonl")}
    ours_seconds, scores = in_child(_search, folder, queries)
    seconds, run = timed(lambda: stock.search(folder, queries, RUN_DEPTH))
    ratio("Batch search", len(queries) / ours_seconds, len(queries) / seconds, "queries/s", 1)
    # Anserini rounds to four places, and nudges ties apart.
    same = sum(
        len(found) == len(run[key]) and np.allclose(found, list(run[key].values()), atol=2e-3)
        for key, found in scores.items()
    )
    report("  queries with the same scores", str(same), str(len(queries)), same == len(queries))


def main() -> None:
    parts = {part.__name__: part for part in (embedding, reranking, chunking, lucene)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join([*parts, "build"]))
    parser.add_argument("--documents", type=int, default=140, metavar="N")
    arguments = parser.parse_args()
    parts["build"] = lambda: build(arguments.documents)
    quiet_transformers()
    for name in arguments.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
