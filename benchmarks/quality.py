"""Quality against published figures and our aims: `python -m benchmarks.quality [PART...]`.

Defaults were chosen on SciFact's training queries and on the other sets' queries at even
positions, so the queries at odd positions are also shown on their own.
"""

import sys

import numpy as np

from benchmarks.common import WHOLE, Bench, data, judged, read_jsonl, report, with_interval

HIDDEN, UNTUNED = "tune.query_set=synthetic", "tune.enabled=false"
# Doc2query and re-ranking take an hour on the larger sets on two cores.
EMBEDDERS_ONLY = ("expand.enabled=false", "rerank.enabled=false")
PLAIN = ("chunk.structure=false", "lexical.enabled=false", "document.enabled=false")
TWO_EMBEDDERS = "embed.model=[sentence-transformers/all-MiniLM-L6-v2, intfloat/e5-small-v2]"


def near(what: str, value: float, published: float, within: float) -> None:
    report(what, f"{value:.4f}", f"{published} within {within}", abs(value - published) <= within)


def at_least(what: str, value: float, aim: float) -> None:
    report(what, f"{value:.4f}", f"at least {aim}", value >= aim)


def by_query(bench: Bench, dataset: str, system: str, step: int = 1) -> np.ndarray:
    """nDCG@10 of each judged test query, or with a step of 2 of those at odd positions."""
    asked = "system = ? AND query_set = 'test' AND measure = 'nDCG@10'"
    values = dict(bench.sql(f"SELECT query_id, value FROM query_scores WHERE {asked}", system))
    queries = read_jsonl(data(dataset) / "queries.jsonl")[step - 1 :: step]
    return np.array([values[one["_id"]] for one in queries if one["_id"] in values])


def held_out(bench: Bench, dataset: str, step: int = 2) -> float:
    """Report each system on the queries that no default was chosen on. Returns `best`'s mean."""
    best = by_query(bench, dataset, "best", step)
    for system, everywhere in bench.scores().items():
        values = by_query(bench, dataset, system, step)
        lead = f"; best leads by {with_interval(best - values)}" if any(best != values) else ""
        figure = f"{everywhere:.3f}; not chosen on: {with_interval(values)}{lead}"
        report(f"{dataset}: {system} nDCG@10", figure)
    return float(best.mean())


def beside_fixed(name: str, scores: dict[str, float]) -> None:
    fixed = max((system for system in scores if system != "best"), key=scores.__getitem__)
    at_least(
        f"{name}: best ({scores['best']:.4f}) minus {fixed}", scores["best"] - scores[fixed], -0.01
    )


def lexical() -> None:
    scifact = judged("scifact-lexical", "scifact", "lexical", WHOLE, "tune.enabled=false")
    near("SciFact: bm25 nDCG@10", scifact.scores()["bm25"], 0.6789, 0.002)
    near("SciFact: bm25 R@100", scifact.scores("R@100")["bm25"], 0.9253, 0.002)

    raw = data("cacm") / "raw"
    inputs = ["--source", raw / "cacm.tar.gz", "--queries", raw / "topics.cacm.txt"]
    for syntax in ("web", "plain"):
        settings = [
            WHOLE,
            "ingest.id_from_stem=true",
            "tune.enabled=false",
            f"query_syntax={syntax}",
        ]
        settings.append("systems.rm3.retrievers={kind: bm25, rm3: true}")
        options = [*inputs, "--qrels", raw / "qrels.cacm.txt", "--preset", "lexical"]
        cacm = Bench("cacm-raw", *options, settings=settings, cache=None)
        cacm.build()
        scores = cacm.scores("AP", "qrels.cacm")
        near(f"CACM, raw files, {syntax} syntax: bm25 AP", scores["bm25"], 0.3123, 0.005)
        if syntax == "plain":
            near("CACM, raw files, plain syntax: RM3 AP", scores["rm3"], 0.3648, 0.01)
        else:
            report("CACM, raw files, web syntax: RM3 AP", f"{scores['rm3']:.4f}")

    for language in ("en", "de", "zh"):
        settings = [f"language={language}", "tune.enabled=false"]
        xquad = judged("xquad", f"xquad-{language}", "lexical", *settings)
        at_least(f"XQuAD {language}: bm25 nDCG@10", xquad.scores()["bm25"], 0.93)


