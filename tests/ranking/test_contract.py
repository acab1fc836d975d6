"""What every retriever and re-ranker must do."""

import json

import numpy as np
import pytest
import tiny_models
import transformers as hf
from harness import ANIMALS, Project
from model_server import model_server

import passagework
from passagework.models import rerankers
from passagework.models.runtime import Runtime
from passagework.models.splade import Splade
from passagework.workspace.root import Workspace

FILLER = {f"filler{n:03d}": {"text": f"Fox {n}.", "shelf": "common"} for n in range(300)}
RARE = {"rare": {"text": "Camels cross the desert, far from any fox.", "shelf": "rare"}}
RETRIEVING = {
    "rm3": {"retrievers": {"kind": "bm25", "rm3": True}},
    "light": {"retrievers": {"kind": "bm25", "k1": 2, "b": 0.7, "doc2query": 0.3}},
    "rocchio": {"retrievers": {"kind": "dense", "rocchio": True}},
    "rrf": {"retrievers": ["bm25", "dense", "splade", "colbert"], "fusion": "rrf"},
}
RERANKERS = ("cross-encoder", "monot5", "rankllama", "rank1", "scorer", "rank1-served")
BUILT_IN = ("bm25", "bm25+doc2query", "dense", "dense+doc2query", "hybrid", "hybrid+q2q", "best")
EMBEDDERS = ("dense:all-MiniLM-L6-v2", "dense:qwen", "dense:repllama-x", "dense:embedder")
SYSTEMS = [
    *BUILT_IN,
    *EMBEDDERS,
    "lexical",
    "splade",
    "colbert",
    "hybrid+rerank",
    *RETRIEVING,
    *RERANKERS,
]


@pytest.fixture(scope="module")
def corpora(tmp_path_factory):
    """One workspace with every method, first with two documents and then with hundreds."""
    folder = tmp_path_factory.mktemp("contract")
    llama, head = tiny_models.llama(folder / "rank1"), hf.AutoModelForSequenceClassification
    embedders = [
        "sentence-transformers/all-MiniLM-L6-v2",
        str(tiny_models.qwen3_embedding(folder / "qwen")),
        str(tiny_models.lora(folder / "repllama-x", llama, hf.AutoModel, "FEATURE_EXTRACTION")),
        "embedder",
    ]
    models = {
        "cross-encoder": "cross-encoder/ms-marco-MiniLM-L6-v2",
        "monot5": "google/flan-t5-small",
        "rankllama": str(
            tiny_models.lora(folder / "rankllama", llama, head, "SEQ_CLS", num_labels=1)
        ),
        "rank1": str(llama),
    }
    systems = RETRIEVING | {
        name: {"retrievers": "bm25", "rerank": {"model": models.get(name, name), "depth": 3}}
        for name in RERANKERS
    }
    with model_server() as server, pytest.MonkeyPatch.context() as patch:
        patch.setattr(rerankers, "RANK1_REASONING_TOKENS", 2)
        settings = [
            server.setting,
            f"embed.model={json.dumps(embedders)}",
            f"systems={json.dumps(systems)}",
            "expand={model: writer, queries: 2, keep: 0.6, filter_model: scorer, embed: true}",
            f"splade={{enabled: true, model: {tiny_models.splade(folder / 'splade')}}}",
            "colbert.enabled=true",
            "rewrite={enabled: true, model: rewriter}",
            "rerank={blend: 0.5, depth: 5}",
            "tune.enabled=false",
        ]
        opened = {}
        for name, documents in (("two", dict(list(ANIMALS.items())[:2])), ("many", FILLER | RARE)):
            project = Project(folder / name).write(
                ANIMALS | documents if name == "many" else documents
            )
            project.judge({"fox": ["fox"]}).init(*settings, preset="cpu").build()
            opened[name] = project, passagework.open(project.root)
        yield opened


@pytest.mark.parametrize("system", SYSTEMS)
def test_contract(corpora, system):
    two, many = corpora["two"][1], corpora["many"][1]

    hits = many.search("red fox", 40, system)
    assert len({hit.passage_id for hit in hits}) == len(hits) == 40
    assert hits == sorted(hits, key=lambda hit: (-hit.score, hit.docid))
    assert many.search("red fox", 7, system) == hits[:7]

    assert [hit.docid for hit in many.search("fox", 10, system, filters={"shelf": "rare"})] == [
        "rare"
    ]
    assert many.search("fox", 10, system, filters={"shelf": "none"}) == []
    kept = many.search("fox -meadow", 10, system, filters={"shelf": {"not": "rare"}})
    assert len(kept) == 10 and not {"fox", "rare"} & {hit.docid for hit in kept}
    assert [hit.docid for hit in many.search('"in the meadow"', 10, system)] == ["fox"]

    assert many.search("", 10, system) == many.search(' " - ', 10, system) == []
    assert sorted(hit.docid for hit in two.search("fox owl", 10, system)) == ["fox", "owl"]


def test_the_contract_covers_every_system(corpora):
    assert sorted(corpora["many"][0].status()["systems"]) == sorted(SYSTEMS)


def test_trained_retrievers_match_meaning(corpora):
    for system in ("colbert", "dense:all-MiniLM-L6-v2"):
        assert corpora["many"][1].search("large sea mammals", 1, system)[0].docid == "whale"


def test_splade_scores_are_dot_products(corpora):
    project, corpus = corpora["two"]
    setup = Workspace(project.root).snapshot(project.snapshot().name).manifest.setup
    model = Splade(setup.splade, Runtime(project.root))
    for hit in corpus.search("barn owl", 2, "splade"):
        (query, passage), _ = model.encode(["barn owl", hit.snippet], queries=False)
        expected = sum(weight * passage.get(term, 0) for term, weight in query.items())
        assert hit.score == pytest.approx(expected, rel=0.001)


def test_a_blend_mixes_both_scores(corpora):
    hits = corpora["many"][1].search("red fox", 5, "hybrid+rerank", explain=True)
    assert [stage["rank"] for hit in hits for stage in hit.explanation["stages"][-1:]] == [
        1,
        2,
        3,
        4,
        5,
    ]
    assert np.all([0 <= hit.score <= 1 for hit in hits])
