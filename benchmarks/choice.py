"""Choosing `best` without judgments, scored by the judgments: `python -m benchmarks.choice`.

Each way picks among 36 fusions of `lexical`, the document's score and the `cpu` preset's embedder.
A paraphrase is the one of four generated questions that shares fewest words with its passage. The
simulated agent opens 80% of the relevant hits in its top five and 10% of the others, and half of
the queries choose for the other half.
"""

import random
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.answers import built
from benchmarks.common import WHOLE, WORK, data, judged, read_jsonl, report
from passagework.corpus import open_for_use
from passagework.evaluation.answers import answer_words, words_in
from passagework.evaluation.judgments import SYNTHETIC, Judged, load_judged
from passagework.evaluation.synthetic import excerpt, keywords
from passagework.models import doc2query, hub
from passagework.models.memo import Memos
from passagework.models.runtime import Runtime
from passagework.ranking.request import Request
from passagework.ranking.searcher import Searcher
from passagework.systems import System
from passagework.tuning.trials import Trials
from passagework.tuning.tuner import leads
from passagework.workspace.root import Workspace

PASSAGES, QUERIES, SAMPLES = 120, 300, 4
_BM25 = ((1.2, 0.75), (0.9, 0.4), (3.8, 0.87))
_DOCUMENT, _DENSE = (0, 0.75), (0, 0.5, 1, 1.5, 2.5, 4)
# How likely a simulated agent is to open a relevant hit among the first five, and any other.
_OPENS = {True: 0.8, False: 0.1}
_WRITER = "google/flan-t5-small"
_OFF = "expand.enabled=false", "rerank.enabled=false", "tune.enabled=false"


def systems(default: System) -> list[System]:
    """The default comes first, and the others are in the same order for every set."""
    lexical, document, dense = default.retrievers
    found = [default]
    for (k1, b), *weights in product(_BM25, _DOCUMENT, _DENSE):
        others = [
            one.model_copy(update={"weight": w})
            for one, w in zip((document, dense), weights, strict=True)
            if w
        ]
        found.append(System(retrievers=(lexical.model_copy(update={"k1": k1, "b": b}), *others)))
    return found


def scores(searcher: Searcher, queries: list[Judged], tried: list[System]) -> np.ndarray:
    found = Trials(searcher, queries, WORK).fused(tried)
    return np.array([found[system] for system in tried])


def winner(values: np.ndarray, *, generated: bool) -> int:
    """As in tuning, the default stays unless another clearly leads it."""
    best = int(values.mean(axis=1).argmax())
    return best if leads(values[best], values[0], generated_queries=generated) else 0


def generated(searcher: Searcher, root: Path) -> Iterator[tuple[str, list[Judged]]]:
    rows = np.random.default_rng(0).choice(len(searcher.catalog), PASSAGES, replace=False)
    texts = [excerpt(text, text) for text in searcher.lucene.contents(rows)]
    docids = searcher.catalog.docids(searcher.catalog.document_of[rows])

    def asked(queries: list[str]) -> list[Judged]:
        pairs = enumerate(zip(queries, docids, strict=True))
        return [
            Judged(SYNTHETIC, str(n), query, {docid: 1}) for n, (query, docid) in pairs if query
        ]

    yield (
        "keywords",
        asked([keywords(searcher.lucene, t, texts[n - 1], t) for n, t in enumerate(texts)]),
    )
    model = hub.pin([_WRITER], root, save=False)[_WRITER]
    spec = doc2query.GeneratorSpec(
        model=model, prompt=doc2query.default_prompt(model), queries=SAMPLES, seed=0
    )
    with closing(doc2query.load_generator(spec, Runtime(root))) as generator:
        written = [one.queries or [""] for one in generator.generate(texts)]
    yield "questions", asked([some[0] for some in written])

    def overlap(question: str, text: str) -> float:
        words = answer_words(question)
        return len(words & words_in(text)) / len(words) if len(words) >= 3 else 2

    least = [
        min(some, key=lambda q: overlap(q, text)) for some, text in zip(written, texts, strict=True)
    ]
    yield "paraphrases", asked(least)


def opened(searcher: Searcher, queries: list[Judged], default: System) -> list[Judged]:
    rng, found = random.Random(0), []
    for one in queries:
        shown, _ = Request(searcher, one.query).documents(default, 5)
        read = [d for d in shown if rng.random() < _OPENS[one.qrels.get(d, 0) > 0]]
        found.append(replace(one, qrels=dict.fromkeys(read, 1), evidence={}))
    return found


def measured(name: str, root: Path) -> tuple[np.ndarray, dict[str, float]]:
    """Each system's mean nDCG@10, and that of each way's pick."""
    workspace = Workspace(root)
    snapshot = workspace.snapshot(workspace.current().snapshot_id)
    searcher = open_for_use(workspace, snapshot, Memos())
    queries = [
        one for one in load_judged(snapshot.folder / "judgments.parquet") if one.query_set == "test"
    ]
    queries = queries[:: len(queries) // QUERIES or 1] or [
        Judged("test", str(n), one["text"], {one["docid"]: 1})
        for n, one in enumerate(read_jsonl(data(name) / "questions.jsonl"))
    ]
    tried = systems(default := searcher.system("hybrid"))
    truth = scores(searcher, queries, tried)
    means, lexical = truth.mean(axis=1), scores(searcher, queries, [searcher.system("lexical")])
    picks = {"lexical": float(lexical.mean()), "the default": means[0]}
    for way, some in generated(searcher, root):
        picks[way] = means[winner(values := scores(searcher, some, tried), generated=True)]
        if way == "keywords":
            weights = [[one.weight for one in system.retrievers] for system in tried]
            alike = [n for n, own in enumerate(weights) if own == weights[0]]
            picks["keywords, for k1 and b alone"] = means[
                alike[winner(values[alike], generated=True)]
            ]
    clicks, crossed = opened(searcher, queries, default), []
    for half in (0, 1):  # Each half's log chooses for the other.
        logged = [one for one in clicks[half::2] if one.qrels]
        crossed.append(
            truth[winner(scores(searcher, logged, tried), generated=False), 1 - half :: 2]
        )
    picks["what simulated agents opened"] = float(np.concatenate(crossed).mean())
    return means, picks


def show(roots: Mapping[str, Path]) -> None:
    results = {name: measured(name, root) for name, root in roots.items()}
    for name, (means, picks) in results.items():
        regrets = [other.max() - other for left, (other, _) in results.items() if left != name]
        picks["a prior from the other sets"] = means[np.mean(regrets, axis=0).argmin()]
        report(f"{name}: the best in hindsight", f"{means.max():.3f}")
        for way, value in picks.items():
            met = bool(value >= max(means.max() - 0.01, picks["lexical"]))
            report(f"  {way}", f"{value:.3f}", f"{value - means.max():+.3f}", met)


if __name__ == "__main__":
    abstracts = {"cranfield": (), "scifact": (WHOLE,), "covid-qa": ()}
    roots = {n: judged(f"choice-{n}", n, "cpu", *_OFF, *more).root for n, more in abstracts.items()}
    show(roots | {name: built(name, "cpu", *_OFF).root for name in ("aws-docs", "financebench")})