def covid() -> None:
    """What passages and tuning add to BM25 alone."""
    passages = judged("covid-passages", "covid-qa", "lexical", *PLAIN, UNTUNED).scores()["bm25"]
    tuned = judged("covid-whole", "covid-qa", "lexical", *PLAIN, WHOLE).scores()
    hidden = judged("covid-hidden", "covid-qa", "lexical", *PLAIN, WHOLE, HIDDEN).scores()
    whole = tuned["bm25"]
    at_least(f"COVID-QA: passages ({passages:.4f}) minus whole documents", passages - whole, 0.08)
    at_least(f"COVID-QA, whole: best ({tuned['best']:.4f}) minus bm25", tuned["best"] - whole, 0.03)
    at_least(f"The same, judgments hidden ({hidden['best']:.4f})", hidden["best"] - whole, 0.02)


def cranfield() -> None:
    bench = judged("cranfield", "cranfield", "cpu", "expand.enabled=false")
    at_least("Cranfield: best nDCG@10, cross-validated", held_out(bench, "cranfield"), 0.46)
    beside_fixed("Cranfield", bench.scores())


def doc2query() -> None:
    ap = judged("cranfield-expanded", "cranfield", "cpu", UNTUNED).scores("AP")
    gain = ap["bm25+doc2query"] - ap["bm25"]
    report("Cranfield: AP of bm25+doc2query minus bm25", f"{gain:.4f}", "above 0", gain > 0)


def hidden() -> None:
    # The re-ranker plays no part in tuning on generated queries.
    scores = judged("cranfield-hidden", "cranfield", "cpu", HIDDEN, *EMBEDDERS_ONLY).scores()
    at_least(
        "Cranfield, judgments hidden: best minus hybrid", scores["best"] - scores["hybrid"], -0.005
    )


def scifact() -> None:
    bench = judged("scifact", "scifact", "cpu", WHOLE, *EMBEDDERS_ONLY, sets="train test")
    near("SciFact: granite-embedding-small-english-r2", bench.scores()["dense"], 0.755, 0.01)
    at_least("SciFact: best nDCG@10, tuned on train", held_out(bench, "scifact", step=1), 0.77)
    beside_fixed("SciFact", bench.scores())


def no_loss(*datasets: str) -> None:
    """The preset against BM25 with MiniLM and E5, or for other languages against BM25 alone."""
    for dataset in datasets or ("covid-qa", "xquad-en", "xquad-de", "xquad-zh"):
        bench = judged(dataset, dataset, "cpu", UNTUNED, *EMBEDDERS_ONLY)
        held_out(bench, dataset)
        baseline = by_query(bench, dataset, "bm25", 2)
        if dataset in ("covid-qa", "xquad-en"):
            settings = UNTUNED, *EMBEDDERS_ONLY, *PLAIN, TWO_EMBEDDERS
            baseline = by_query(judged("plain", dataset, "cpu", *settings), dataset, "best", 2)
        gains = by_query(bench, dataset, "best", 2) - baseline
        what = f"{dataset}: best minus the baseline ({baseline.mean():.3f})"
        report(what, with_interval(gains), "no loss", bool(gains.mean() >= 0))


def cacm() -> None:
    beside_fixed("CACM", judged("cacm", "cacm", "cpu", WHOLE, *EMBEDDERS_ONLY).scores())


def colbert() -> None:
    settings = [WHOLE, *EMBEDDERS_ONLY, "colbert.enabled=true"]
    scores = judged("scifact-colbert", "scifact", "cpu", *settings, sets="train test").scores()
    near("SciFact: ColBERTv2 nDCG@10", scores["colbert"], 0.693, 0.02)
    at_least("SciFact with ColBERTv2 too: best nDCG@10, tuned on train", scores["best"], 0.77)
    beside_fixed("SciFact with ColBERTv2", scores)


PARTS = {
    part.__name__: part
    for part in (lexical, covid, cranfield, doc2query, hidden, scifact, no_loss, cacm, colbert)
}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
