"""A marker phrase gets into every kind of file, and then its document is purged."""

import json
import shutil
import threading

import faiss
import numpy as np
import pytest
from decoding import files_yielding
from harness import ANIMALS, Project, prose
from model_server import model_server

import passagework
from passagework.build.context import Build
from passagework.erasure import stores
from passagework.serving.tools import Tools
from passagework.workspace.root import Workspace

MARKER = "zorblax quixotry"
OLD_MARKER = "vrimtok"
WORDS = [*MARKER.split(), OLD_MARKER]
SECRET = {"title": "Zorblax", "text": f"The fox knows {MARKER}. It tells nobody.", "by": "quixotry"}
OTHERS = ANIMALS | {f"d{n}": prose(n) for n in range(25)}
PLAIN = ("tune.enabled=false", "synthetic.passages=0")


def echo(body):
    """Every model repeats what it is shown."""
    shown = " ".join(str(message["content"]) for message in body["messages"][-2:])
    said = " ".join(shown.split())[-400:]
    return f"{body.get('seed', 0)} {said}\nGrade: 2\nVerdict: correct\nExact Answer: {MARKER}"


def purge(project, *docids, expect=0):
    outcome = project.run("purge", *docids)
    assert outcome.status == expect, outcome.err
    receipts = sorted(project.root.glob("purges/receipts/*.json"))
    return json.loads(receipts[-1].read_text()) if not expect else outcome.err


def finders(project):
    corpus = passagework.open(project.root)
    assert corpus.get_document("secret") is None
    return [
        system
        for system in project.status()["systems"]
        for query in (MARKER, f'"{MARKER}"', "fox")
        if any(hit.docid == "secret" for hit in corpus.search(query, 100, system))
    ]


def test_no_file_yields_the_phrase_and_nothing_brings_it_back(project):
    with model_server() as server:
        server.answer = echo
        models = "expand.model=writer", "embed.model=embedder", "rerank.model=scorer"
        settings = *models, server.setting, "expand.queries=1", "embed.index=hnsw"
        settings += ("synthetic.passages=40",)
        project.write(OTHERS).init(*settings, "tune.enabled=false", preset="cpu").build()
        for text in (f"A first draft, on {OLD_MARKER}.", SECRET):
            project.write(OTHERS | {"secret": text}).build("--publish-anyway")
        project.act("candidate", "start", "--set", "chunk.max_words=5")
        project.act("candidate", "build")
        assert project.run("compare", "--try", "expand.seed=1").status == 0
        tools = Tools(project.root, log_queries=True)
        assert tools.search(f"who knows {MARKER}")[0]["docid"] == "secret"
        tools.search("whales")
        tools.close()
        questions = project.folder / "mine.jsonl"
        rows = [{"query_id": n, "query": q, "answer": "x"} for n, q in enumerate([MARKER, "fox"])]
        questions.write_text("".join(json.dumps(row) + "\n" for row in rows))
        served = "--model", "judge", "--endpoint", server.url
        assert project.run("judge", "--queries", questions, *served).status == 0
        graded = "--judge", "judge"
        assert project.run("agent", "--questions", questions, *served, *graded).status == 0
        project.build("--publish-anyway")
        before = files_yielding(project.root, WORDS)
        kinds = (
            "cache/parse",
            "cache/expand",
            "facts/queries",
            "facts/query_log",
            "reports.duckdb",
        )
        kinds += ("facts/agent_scorings", "agents/0", "agents/verdicts", "judgments/.answers")
        for kind in (*kinds, "judgments/mine", "/lucene/segments_", "/synthetic.parquet"):
            assert any(kind in name for name in before), kind
        oldest, *later = project.status()["snapshots"]
        (vector,) = server_vectors(project, "secret#0")

        # Neither a source nor a model has to be there.
        project.corpus.rename(project.folder / "away")
        server.failures = [400] * 100
        receipt = purge(project, "secret", "typo")
        server.failures = []
        (project.folder / "away").rename(project.corpus)

        assert files_yielding(project.root, WORDS) == set() and finders(project) == []
        assert "secret" not in {docid for (docid,) in project.sql("SELECT docid FROM documents")}
        assert receipt["erased"]["snapshots"] == later and receipt["not_found"] == ["typo"]
        assert [one["path"] for one in receipt["still_held"]["source_files"]] == ["corpus.jsonl"]
        assert project.status()["snapshots"] == [oldest, receipt["new_snapshot"]]
        assert not any(np.allclose(vector, one) for one in server_vectors(project))
        for path in project.root.glob("cache/embed-*/*.parquet"):
            stored = project.sql("SELECT vector FROM read_parquet(?)", str(path))
            assert not any(np.allclose(vector, one) for (one,) in stored)
        assert project.sql("SELECT query FROM query_log ORDER BY 1") == [("[purged]",), ("whales",)]
        assert "fox" in (project.root / "judgments/mine/queries.jsonl").read_text()

        # What the candidate has computed for other documents stays.
        server.requests.clear()
        assert "ready" in project.act("candidate", "build").out and not server.requests

        assert project.run("rollback").status == 0 and finders(project) == []
        assert project.run("release").status == 0
        project.build("--full")
        assert finders(project) == [] and files_yielding(project.root, WORDS) == set()
        assert project.latest("rejects", "kind") == [("purged",)]


