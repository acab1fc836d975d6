import json

import pytest
from harness import ANIMALS, Project, cli
from tasks_to_learn import part_numbers, result, train

from passagework.workflows.step import run_step


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """One agent from the command line, and two with an aggregator from the DAG's step."""
    project = part_numbers(Project(tmp_path_factory.mktemp("parts")))
    project.build()
    train(project, "reformulator", "--agents", 1, "--epochs", 3)
    form = {"part": "reformulator", "agents": 2, "epochs": 5, "base": "", "generated": None}
    answer = run_step({"workspace": project.root, "step": "train", "params": form})
    assert answer["value"] == "trained/reformulator-2"
    return project


@pytest.mark.parametrize("model", ["reformulator-1", "reformulator-2"])
def test_agents_learn_which_terms_to_keep(trained, model):
    before, after = result(trained, model, "bm25")
    assert before == 0 and after > 0.9
    query = (
        "SELECT held_out FROM training_curves WHERE model = ? AND stage = 'agent1' ORDER BY step"
    )
    (untrained,), *_, (learned,) = trained.sql(query, f"trained/{model}")
    assert untrained < 0.1 and learned > 0.9


def test_the_report_has_a_curve_for_each_stage(trained):
    page = (trained.root / "report.html").read_text()
    for stage in ("agent1", "agent2", "aggregator"):
        assert f">{stage}: held-out R@40<" in page
    assert "trained/reformulator-1" in page and "bm25 with RM3" in page


def test_it_is_a_stage_like_any_other(trained):
    queries = (trained.folder / "queries.jsonl").read_text().splitlines()
    query = json.loads(queries[-1])["text"]
    trained.set("reformulate.model=trained/reformulator-2", "tune.query_set=test").build()
    (listed,) = trained.found(query, system="bm25")
    sheet = listed.replace("list", "sheet")
    assert sheet in trained.found(query, 2)
    assert "reformulate" in dict(trained.latest("systems", "system, description"))["best"]

    system = "bm25+reformulate"
    assert trained.found(query, 300, system)[:10] == trained.found(query, 10, system)
    # Terms come only from passages that the search may return.
    assert trained.found(query, system=system, filters={"docid": {"not": listed}}) == []
    assert trained.found("the", system=system) == trained.found("unicorn", system=system) == []


def test_generated_queries_supply_a_workspace_that_has_no_judgments(trained, project):
    project.init(sources=[trained.corpus]).build()
    assert "--generated N" in train(project, "reformulator", expect=2).err
    outcome = train(project, "reformulator", "--generated", 150, "--agents", 1, "--epochs", 1)
    assert "model-labelled" in outcome.out
    assert project.sql("SELECT DISTINCT query_set FROM training_scores") == [("synthetic",)]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("reformulate.model=trained/reformulator-9", "has: trained/reformulator-1, trained/"),
        ("navigate.model=trained/reformulator-1", "is a reformulator, so it cannot be"),
        ("systems.mine={retrievers: [{kind: bm25, reformulate: true, rm3: true}]}", "choose rm3"),
    ],
)
def test_a_model_in_the_wrong_place_is_named(trained, setting, message):
    outcome = trained.run("compare", "--try", setting)
    assert outcome.status == 2 and message in outcome.err


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("small")).write(ANIMALS)
    project.judge({name: [name] for name in ANIMALS}, "train").init().build()
    return project


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["doc2query"], "where 40 and 10 are needed"),
        (["reranker"], "where 40 and 10 are needed"),
        (["reformulator"], "where 80 and 10 are needed"),
        (["navigator"], "embed.enabled: true"),
        (["reranker", "--query-set", "dev"], "no judged set 'dev'. It has: train"),
        (["reranker", "--q-learning"], "--q-learning is only for: navigator"),
        (["reranker", "--epochs", 0], "epochs"),
        (["reranker", "--learning-rate", "nan"], "learning_rate"),
        (["reformulator", "--agents", 0], "at least one agent"),
    ],
)
def test_too_little_data_or_a_wrong_option_says_what_is_needed(small, arguments, message):
    assert message in train(small, *arguments, expect=2).err
    assert not any(small.root.glob("train*/*"))


def test_training_needs_a_snapshot(project):
    project.write(ANIMALS).init()
    assert "Nothing is published" in cli("train", "reranker", project.root).err
