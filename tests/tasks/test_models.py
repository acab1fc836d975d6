"""The cpu preset from end to end, with its real models."""

import os
import shutil
import subprocess
import sys

import faiss
import numpy as np
import pytest
from harness import ANIMALS, Project

from passagework.indexes.java import java
from passagework.models import cross_encoder, doc2query, embedder

SYSTEMS = ("bm25", "bm25+doc2query", "dense", "hybrid", "hybrid+rerank")
SETTINGS = ("embed.model=sentence-transformers/all-MiniLM-L6-v2", "tune.enabled=false")
JUDGMENTS = {"which bird hunts by sound": ["owl"], "how do insects communicate": ["bee"]}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("cpu"))
    project.write(ANIMALS | {"long": "Bibliography of " + "pneumonoultramicroscopic " * 100})
    project.judge(JUDGMENTS).init(*SETTINGS, preset="cpu").build()
    return project


@pytest.fixture
def copy(built, tmp_path):
    project = Project(tmp_path)
    shutil.copytree(built.root, project.root)
    shutil.copy(built.corpus, project.corpus)
    return project.set(f"sources=[{project.corpus}]")


@pytest.fixture
def calls(monkeypatch):
    """The texts that each real model is given."""
    seen = {"expand": [], "embed": [], "rerank": []}

    def spy(stage, owner, method):
        original = getattr(owner, method)

        def wrapper(self, *arguments, **options):
            seen[stage] += arguments[-1]
            return original(self, *arguments, **options)

        monkeypatch.setattr(owner, method, wrapper)

    spy("expand", doc2query.T5Generator, "generate")
    spy("embed", embedder.Embedder, "embed")
    spy("rerank", cross_encoder.OnnxCrossEncoder, "score")
    return seen


def test_every_system_is_on_the_leaderboard_and_best_is_hybrid(built):
    listed = {system for (system,) in built.sql("SELECT system FROM leaderboard")}
    assert listed >= {*SYSTEMS, "best"}
    assert built.score("dense") == 1 and built.score("hybrid+rerank", "R@100") == 1
    assert built.search("a large sea mammal") == built.search("a large sea mammal", 10, "hybrid")
    assert built.found("a large sea mammal")[0] == "whale"


def test_all_suites_pass_and_truncation_is_counted(built):
    assert built.latest("checks", "DISTINCT suite, success") == [
        (suite, True)
        for suite in ("documents", "embeddings", "expansions", "fidelity", "indexes", "passages")
    ]
    assert built.latest("truncation", "stage, truncated") == [("embed", 1), ("expand", 1)]


def test_generated_queries_are_searched_only_by_systems_that_ask(built):
    rows = built.sql("SELECT docid, generated_queries FROM passages WHERE docid = 'fox'")
    assert len(rows[0][1]) == 3
    assert built.found("what", system="bm25") == []
    assert "fox" in built.found("what where when", system="bm25+doc2query")


def test_stock_anserini_and_faiss_read_the_indexes(built):
    searcher = java("io.anserini.search.SimpleSearcher")(str(built.snapshot() / "lucene"))
    theirs, ours = searcher.search("fox in the desert", 10), built.search("fox desert", 10, "bm25")
    assert [hit.docid for hit in theirs] == [hit.passage_id for hit in ours]
    assert [hit.score for hit in theirs] == pytest.approx([hit.score for hit in ours], abs=1e-3)
    assert searcher.doc_contents("fox#0") == ANIMALS["fox"]

    folder = built.snapshot() / "faiss" / "all-MiniLM-L6-v2"
    index, ids = faiss.read_index(str(folder / "index")), (folder / "docid").read_text().split()
    assert sorted(ids) == sorted(f"{docid}#0" for docid in [*ANIMALS, "long"])
    assert np.linalg.norm(index.reconstruct(0)) == pytest.approx(1)


def test_an_edit_reaches_each_model_once_and_ranks_as_a_clean_build(copy, calls, tmp_path):
    blue = ANIMALS["fox"].replace("red", "blue")
    edited = {docid: text for docid, text in ANIMALS.items() if docid != "camel"} | {"fox": blue}
    copy.write(edited).build()
    assert calls == {"expand": [blue], "embed": [blue], "rerank": [(q, blue) for q in JUDGMENTS]}
    assert ("embed", 1, 3) in copy.latest("stage_totals", "stage, computed, reused")
    for system in SYSTEMS:
        snippets = " ".join(hit.snippet for hit in copy.search("red fox camels", 10, system))
        assert "red" not in snippets and "Camels" not in snippets

    # With no cache at all: sampling is seeded by passage, and vectors do not depend on a batch.
    clean = Project(tmp_path / "clean").write(edited).judge(JUDGMENTS).init(*SETTINGS, preset="cpu")
    clean.build()
    queries = ["blue animals", "what do bees do", "snow"]
    assert copy.rankings(queries, SYSTEMS) == clean.rankings(queries, SYSTEMS)


def test_a_touch_or_a_metadata_edit_calls_no_model(copy, calls):
    copy.build()  # Its source has a new path.
    os.utime(copy.corpus)
    assert "Nothing changed" in copy.build().out
    copy.corpus.write_text(copy.corpus.read_text().replace('"fox", ', '"fox", "shelf": "B", '))
    copy.build()
    assert calls == {"expand": [], "embed": [], "rerank": []}
    assert copy.search("fox", 1, "bm25")[0].metadata == {"shelf": "B"}


def test_a_setting_redoes_only_the_stages_that_depend_on_it(copy, calls):
    model = "{name: sentence-transformers/all-MiniLM-L6-v2, passage_prefix: 'text: '}"
    copy.set(f"embed.model={model}").build()
    done = copy.computed()
    assert [done[stage] for stage in ("ingest", "chunk", "expand", "lucene")] == [0, 0, 0, 0]
    assert (done["embed"], calls["expand"], calls["rerank"]) == (6, [], [])


def test_an_unchanged_build_loads_no_model_and_asks_no_hub(built):
    script = (
        "import sys; from passagework.cli.main import main; main(sys.argv[1:]);"
        "heavy = {'torch', 'onnxruntime', 'ctranslate2', 'jnius', 'spacy', 'huggingface_hub'};"
        "print(heavy & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, "build", built.root]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.startswith("Nothing changed") and printed.endswith("set()\n")


def test_vectors_that_are_not_finite_stop_publication(copy, monkeypatch):
    def broken(self, texts, queries):
        return np.full((len(texts), 384), np.nan, dtype=np.float32), [False] * len(texts)

    monkeypatch.setattr(embedder.Embedder, "embed", broken)
    before = copy.status()["snapshot_id"]
    assert "validation failed" in copy.write(ANIMALS | {"new": "Text."}).build(expect=3).err
    assert ("Vectors are finite (all-MiniLM-L6-v2)", False) in copy.latest(
        "checks", "expectation, success"
    )
    assert copy.status()["snapshot_id"] == before
