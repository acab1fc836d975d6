"""Is the agent handed the answer? `python -m benchmarks.answers [lexical] [ideas] [models]`.

The builds are given no judgments. Defaults were chosen on the questions at even positions, so the
others are also shown on their own.
"""

import sys
import time
from collections.abc import Iterable
from typing import Any

import numpy as np

import passagework
from benchmarks.common import ONE_STEP, OUTPUTS, Bench, data, read_jsonl, report, with_interval
from passagework.evaluation.answers import Handed, answer_words, answered, page_recall
from passagework.hits import Hit
from passagework.workspace.recipe_file import changed, read_recipe, recipe_text

FILES = {"aws-docs": "files.tar.gz", "financebench": "files"}
AIMS = {
    ("aws-docs", "answer handed over"): (0.86, 0.92),
    ("aws-docs", "right document first"): (0.72, 0.80),
    ("financebench", "page recall at 10"): (0.45, 0.55),
}
BUDGET = 1250
# Neither set has a scanned page that a question is about.
NO_OCR = "ocr.enabled=false"


def measured(question: dict[str, Any], hits: list[Hit]) -> dict[str, float]:
    docid = question["docid"]
    scores = {"right document first": float(bool(hits) and hits[0].docid == docid)}
    if "pages" in question:
        pages = {(docid, page) for page in question["pages"]}
        return scores | {"page recall at 10": page_recall(((h.docid, h.page) for h in hits), pages)}
    wanted = {docid: [answer_words(question["answer"])]}
    return scores | {"answer handed over": answered(map(Handed, hits), wanted, BUDGET)}


def built(name: str, preset: str, *settings: str) -> Bench:
    options = "--source", data(name) / FILES[name], "--preset", preset
    bench = Bench(
        f"{name}-{preset}", *options, settings=[NO_OCR, ONE_STEP, *settings], cache=OUTPUTS
    )
    bench.build()
    return bench


def show(name: str, bench: Bench, systems: Iterable[str], label: str = "", aim: int = 0) -> None:
    corpus, questions = passagework.open(bench.root), read_jsonl(data(name) / "questions.jsonl")
    for system in systems:
        rows = [measured(one, corpus.search(one["text"], 100, system)) for one in questions]
        for measure in rows[0]:
            values = np.array([row[measure] for row in rows])
            what = f"{name}, {label or system}: {measure}"
            figure = "; not chosen on: ".join(
                with_interval(some, 2) for some in (values, values[1::2])
            )
            if system == "best" and (aims := AIMS.get((name, measure))):
                report(what, figure, f"at least {aims[aim]}", bool(values.mean() >= aims[aim]))
            else:
                report(what, figure)


def lexical() -> None:
    for name in FILES:
        show(name, built(name, "lexical"), ["best"])


def cost(name: str, bench: Bench, label: str) -> None:
    """Of cutting and indexing, and of a search for ten hits."""
    stages = "stage IN ('chunk', 'passages', 'lucene', 'document_index')"
    last = "snapshot_id = (SELECT max(snapshot_id) FROM snapshots)"
    ((seconds,),) = bench.sql(f"SELECT sum(seconds) FROM stage_totals WHERE {stages} AND {last}")
    snapshot = max((bench.root / "snapshots").iterdir())
    files = (path for index in ("lucene", "document_index") for path in snapshot.glob(f"{index}/*"))
    size = sum(path.stat().st_size for path in files) / 1e6
    corpus, times = passagework.open(bench.root), []
    for question in 10 * read_jsonl(data(name) / "questions.jsonl"):
        began = time.perf_counter()
        corpus.search(question["text"])
        times.append(1000 * (time.perf_counter() - began))
    report(f"{name}, {label}: cost", f"{seconds:.0f} s, {size:.0f} MB, {np.median(times):.1f} ms")


def ideas() -> None:
    """Each row adds one idea to the row before."""
    keys = "mixed_languages", "chunk.structure", "lexical.enabled", "document.enabled"
    untuned = "tune.enabled=false", "synthetic.passages=0"
    for name in FILES:
        bench = built(name, "lexical", *untuned, *(f"{key}=false" for key in keys))
        show(name, bench, ["bm25"], "BM25")
        cost(name, bench, "BM25")
        path = bench.root / "recipe.yaml"
        settings = [*(f"{key}=true" for key in keys), "systems.words.retrievers=lexical"]
        path.write_text(recipe_text(changed(read_recipe(path), settings)))
        bench.build()
        show(name, bench, ["bm25"], "passages along the structure")
        show(name, bench, ["words"], "words as typed")
        show(name, bench, ["lexical"], "the document's score")
        cost(name, bench, "all three")


def models() -> None:
    # Doc2query would take hours for each set on two cores.
    for name in FILES:
        bench = built(name, "cpu", "expand.enabled=false")
        show(name, bench, ["dense", "hybrid", "hybrid+rerank", "best"], aim=1)


PARTS = {part.__name__: part for part in (lexical, ideas, models)}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
