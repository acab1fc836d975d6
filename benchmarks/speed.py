"""Each stage beside the fastest ordinary way to run it, and then beside the plain way.

    python -m benchmarks.speed [PART...] [--documents N]

Both sides have the same models, input, settings and cores. The part `build` is the whole default
build, on N of Cranfield's documents. Doc2query alone is in `benchmarks.expansion`.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.json
import pyarrow.parquet as pq

from benchmarks import peer_environment, stock
from benchmarks.common import WORK, Bench, data, made_up_texts, read_jsonl, report, write_jsonl
from benchmarks.model_speed import RUNTIME, embedding, reranking
from benchmarks.sides import Data, ratio, timed
from passagework.build.model_trials import trials
from passagework.build.setup import resolve_setup
from passagework.evaluation.measures import RUN_DEPTH
from passagework.models import hub
from passagework.models.doc2query import default_prompt
from passagework.models.runtime import quiet_transformers
from passagework.recipe import Chunk, Recipe
from passagework.schemas import titled
from passagework.text.passages import cut
from passagework.workers import process_pool
from passagework.workspace.files import fresh_folder, install_once
from passagework.workspace.root import Workspace

LUCENE_PASSAGES = 50_000
# spaCy's whole pipeline would take minutes on all of COVID-QA's papers.
PIPELINE_PAPERS = 15


def _chain(way: str, recipe: Recipe, corpus: Path) -> tuple[float, Path]:
    """The seconds that a script takes with the recipe's models, and the folder of its indexes."""
    names = [recipe.expand.model, recipe.embed.model[0].name]
    models = hub.pin(names, WORK, save=False)
    generator, embedder = (RUNTIME.checkpoint(models[name]) for name in names)
    if way == "fastest":
        convert = partial(stock.convert_generator, generator)
        generator = install_once(WORK / "peer-models" / Path(names[0]).name, convert)
        embedder = peer_environment.converted(names[1], embedder)
    folder, prompt = fresh_folder(WORK / f"speed-{way}"), default_prompt(models[names[0]])
    job = stock.Job(corpus, folder, generator, prompt, recipe.expand.queries, embedder)
    (folder / "job.json").write_text(json.dumps(job, default=str))
    script = [sys.executable, "-m", "benchmarks.stock", way, folder / "job.json"]
    return timed(lambda: subprocess.run(script, check=True))[0], folder


def build(documents: int) -> None:
    cranfield = Data("cranfield", documents)
    corpus = write_jsonl(WORK / "speed.jsonl", cranfield.documents)
    bench = Bench("speed", "--source", corpus, settings=[], cache=None)
    recipe = Workspace(bench.root).recipe()
    for trial in trials(recipe, resolve_setup(recipe, bench.root, save=False)[0], RUNTIME).values():
        trial()  # No side's time includes downloading or converting.
    ours = bench.build()
    snapshot = Path(json.loads(bench.run("status", "--json").stdout)["path"])
    generated = pq.read_table(snapshot / "expansions.parquet").to_pylist()
    queries = {row["key"]: row["queries"] for row in generated}
    expanded = {
        row["passage_id"]: " ".join(
            [titled(row["title"], row["text"]), *queries.get(row["text_hash"], ())]
        )
        for row in pq.read_table(snapshot / "passages.parquet").to_pylist()
    }
    run = cranfield.bm25(expanded)
    for way, aim in (("fastest", 1), ("plain", 8)):
        theirs, folder = _chain(way, recipe, corpus)
        ratio(f"Whole build, {way} chain", documents / ours, documents / theirs, "documents/s", aim)
        cranfield.held("AP", run, stock.search(folder, cranfield.queries, RUN_DEPTH))


def chunking() -> None:
    def rate(papers: Data, seconds: float) -> float:
        return sum(len(one["text"].encode()) for one in papers.documents) / 1e6 / seconds

    covid = Data("covid-qa")
    cut("It loads spaCy. That is not timed.", (), Chunk(), "en")
    ours = rate(covid, timed(covid.passages)[0])
    for name, nlp, papers, aim in (
        ("sentencizer", stock.sentencizer(), covid, 1),
        ("en_core_web_sm", stock.spacy_pipeline(), Data("covid-qa", PIPELINE_PAPERS), None),
    ):
        seconds, passages = timed(partial(stock.chunk, nlp, papers.documents))
        ratio(f"Chunking, {name}", ours, rate(papers, seconds), "MB/s", aim)
        papers.held("nDCG@10", papers.bm25(papers.passages()), papers.bm25(passages))


def _index(folder: Path) -> None:
    from passagework.indexes.lucene_index import KEYS, ROWS, TEXT
    from passagework.indexes.lucene_writer import LuceneWriter, text_fields

    with LuceneWriter(folder / TEXT, text_fields("en", typed=False)) as writer:
        for file in (folder / "collection").iterdir():
            for batch in pyarrow.json.open_json(file):
                columns = {"passage_id": batch["id"], "contents": batch["contents"]}
                columns |= {"key": batch["id"].cast("int64"), "expansion": [""] * len(batch)}
                writer.add(pa.record_batch(columns))
        keys = writer.commit()
    for name in (KEYS, ROWS):
        np.save(folder / name.format(TEXT), keys)


def _search(folder: Path, queries: dict[str, str]) -> Path:
    """Look up each hit's id and write a run file, as Anserini does and as our evaluation does."""
    from collections import Counter

    from passagework.evaluation.runs import run_lines
    from passagework.indexes.lucene_index import TEXT, LuceneIndex

    index, ids = LuceneIndex(folder, TEXT, "en"), pa.ipc.open_file(folder / "ids.arrow").read_all()
    with (folder / "ours.trec").open("w") as file:
        for key, text in queries.items():
            found = index.search(Counter(index.terms(text)), RUN_DEPTH, 0.9, 0.4)
            named = ids["id"].take(found.rows[:RUN_DEPTH]).to_pylist()
            file.write(run_lines(key, named, found.scores[:RUN_DEPTH], "bm25"))
    return folder / "ours.trec"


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
    pyarrow.feather.write_feather(pa.table({"id": list(passages)}), folder / "ids.arrow")
    seconds, path = in_child(_search, folder, queries)
    rate, run = len(queries) / seconds, stock.read_run(path, queries)
    # Anserini reads a hit's id from its stored fields, which is faster with no text among them.
    stock.write_collection(lean := fresh_folder(WORK / "speed-lean"), passages)
    stock.index(lean, stored=False)
    for name, place in (("no text stored", lean), ("text stored", folder)):
        seconds, path = timed(partial(stock.write_run, place, queries, RUN_DEPTH))
        ratio(f"Batch search, {name}", rate, len(queries) / seconds, "queries/s", 1)
    # Anserini rounds to four places, and both nudge ties apart.
    same = sum(
        len(hits) == len(run[key])
        and np.allclose(list(hits.values()), list(run[key].values()), atol=2e-3)
        for key, hits in stock.read_run(path, queries).items()
    )
    report("  queries with the same scores", str(same), str(len(queries)), same == len(queries))


def main() -> None:
    parts = {part.__name__: part for part in (embedding, reranking, chunking, lucene)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join([*parts, "build"]))
    parser.add_argument("--documents", type=int, default=100, metavar="N")
    arguments = parser.parse_args()
    parts["build"] = lambda: build(arguments.documents)
    quiet_transformers()
    for name in arguments.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
