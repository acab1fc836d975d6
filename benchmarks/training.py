"""Each trainable part against its aim, on queries that it was not trained on.

python -m benchmarks.training [doc2query] [reranker] [reformulator] [navigator]
"""

import random
import sys
from pathlib import Path

from benchmarks import common
from benchmarks.common import OUTPUTS, WHOLE, Bench, data, judged, report
from passagework.evaluation.paired import against_baseline
from passagework.judgments.qrels import read_qrels
from passagework.workspace.trained import read_record

UNTUNED = WHOLE, "tune.enabled=false"
# Two generators over all 5,183 abstracts take three hours of one core.
EXPANDED_DOCUMENTS = 1500


def scifact(name: str, *settings: str, corpus: Path | None = None) -> Bench:
    settings = *UNTUNED, *settings
    return judged(
        f"train-{name}", "scifact", "lexical", *settings, sets="train test", corpus=corpus
    )


def scifact_sample() -> Path:
    """Every judged abstract, and others at random."""
    folder = data("scifact")
    qrels = [read_qrels(path) for path in folder.glob("qrels/*.tsv")]
    wanted = {docid for one in qrels for grades in one.values() for docid in grades}
    documents = common.read_jsonl(folder / "corpus.jsonl.gz")
    random.Random(0).shuffle(documents)
    documents.sort(key=lambda document: document["_id"] not in wanted)
    return common.write_jsonl(common.WORK / "scifact-sample.jsonl", documents[:EXPANDED_DOCUMENTS])


def scores(bench: Bench, model: str, system: str, measure: str, query_set: str) -> list[float]:
    query = """
        SELECT value FROM training_scores
        WHERE model = ? AND system = ? AND measure = ? AND query_set = ? ORDER BY query_id
    """
    return [value for (value,) in bench.sql(query, f"trained/{model}", system, measure, query_set)]


def against(what: str, ours: list[float], theirs: list[float], ratio: float | None = 1) -> None:
    (test,) = against_baseline(theirs, [ours])
    value, baseline = sum(ours) / len(ours), sum(theirs) / len(theirs)
    interval = f"{test['difference']:+.3f} ({test['ci_low']:+.3f} to {test['ci_high']:+.3f})"
    figure = f"{value:.3f} against {baseline:.3f}, {interval}, {value / baseline:.3f} times"
    aim = "" if ratio is None else "above" if ratio == 1 else f"{ratio} times"
    met = None if ratio is None else value > ratio * baseline
    report(f"{what}, {len(ours)} queries", figure, aim, met)


def on_new_abstracts(bench: Bench, model: str) -> None:
    """Over half of the test claims cite an abstract that a training claim cites too."""
    train, test = (read_qrels(data("scifact") / "qrels" / f"{n}.tsv") for n in ("train", "test"))
    record = read_record(bench.root / "trained" / model)
    cited = {docid for one in record.trained_on for docid in train[one.query_id]}
    query = """
        SELECT query_id, value FROM training_scores
        WHERE model = ? AND system = ? AND measure = 'nDCG@10' AND query_set = 'test' ORDER BY ALL
    """
    rows = (bench.sql(query, f"trained/{model}", system) for system in ("trained", "untrained"))
    ours, theirs = ([value for q, value in one if cited.isdisjoint(test[q])] for one in rows)
    against("On abstracts that no training claim cites, against untrained", ours, theirs, None)


def doc2query() -> None:
    bench = scifact("doc2query", "expand.queries=5", corpus=scifact_sample())
    bench.train("doc2query")
    ours, *baselines = (
        scores(bench, "doc2query-1", system, "nDCG@10", "test")
        for system in ("trained", "bm25", "untrained")
    )
    for name, theirs in zip(("bm25", "the untrained generator"), baselines, strict=True):
        against(f"Doc2query, nDCG@10 against {name}", ours, theirs)
    on_new_abstracts(bench, "doc2query-1")
    for generator, copied, new in bench.sql("SELECT generator, copied, new FROM generated_terms"):
        report(f"Terms of the {generator} generator, copied and new", f"{copied:,} and {new:,}")


def reranker() -> None:
    bench = scifact("reranker")
    bench.train("reranker")
    ours, untrained, first = (
        scores(bench, "reranker-1", system, "nDCG@10", "test")
        for system in ("trained", "untrained", "no re-ranking")
    )
    against("Re-ranker, nDCG@10 against the untrained one", ours, untrained, 1.05)
    against("Re-ranker, nDCG@10 against BM25 alone", ours, first, None)
    on_new_abstracts(bench, "reranker-1")


def reformulator() -> None:
    bench = scifact("reformulator")
    bench.train("reformulator", "--agents", 1)
    bench.train("reformulator")
    for measure, aim in (("R@40", 1), ("nDCG@10", None)):
        one = scores(bench, "reformulator-1", "trained", measure, "test")
        several, plain, rm3 = (
            scores(bench, "reformulator-2", system, measure, "test")
            for system in ("trained", "bm25", "bm25 with RM3")
        )
        against(f"One agent, {measure} against BM25", one, plain, None)
        for name, theirs in (("BM25", plain), ("RM3", rm3), ("one agent", one)):
            against(f"Four agents, {measure} against {name}", several, theirs, aim)


def navigator() -> None:
    source = "--source", data("wikispeedia") / "corpus.jsonl.gz", "--preset", "lexical"
    settings = WHOLE, "embed.enabled=true", "synthetic.passages=0"
    bench = Bench("train-navigator", *source, settings=settings, cache=OUTPUTS)
    bench.build()
    for number, flags in enumerate(([], ["--q-learning"]), 1):
        bench.train("navigator", *flags)
        for measure, aim in (("success", 1.25), ("visited", None)):
            baselines = "most similar link", "most similar link, with BM25"
            ours, *others = (
                scores(bench, f"navigator-{number}", system, measure, "synthetic")
                for system in ("trained", *baselines)
            )
            for name, theirs in zip(baselines, others, strict=True):
                against(
                    " ".join(["Navigator", *flags, measure, "against", name]), ours, theirs, aim
                )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (doc2query, reranker, reformulator, navigator)}
    for name in sys.argv[1:] or parts:
        parts[name]()
