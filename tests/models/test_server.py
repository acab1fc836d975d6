import time

import pytest
from harness import ANIMALS
from model_server import model_server

import passagework

SERVED = (
    "expand.model=writer",
    "embed.model=embedder",
    "rerank.model=scorer",
    "tune.enabled=false",
)


@pytest.fixture
def server():
    with model_server() as server:
        yield server


def test_every_stage_can_call_a_server(project, server, monkeypatch):
    monkeypatch.setenv("PASSAGEWORK_API_KEY", "ours")
    monkeypatch.setenv("OPENAI_API_KEY", "not for this server")
    server.failures = [429, 503]
    project.write(ANIMALS | {"long": "lengthy " * 200}).judge({"barn owl": ["owl"]})
    project.init(server.setting, *SERVED, preset="cpu").build()
    assert project.score("dense") == project.score("hybrid+rerank") == 1
    assert project.sql("SELECT DISTINCT len(generated_queries) FROM passages") == [(3,)]
    assert project.latest("truncation", "stage, truncated") == [("embed", 1), ("expand", 0)]
    assert {key for _, _, key in server.requests} == {"Bearer ours"}

    with model_server() as moved:
        project.set(moved.setting).build()
        assert moved.requests == []
        assert project.found("barn owl", 1, "dense") == ["owl"]


def test_a_name_that_the_server_lacks_is_an_error_at_once(project, server):
    settings = ["--set", f"servers={{typo: '{server.url}'}}", "--set", "embed.model=typo"]
    outcome = project.write(ANIMALS).run("init", "--source", project.corpus, *settings)
    assert outcome.status == 2 and "does not serve typo. It serves: embedder" in outcome.err


def test_rewriting_feeds_neural_stages_only_and_falls_back(project, server):

    rewriting = ("rewrite.enabled=true", "rewrite.model=rewriter", "rewrite.timeout=1")
    project.write(ANIMALS).judge({"krill": ["whale"]})
    project.init(server.setting, *SERVED, *rewriting, preset="cpu").build()
    server.answer = lambda body: '<think>Hm.</think>\n"Honey bees dance"\nAnything else?'
    server.requests.clear()
    corpus = passagework.open(project.root)

    def search(query):
        return corpus.search(query, 5, "hybrid+q2q", reasoning="Insects, I think.", explain=True)

    ranks = {
        hit.docid: [s["rank"] for s in hit.explanation["stages"]] for hit in search("fox -owl")
    }
    assert (ranks["fox"][0], ranks["bee"][:3]) == (1, [None, None, 1])
    search("fox -owl")
    (prompt,) = (b["messages"][0]["content"] for r, b, _ in server.requests if r.startswith("chat"))
    assert "Insects, I think." in prompt and "query: fox\n" in prompt

    server.answer = lambda body: time.sleep(2)
    hit = search("camels")[0]
    assert (hit.docid, hit.explanation["query"]["question"]) == ("camel", "camels")
    assert "was not rewritten" in hit.notes[0]
