"""Budgets so short that a run gets through one batch of passages."""

import threading

import pytest
from harness import Project, prose
from model_server import model_server

import passagework
from passagework.workspace.root import Workspace

DOCUMENTS = {f"d{n}": prose(n, vocabulary=60) for n in range(30)}
QUERIES = ["w3x w11x", "w20x topic3", "w0x", "w41x w7x w15x"]
SYSTEMS = ("bm25", "bm25+doc2query", "dense", "hybrid", "best")
ONE_BATCH = 1e-9


@pytest.fixture
def server():
    with model_server() as started:
        yield started


def served(project, server, *settings):
    models = "expand.model=writer", "expand.queries=2", "embed.model=embedder", server.setting
    models += ("expand.prose_only=false",)  # The made-up words have digits, and pass for figures.
    project.write(DOCUMENTS)
    return project.init(
        *models, "rerank.enabled=false", "tune.enabled=false", *settings, preset="cpu"
    )


def covered(project):
    return {one["stage"]: one["covered"] for one in project.status()["coverage"]}


def test_budgeted_builds_converge_on_a_full_build_and_never_push_the_uncovered_down(
    tmp_path, server
):
    project = served(Project(tmp_path / "budgeted"), server, "budget.minutes=0")
    project.build()
    assert covered(project) == {"embed": 0, "expand": 0} and not server.requests
    lexical = project.rankings(QUERIES, ["lexical"])
    assert all(lexical.values())
    assert list(project.rankings(QUERIES, ["best"]).values()) == list(lexical.values())
    assert "Nothing changed" in project.build().out

    project.set(f"budget.minutes={ONE_BATCH}")
    for embedded, expanded in ((16, 0), (30, 0), (30, 16)):
        server.requests.clear()
        project.build()
        assert covered(project) == {"embed": embedded, "expand": expanded}
        if embedded == 16:
            assert "16 of 30 passages, 53%" in project.run("status").out
            assert "16 of 30 passages" in (project.root / "report.html").read_text()
            assert project.latest("coverage", "stage, covered") == [("embed", 16), ("expand", 0)]
            seen = {text for _, body, _ in server.requests for text in body["input"]}
            lacking = {docid for docid, text in DOCUMENTS.items() if text not in seen}
            assert_in_place(project, lacking, "bm25", ["bm25+doc2query", "dense"])
            assert_in_place(project, lacking, "lexical", ["hybrid", "best"])
    lacking = project.sql("SELECT docid FROM passages WHERE generated_queries IS NULL")
    assert_in_place(project, {docid for (docid,) in lacking}, "bm25", ["bm25+doc2query"])
    project.build()
    assert "Nothing changed" in project.build().out

    whole = served(Project(tmp_path / "whole"), server)
    whole.build()
    assert project.rankings(QUERIES, SYSTEMS) == whole.rankings(QUERIES, SYSTEMS)


def assert_in_place(project, uncovered, base, systems):
    corpus, reordered = passagework.open(project.root), False
    assert len(uncovered) == 14
    for query in QUERIES:
        before = [hit.docid for hit in corpus.search(query, 30, base)]
        for system in systems:
            after = [hit.docid for hit in corpus.search(query, 30, system)]
            assert all(after.index(one) <= before.index(one) for one in uncovered & set(before))
            reordered |= after[: len(before)] != before
    assert reordered  # Or the signal would be of no use.


def test_a_nightly_update_publishes_while_a_candidate_is_half_built(project, server):
    served(project, server, "expand.enabled=false", "retention.snapshots=1").build()
    recipe = project.root / "recipe.yaml"
    recipe.write_text(recipe.read_text().replace("chunk:", "# Ours.\nchunk:"))
    assert "no candidate" in project.act("candidate", "build", expect=2).err
    assert "share sources" in project.act("candidate", "start", "--set", "sources=a", expect=2).err
    project.act("candidate", "start", "--set", "expand.enabled=true")
    assert "already" in project.act("candidate", "start", "--set", "language=de", expect=2).err

    # The candidate has no time limit, and still gives way to the build.
    asked, nightly = threading.Event(), project.root / "lease"

    def slowly(body):
        asked.set()
        while not any(nightly.glob("wanted-*")):
            threading.Event().wait(0.05)
        return f"topic{body['seed'] % 7}"

    answer, server.answer = server.answer, slowly
    running = threading.Thread(target=project.act, args=["candidate", "build", "--minutes", 60])
    running.start()
    assert asked.wait(60)
    project.write(DOCUMENTS | {"new": "Yaks carry loads."}).build()
    running.join()
    server.answer = answer
    assert (
        project.found("yaks", 1) == ["new"] and "bm25+doc2query" not in project.status()["systems"]
    )
    assert "expand: 16 of 30 passages" in project.run("status").out
    for action in ("compare", "promote"):
        assert "not ready" in project.act("candidate", action, expect=2).err

    server.requests.clear()
    assert "ready" in project.act("candidate", "build").out
    assert [route for route, *_ in server.requests] == ["chat/completions"] * 2 * 15
    assert "expand.enabled=true" in project.act("candidate", "compare").out
    assert "Published" in project.act("candidate", "promote").out
    assert (project.computed()["expand"], project.computed()["embed"]) == (0, 0)
    assert Workspace(project.root).recipe().expand.enabled and "# Ours." in recipe.read_text()
    assert project.status()["candidate"] is None and "Nothing changed" in project.build().out


def test_a_candidate_that_the_gate_refuses_changes_nothing_and_can_be_dropped(project, server):
    rule = "gate.must_find={query: red fox, docid: both, k: 1}"
    project.write({"a": "red", "b": "fox", "both": "red fox"})
    project.init(rule, server.setting, "document.enabled=false")  # It would make up for the cuts.
    project.build()
    recipe = (project.root / "recipe.yaml").read_text()
    changes = "chunk.max_words=1", "embed.enabled=true", "embed.model=embedder"
    project.act("candidate", "start", *(part for one in changes for part in ("--set", one)))
    project.act("candidate", "build")
    project.act("candidate", "promote", expect=3)
    assert (project.root / "recipe.yaml").read_text() == recipe
    project.act("candidate", "drop")
    assert project.status()["candidate"] is None and not any(project.root.glob("compared/*/*"))
