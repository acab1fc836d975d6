import json
import subprocess
import sys

import pytest
from harness import ANIMALS, cli

HEAVY = "{'torch', 'jnius', 'spacy', 'great_expectations', 'airflow', 'duckdb', 'pyarrow', 'numpy'}"


@pytest.mark.parametrize("command", ["--help", "status"])
def test_help_and_status_load_no_heavy_library(project, command):
    project.write(ANIMALS).init().build()
    script = (
        f"import atexit, sys; atexit.register(lambda: print({HEAVY} & set(sys.modules)));"
        "from passagework.cli.main import main; main(sys.argv[1:])"
    )
    arguments = [sys.executable, "-c", script, command, project.root]
    assert subprocess.check_output(arguments, text=True).endswith("\nset()\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--source", "/no/such/folder"], "/no/such/folder does not exist"),
        (["--set", "chunk.unit=page"], "chunk.unit: Input should be 'passage' or 'document'"),
        (["--set", "embed.model=not a name"], "'not a name' is neither a folder nor a name"),
        (["--set", "embed.model=/no/such/model"], "Model folder /no/such/model does not exist"),
        (["--set", "tune.query_set=dev"], "tune.query_set: there is no query set 'dev'"),
        (["--set", "systems.x.retrievers=colbert"], "systems.x needs colbert.enabled: true"),
        (["--queries", "/no/q.tsv", "--qrels", "/no/r.tsv"], "/no/q.tsv does not exist"),
    ],
)
def test_a_bad_input_is_one_line_and_leaves_no_workspace(project, options, message):
    outcome = project.write(ANIMALS).run("init", "--source", project.corpus, *options)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err and outcome.err.count("\n") == 1
    assert not project.root.exists()


def test_commands_say_what_to_do_first(project, tmp_path):
    assert "passagework init" in cli("status", tmp_path).err
    project.write(ANIMALS).init()
    assert project.status()["snapshot_id"] is None
    assert "passagework build" in project.run("search", "fox").err
    assert "already a workspace" in project.run("init", "--source", project.corpus).err


def test_a_build_with_no_judgments_publishes_and_says_so(project):
    outcome = project.write(ANIMALS).init("tune.enabled=false").build()
    assert outcome.out.startswith("Published") and "measured only on generated" in outcome.err
    status = project.status()
    assert (status["documents"], status["passages"], status["rejected"]) == (5, 5, 0)
    assert status["age_seconds"] >= 0

    (hit,) = json.loads(project.run("search", "fox", "--json").out)
    assert (hit["docid"], hit["passage_id"], hit["snippet"]) == ("fox", "fox#0", ANIMALS["fox"])
    assert "It has: bm25, lexical, best" in project.run("search", "fox", "--system", "dense").err
    assert project.run("search", "fox", "-k", "0").status == 2


def test_a_document_cannot_send_commands_to_the_terminal(project):
    project.write({"a\x1b[2J": "Fox \x1b]0;title\x07 here."}).init().build()
    shown = project.run("search", "fox").out
    assert "here" in shown and "\x1b" not in shown


def test_init_takes_a_source_relative_to_the_new_folder(tmp_path):
    (tmp_path / "a.txt").write_text("Otters hold hands.")
    line = "init", tmp_path / "new" / "docs", "--preset", "lexical", "--source", tmp_path / "a.txt"
    assert cli(*line, "--set", "sources=../absent").status == 2 and not (tmp_path / "new").exists()
    assert cli(*line, "--set", "sources=../../a.txt").status == 0
