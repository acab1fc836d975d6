"""Every method that has a trained model to hand, on Cranfield, with its cost.

No output of an earlier benchmark is reused, so that the workspace records a first build's times.
"""

import json
from collections import defaultdict

from benchmarks.common import WORK, Bench, data, judged, read_jsonl, write_jsonl
from benchmarks.quality import PLAIN, TWO_EMBEDDERS

MINILM, E5 = "all-MiniLM-L6-v2", "e5-small-v2"
HYBRID = [{"kind": "bm25", "doc2query": 1}, "dense", {"kind": "dense", "model": E5}]
SYSTEMS = {
    "rm3": {"retrievers": {"kind": "bm25", "rm3": True}},
    "rocchio": {"retrievers": {"kind": "dense", "rocchio": True}},
    "hybrid-rrf": {"retrievers": HYBRID, "fusion": "rrf"},
    "hybrid+blend": {"retrievers": HYBRID, "rerank": {"blend": 0.5}},
}
_LEXICAL, _DENSE = ["lucene"], [MINILM, E5]
_HYBRID = ["lucene", "expand", *_DENSE]
# What each system needs built: a stage, or an embedder.
NEEDS = {
    "bm25": _LEXICAL,
    "rm3": _LEXICAL,
    "bm25+doc2query": ["lucene", "expand"],
    "doc2query--": ["lucene", "expand", "filter"],
    f"dense:{MINILM}": [MINILM],
    f"dense:{E5}": [E5],
    "rocchio": [MINILM],
    "dense+doc2query": [MINILM, "expand", "embed_queries"],
    "colbert": ["colbert", "colbert_index"],
    "dense": _DENSE,
    "hybrid": _HYBRID,
    "hybrid-rrf": _HYBRID,
    "hybrid+q2q": _HYBRID,
    "hybrid+rerank": _HYBRID,
    "hybrid+blend": _HYBRID,
}
FOLDERS = {
    "lucene": "lucene",
    MINILM: f"faiss/{MINILM}",
    E5: f"faiss/{E5}",
    "embed_queries": f"faiss/{MINILM}+queries",
    "colbert": "colbert",
}


def first_pass_seconds(*benches: Bench) -> dict[str, float]:
    """For each stage, the longest that any of these workspaces spent on it."""
    seconds: dict[str, float] = defaultdict(float)
    query = "SELECT stage, list(seconds ORDER BY shard) FROM stage_runs GROUP BY stage"
    for bench in benches:
        for stage, shards in bench.sql(query):
            # At this size each embedder has one shard.
            split = {"embed": _DENSE, "embed_queries": [stage]}.get(stage)
            for name, value in (
                zip(split, shards, strict=False) if split else [(stage, sum(shards))]
            ):
                seconds[name] = max(seconds[name], value)
    return seconds


def row(bench: Bench, system: str, label: str, seconds: dict[str, float]) -> str:
    snapshot = next((bench.root / "snapshots").iterdir())
    folders = [snapshot / FOLDERS[need] for need in NEEDS[label] if need in FOLDERS]
    size = sum(path.stat().st_size for folder in folders for path in folder.iterdir())
    ((latency,),) = bench.sql("SELECT latency_ms FROM systems WHERE system = ?", system)
    quality = " | ".join(f"{bench.scores(measure)[system]:.3f}" for measure in ("nDCG@10", "AP"))
    built = sum(seconds[need] for need in NEEDS[label])
    return f"| `{label}` | {quality} | {latency:.0f} | {built:.0f} | {size / 1e6:.1f} |"


def convert_models(*settings: str) -> None:
    """Build on a few documents, so that no download or conversion counts as build time."""
    few = read_jsonl(data("cranfield") / "corpus.jsonl.gz")[:3]
    source = write_jsonl(WORK / "methods.jsonl", few)
    Bench("methods", "--source", source, settings=settings, cache=None).build()


def main() -> None:
    untuned = "tune.enabled=false"
    settings = ["expand.embed=true", "colbert.enabled=true", f"systems={json.dumps(SYSTEMS)}"]
    settings += [*PLAIN, TWO_EMBEDDERS, "rerank.depth=20", "rerank.blend=0"]
    rewriting = "rewrite={enabled: true, model: google/flan-t5-small}"
    convert_models(untuned, *settings)
    full = judged("methods", "cranfield", "cpu", untuned, rewriting, *settings, cache=None)
    filtering = [*PLAIN, "expand.enabled=true", "expand.keep=0.7"]
    filtered = judged(
        "methods-filtered", "cranfield", "lexical", untuned, *filtering, cache=full.root / "cache"
    )
    seconds = first_pass_seconds(full, filtered)
    print("| System | nDCG@10 | AP | Query, ms | Build, s | Index, MB |\n|---|---|---|---|---|---|")
    for label in NEEDS:
        bench, system = (filtered, "bm25+doc2query") if label == "doc2query--" else (full, label)
        print(row(bench, system, label, seconds))


if __name__ == "__main__":
    main()
