import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ANIMALS
from hypothesis import given, settings
from hypothesis import strategies as st
from model_server import model_server

from passagework.explore import budget
from passagework.serving import snapshots
from passagework.serving.metrics import health
from passagework.serving.tools import Tools
from passagework.workspace.tokens import EVERYTHING


@pytest.fixture
def tools(zoo):
    return Tools(zoo.root)


def fit(texts, tokens):
    return list(map(budget.clip, texts, budget.shares(texts, tokens)))


def test_a_budget_is_shared_and_cut_at_words():
    assert fit(["one two three four five", "six"], 5) == ["one two three…", "six"]
    assert fit(["猫" * 9], 3) == ["猫猫猫…"]


@settings(deadline=None, max_examples=50)
@given(st.lists(st.text("ab \né猫🦊"), max_size=5), st.integers(5, 30))
def test_no_text_exceeds_its_budget_and_parts_lose_nothing(texts, tokens):
    assert len("".join(fit(texts, tokens)).encode()) <= 4 * tokens
    parts = budget.split("".join(texts), tokens)
    assert "".join(parts) == "".join(texts)
    assert all(len(part.encode()) <= 4 * tokens for part in parts)


def test_a_small_budget_does_not_shorten_later_results(tools, zoo):
    short = [hit["snippet"] for hit in tools.find("w0x", max_tokens=50).hits]
    assert len(short) == 5 and 150 < len("".join(short).encode()) <= 200
    whole = tools.find("w0x")
    assert whole.cached
    assert [hit["snippet"] for hit in whole.hits] == [hit.snippet for hit in zoo.search("w0x", 5)]


def test_a_long_document_comes_in_parts(tools, documents):
    first = tools.get_document("long")
    assert (first["part"], first["parts"]) == (1, 7) and "part 2" in first["notes"][0]
    parts = [tools.get_document("long", number) for number in range(1, 8)]
    assert "".join(part["text"] for part in parts) == documents["long"]
    assert "notes" not in parts[-1]


def test_unseen_passages_are_preferred_on_request(tools, zoo):
    def found(query, session):
        hits = tools.find(query, session=session, prefer_unseen=True).hits
        return [hit["passage_id"] for hit in hits]

    ranking = [hit.passage_id for hit in zoo.search("w0x", 10)]
    assert found("w0x", "a") + found("w0x", "a") == ranking
    assert found("w0x", "b") == ranking[:5]
    assert found("meadow", "a") == ["fox#0"]
    assert found("fox meadow", "a")[1:] == ["fox#0"]


def test_filters_are_part_of_what_is_cached(tools):
    assert len(tools.search("fox")) == 2
    assert [hit["docid"] for hit in tools.search("fox", filters={"docid": "fox"})] == ["fox"]


def test_reasoning_reaches_the_rewriter_and_its_failure_is_not_cached(project):
    with model_server() as models:
        system = "systems={q2q: {retrievers: bm25, rewrite: true}}"
        rewrite = "rewrite={enabled: true, model: rewriter}"
        project.write(ANIMALS).init(
            models.setting, rewrite, system, "tune.enabled=false", "synthetic.passages=0"
        ).build()
        tools = Tools(project.root)
        models.failures += [400]
        (hit,) = tools.search("owl", system="q2q", reasoning="It hunts in snow.")
        assert "not rewritten" in hit["notes"][0]
        assert "notes" not in tools.search("owl", system="q2q", reasoning="It hunts in snow.")[0]
        assert "It hunts in snow." in str(models.requests[-1])


def test_publications_and_rollbacks_are_followed_and_damage_is_not(project, monkeypatch):
    def publish(colour):
        project.write(ANIMALS | {"fox": f"A {colour} fox.", "cub": f"The {colour} fox cub naps."})
        project.build()
        return project.status()["snapshot_id"]

    def colours():
        found = tools.find("fox")
        return found.snapshot_id, *(hit["snippet"].split()[1] for hit in found.hits)

    def keep_searching():
        seen = set()
        while not done.wait(0.005):
            seen.add(colours())
        return seen

    project.write(ANIMALS).init("tune.enabled=false", "synthetic.passages=0")
    red, tools, done = publish("red"), Tools(project.root), threading.Event()
    with ThreadPoolExecutor() as pool:
        agents = [pool.submit(keep_searching) for _ in range(3)]
        try:
            blue = publish("blue")
        finally:
            done.set()
    assert set().union(*(agent.result() for agent in agents)) <= {
        (red, "red", "red"),
        (blue, "blue", "blue"),
    }
    assert colours() == (blue, "blue", "blue")

    monkeypatch.setattr(snapshots, "_RETRY_SECONDS", 0)
    assert project.run("rollback").status == 0
    index = project.snapshot() / "lucene"
    aside = index.rename(project.folder / "aside")
    assert colours() == (blue, "blue", "blue")
    state = health(tools.snapshots, EVERYTHING)
    assert (state["status"], state["snapshot_id"]) == ("degraded", blue)
    assert f"{red} is damaged" in state["problem"]
    aside.rename(index)
    assert colours() == (red, "red", "red")
    assert health(tools.snapshots, EVERYTHING)["status"] == "ok"
