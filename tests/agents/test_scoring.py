import json

import lxml.html
import pytest

from passagework.agents.grading import exact_match, short_answer
from passagework.agents.questions import read_answers
from passagework.errors import InputError

MEASURES = "accuracy, evidence_recall, search_calls, tokens, completion_rate, quoted_share"


def section(study):
    assert study.run("report").status == 0
    return lxml.html.parse(study.root / "report.html").getroot().get_element_by_id("agents")


def test_the_measures_reach_the_terminal_the_database_and_the_page(study):
    study.ask(fox="mice", owl="snow", bee="dance", cat=None).script(
        *(study.calls('"red fox"', "bees"), "Exact Answer: the Mice"),
        *(study.calls("barn owl", '5" disk'), "Exact Answer: rain"),
        {"content": "dance", "finish_reason": "length"},
        "purr",
    )
    printed = study.agent().out.splitlines()[1].split()
    # The workspace's query `bee` is another question, so its evidence is not used.
    assert study.sql(f"SELECT {MEASURES} FROM agent_scores") == [(1 / 3, 0.75, 1, 165, 0.75, 0.25)]
    assert printed == ["best", "4", "0.333", "0.750", "1.0", "165", "75%", "25%"]
    cells = [cell.text_content() for cell in section(study).iter("td")]
    assert cells == ["best", *printed[2:], "1 output limit"]
    assert "model-labelled" not in section(study).text_content()


def test_a_judge_is_marked_and_asked_once_about_each_finished_answer(study):
    study.ask(fox="mice", owl="snow", bee="dance", cat="purr")
    study.script("rodents", "rain", "jig", {"content": "purr", "finish_reason": "length"}).agent()
    study.script("Alike.\n**Verdict:** correct", "Verdict: incorrect", "Hard to say.")
    outcome = study.agent("--judge", "<i>judge")
    assert "model-labelled" in outcome.out and "1 of 4 questions got no verdict" in outcome.err
    assert [request["model"] for request in study.server.requests] == ["<i>judge"] * 3
    scores = "SELECT judge, model_labelled, accuracy FROM agent_scores ORDER BY 2"
    assert study.sql(scores) == [(None, False, 0), ("<i>judge", True, 0.25)]
    study.script("Verdict: correct").agent("--judge", "<i>judge")
    assert len(study.server.requests) == 1
    assert study.sql(scores)[1] == ("<i>judge", True, 0.5)
    assert "judged by <i>judge model-labelled" in section(study).text_content()


def test_another_agents_records_are_imported(study):
    folder = study.folder / "their-bm25"
    folder.mkdir()
    call = {"type": "tool_call", "tool_name": "local_knowledge_base_retrieval", "output": "[]"}
    record = {
        "metadata": {"model": "other"},
        "query_id": 7,
        "tool_call_counts": {call["tool_name"]: 4, "get_document": 2},
        "status": "completed",
        "retrieved_docids": [11, "12"],
        "result": [
            {"type": "reasoning", "tool_name": None, "arguments": None, "output": ["Hm."]},
            call | {"arguments": '{"user_query": "“red fox”"}'},
            call | {"arguments": {"query": "mice"}},
            {"type": "output_text", "output": "**Exact Answer:** 1,024"},
        ],
    }
    files = {
        "topics.tsv": "7\tHow many?\n8\tWho?\n",
        "answers.jsonl": '{"query_id": 7, "answer": 1024}\n{"query_id": "8", "answer": "Al"}\n',
        "evidence.txt": "7 Q0 11 1\n7 Q0 13 1\n8 Q0 12 1\n",
        "run_1.json": json.dumps(record),
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    options = ["--questions", folder / "topics.tsv", "--answers", folder / "answers.jsonl"]
    command = ["import-run", folder, *options, "--qrels", folder / "evidence.txt"]
    assert "1 of 2 questions have no record" in study.run(*command).err
    assert study.sql(f"SELECT system, agent, {MEASURES} FROM agent_scores") == [
        ("their-bm25", "other", 0.5, 0.25, 2, None, 0.5, 0.5)
    ]
    for text, message in [
        (json.dumps(record), "are both for '7'"),
        (json.dumps(record | {"query_id": 8, "metadata": {"model": "x"}}), "mixes the models"),
        ('{"query_id": 8}', "run_2.json is not a run record (status"),
        ('{"query_id": 8', "not valid JSON"),
    ]:
        (folder / "run_2.json").write_text(text)
        outcome = study.run(*command)
        assert outcome.status == 2 and message in outcome.err


@pytest.mark.parametrize(
    ("response", "accepted", "right"),
    [
        ("Exact Answer: Rome\nNo.\nExact Answer:\n**The U.S.**\nConfidence: 5%", "US", True),
        ("Exact Answer: Paris Confidence: 90%", "paris", True),
        ("<answer>\n北京。</answer>", "北京", True),
        ("It is Paris.", "Paris", False),
        ("Exact Answer: 3.5", "35", False),
        ("Exact Answer: -4", "4", False),
        ("Exact Answer: the", "A", False),
    ],
)
def test_exact_match(response, accepted, right):
    assert exact_match(short_answer(response), ("other", accepted)) == right


def test_answers_in_beirs_metadata(tmp_path):
    path = tmp_path / "queries.jsonl"
    rows = '\ufeff{"_id": "1", "metadata": {"answers": ["a ", "b"]}}\r\n\r\n{"_id": "2"}\r\n'
    path.write_text(rows)
    assert read_answers(path) == {"1": ("a", "b")}
    path.write_text(rows + '{"_id": 1, "answer": "c"}')
    with pytest.raises(InputError, match="line 4: 1 is answered twice"):
        read_answers(path)


def test_answers_are_read_from_a_table(tmp_path):
    (path := tmp_path / "questions.csv").write_text("ID;Text;Answer\n1;Who?;a\n1;Who?;b\n2;Why?;\n")
    assert read_answers(path) == {"1": ("a", "b")}
