import json

import pytest

from passagework.workflows.step import run_step
from passagework.workspace import trained


def asked(study):
    return [request["messages"][1]["content"] for request in study.server.requests]


def test_a_rerun_resumes_on_its_own_snapshot(study):
    first = study.status()["snapshot_id"]
    study.ask(fox="x", owl="x", bee="x").script("x", (401, {}))
    study.agent("--system", "bm25", "best", expect=2)
    study.build("--full")
    study.script("x").agent("--system", "bm25", "best")
    assert asked(study) == ["owl?", "bee?", "fox?", "owl?", "bee?"]
    scores = "SELECT snapshot_id, system, questions FROM agent_scores ORDER BY ALL"
    assert study.sql(scores) == [(first, "best", 3), (first, "bm25", 3)]
    study.agent()
    assert study.sql(scores)[2:] == [(study.status()["snapshot_id"], "best", 3)]


def test_only_a_change_of_settings_or_questions_starts_another_run(study):
    study.script("mice").agent()
    study.agent("--concurrency", 2)
    assert study.sql("SELECT count(*) FROM agent_scorings") == [(1,)]
    study.ask(fox="voles").agent()
    assert (asked(study), study.sql("SELECT accuracy FROM agent_scores")) == (["fox?"], [(0,)])
    study.agent("--get-document")
    study.agent("--request", "seed=2")
    study.ask(fox="mice", owl="snow").agent()
    assert len(asked(study)) == 5
    assert study.sql("SELECT count(DISTINCT run_id) FROM agent_scores") == [(4,)]


def test_a_question_that_breaks_the_server_is_wrong_and_is_tried_again(study):
    study.ask(fox="x", owl="x").script(*[(500, {})] * 5, "x")
    assert "1 of 2 questions met server errors" in study.agent().err
    assert study.sql("SELECT accuracy, completion_rate FROM agent_scores") == [(0.5, 0.5)]
    study.script("x").agent()
    assert (asked(study), study.sql("SELECT accuracy FROM agent_scores")) == (["fox?"], [(1,)])


def test_any_id_gets_a_file_of_its_own(study):
    ids = ["../../up", "a/b", "a_b", "A_B", "問" * 300, "."]
    study.ask(**dict.fromkeys(ids, "x")).script("x").agent()
    assert [record["query_id"] for record in study.records()] == sorted(ids)
    assert len({path.name.lower() for path in study.root.rglob("run_*.json")}) == len(ids)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--system", "best", "dense"], "no system 'dense'"),
        (["--max-turns", 0], "max_turns"),
        (["--endpoint", "localhost"], "expected a URL"),
        (["--request", "temperature"], "FIELD=VALUE"),
        (["--request", "stream=true"], "stream cannot be set"),
        (["--answers", "absent.jsonl"], "cannot read absent.jsonl"),
    ],
)
def test_bad_input_is_named_before_any_request(study, options, message):
    (line,) = study.agent(*options, expect=2).err.splitlines()
    assert message in line
    assert not study.server.requests and not (study.root / "agents").exists()


def test_the_dags_step_plans_a_task_for_each_system(study):
    form = {"questions": "../questions.jsonl", "model": "seeker", "endpoint": study.server.url}
    form |= {"systems": ["bm25", "best", "bm25"], "judge": None, "qrels": ""}
    request = {"workspace": study.root, "step": "agent", "run": "manual", "params": form}
    shards = run_step(request)["value"]
    assert [shard["label"] for shard in shards] == ["bm25", "best"]
    study.script("mice")
    run_step(request | {"shard": shards[1]["number"]})
    assert study.sql("SELECT system, accuracy FROM agent_scores") == [("best", 1)]


def test_questions_that_a_model_was_trained_on_are_not_asked(study):
    (study.snapshot() / trained.TRAINED_QUERIES).write_text(json.dumps([trained.query_key("FOX")]))
    assert "Leaving out 1" in study.ask(fox="x", owl="x").script("x").agent().err
    assert asked(study) == ["owl?"]