def server_vectors(project, passage_id=None):
    folder = project.snapshot() / "faiss" / "embedder"
    index, ids = faiss.read_index(str(folder / "index")), (folder / "docid").read_text().split()
    vectors = index.reconstruct_n(0, index.ntotal)
    return [v for v, one in zip(vectors, ids, strict=True) if passage_id in (None, one)]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("small"))
    documents = ANIMALS | {"secret": SECRET, "twin": ANIMALS["owl"]}
    project.write(documents).init(*PLAIN, "duplicates.collapse=exact").build()
    return project


@pytest.fixture
def copy(small, project):
    shutil.copytree(small.root, project.root)
    return project


def test_running_readers_lose_it_at_once_while_a_build_holds_the_workspace(copy):
    tools, corpus = Tools(copy.root), passagework.open(copy.root)
    assert tools.search(MARKER) and corpus.search(MARKER)
    workspace = Workspace(copy.root)
    (lease := Build(workspace, "nightly").lease).acquire(whole_build=True)
    purging = threading.Thread(target=purge, args=[copy, "secret"])
    purging.start()
    try:
        while not workspace.purges.count():
            purging.join(0.05)
        assert not (tools.search(MARKER) or corpus.search(MARKER) or tools.get_document("secret"))
        assert purging.is_alive() and workspace.purges.unfinished()
    finally:
        lease.release()
        purging.join()
    assert files_yielding(copy.root, WORDS) == set()
    assert [hit["docid"] for hit in tools.search("fox")] == ["fox"]


def test_a_purge_that_is_cut_short_stays_hidden_and_is_finished_later(copy, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(stores, "snapshots", interrupt)
        purge(copy, "secret", expect=130)
    assert "Purging" in copy.run("status").out
    assert copy.run("rollback").status == 0 and finders(copy) == []
    purge(copy)
    assert files_yielding(copy.root, WORDS) == set() and copy.status()["held"]
    snapshots = copy.status()["snapshots"]
    assert purge(copy, "secret")["docids"] == ["secret"]
    assert copy.status()["snapshots"] == snapshots


def test_the_gate_has_no_say_and_the_receipt_names_duplicates(copy):
    copy.set("gate.max_shrink=0", "gate.must_find={query: mice, docid: fox}")
    receipt = purge(copy, "fox", "owl", "bee", "whale")
    assert receipt["still_held"]["duplicates"] == ["twin"] and copy.status()["documents"] == 2
    assert passagework.open(copy.root).get_document("twin") is None


def test_mistakes_purge_nothing(copy):
    assert "Name the documents" in purge(copy, expect=2)
    assert "empty" in purge(copy, "fox", " ", expect=2)
    assert "no document" in purge(copy, *ANIMALS, "secret", expect=2)
    assert "10,000" in purge(copy, *range(10_001), expect=2)
    assert not (copy.root / "purges").exists()
