"""Doc2query and the re-ranker, from tiny checkpoints with random weights."""

import json

import pytest
import torch
from harness import Project
from tasks_to_learn import drafts, nicknames, result, train

from passagework.training import loop

ADOPTED = "expand.enabled=true", "expand.model=trained/doc2query-1", "tune.query_set=test"
CUDA = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
)


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_doc2query_learns_the_words_of_queries_and_a_build_reuses_its_output(project, device):
    nicknames(project).set(f"device={device}").build()
    outcome = train(project, "doc2query", "--epochs", 12, "--learning-rate", 0.02)

    for baseline in ("untrained", "bm25"):
        before, after = result(project, "doc2query-1", baseline)
        assert before < 0.65 and after > 0.8
    ((copied, new),) = project.sql(
        "SELECT copied, new FROM generated_terms WHERE generator = 'trained'"
    )
    assert new >= 3 * 240 * 0.9 and copied > 0
    assert f"{new:,} that are new" in outcome.out

    project.set(*ADOPTED).build()
    assert project.computed()["expand"] == 0
    assert project.score("bm25+doc2query") == pytest.approx(after)
    assert "doc2query" in dict(project.latest("systems", "system, description"))["best"]


@pytest.mark.long
def test_a_trained_generator_that_does_not_win_stays_out_of_best(project):
    nicknames(project).build()
    train(project, "doc2query", "--epochs", 1, "--learning-rate", 1e-9)
    project.set(*ADOPTED, "embed.enabled=true").build("--publish-anyway")
    systems = dict(project.latest("systems", "system, description"))
    assert "doc2query" in systems["hybrid"] and "doc2query" not in systems["best"]


@pytest.fixture(scope="module")
def reranked(tmp_path_factory):
    project = drafts(Project(tmp_path_factory.mktemp("drafts")))
    project.build()
    train(project, "reranker", "--learning-rate", 0.003)
    return project


def test_the_reranker_learns_what_its_retriever_gets_wrong(reranked):
    for baseline in ("untrained", "no re-ranking"):
        before, after = result(reranked, "reranker-1", baseline)
        assert before < 0.8 and after > 0.95
    curve = reranked.sql("SELECT step, held_out FROM training_curves ORDER BY step")
    assert curve[0][0] == 0 and curve[-1][1] < curve[0][1] / 2


def test_a_model_records_its_data_split_and_base(reranked):
    folder = reranked.root / "trained" / "reranker-1"
    record = json.loads((folder / "training.json").read_text())
    trained, held = (
        {(q["query_set"], q["query_id"]) for q in record[k]} for k in ("trained_on", "held_out")
    )
    assert len(trained | held) == 360 and not trained & held
    assert {name for name, _ in trained} == {"train"}
    assert set(reranked.sql("SELECT query_set, query_id FROM training_scores")) == held
    assert record["base"]["name"].endswith("bert") and len(record["base"]["revision"]) == 32
    assert {f"{topic}-final" for _, topic in trained} <= set(record["documents"])
    assert (folder / "model.safetensors").exists() and not any(reranked.root.glob("training/*"))


def test_it_joins_best_on_held_out_queries_and_its_own_are_never_reported(reranked):
    record = json.loads((reranked.root / "trained/reranker-1/training.json").read_text())
    trained = {query["query_id"] for query in record["trained_on"]}
    reranked.set("rerank.enabled=true", "rerank.model=trained/reranker-1").build()
    assert reranked.found("topic7", k=1) == ["topic7-final"]
    assert reranked.latest("tuning", "queries") == [(300 - len(trained),)]
    for table in ("query_scores", "query_changes"):
        reported = {query for (query,) in reranked.latest(table, "query_id")}
        assert len(reported) == 360 - len(trained) and not reported & trained

    # Nor do they count for it when the gate weighs the next candidate against it.
    reranked.set("rerank.enabled=false").build(expect=3)
    assert not {query for (query,) in reranked.latest("query_changes", "query_id")} & trained


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.long
def test_an_interrupted_run_resumes_to_the_same_weights(project, monkeypatch, device):
    drafts(project).set(f"device={device}").build()
    options = "reranker", "--learning-rate", 0.003
    monkeypatch.setattr("passagework.workflows.train._MEASURES", {"reranker": interrupt})
    train(project, *options, expect=130)
    # One that is cut short while it measures does not make a second version.
    assert "Resuming" not in train(project, *options, expect=130).err
    whole = project.root / "trained/reranker-1/model.safetensors"
    expected = whole.read_bytes()
    whole.parent.rename(project.folder / "aside")
    (project.root / "training").rename(project.folder / "aside" / "training")
    assert not any(project.root.glob("trained/*"))

    steps, descend = iter(range(20)), loop._descend
    with monkeypatch.context() as patched:
        patched.setattr(loop, "CHECKPOINT_SECONDS", 0)
        patched.setattr(
            loop, "_descend", lambda *a: descend(*a) if next(steps) < 19 else interrupt()
        )
        train(project, *options, expect=130)
    project.write({"other": "A nightly build changes the corpus."}).build("--publish-anyway")
    assert "Resuming reranker after step 19" in train(project, *options, expect=130).err
    assert whole.read_bytes() == expected or device == "cuda"


def interrupt(*_):
    raise KeyboardInterrupt
