"""A signal and a stage, each added to a copy of the package as one file and one line."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from decoding import files_yielding
from harness import Project

import passagework

NAMES = {
    f"d{n}": f"{a}{b}lo" for n, (a, b) in enumerate((a, b) for a in "bcdfghjk" for b in "aeiouyw")
}
SECRET = "zorblax"
RUN_THE_DAG = """
import sys
from pathlib import Path
from passagework.scheduler.single_run import run_build_dag
from passagework.workspace.root import Workspace
run_build_dag(Workspace(sys.argv[1]), Path(sys.argv[2]), print)
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    package = tmp_path_factory.mktemp("extended") / "passagework"
    shutil.copytree(Path(passagework.__file__).parent, package)
    shutil.copy(Path(__file__).with_name("toy_signal.py"), package / "signals" / "toy.py")
    shutil.copy(Path(__file__).with_name("toy_stage.py"), package / "tasks" / "copy.py")
    with (package / "registry.py").open("a") as registry:
        registry.write('SIGNALS += ("toy",)\nTASKS += ("copy",)\n')

    def run(*arguments):
        command = [sys.executable, "-P", *map(str, arguments)]
        environment = os.environ | {"PYTHONPATH": str(package.parent)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.long
def test_they_go_through_the_dag_validation_tuning_search_build_and_purge(python, tmp_path):
    def command(name, *arguments):
        return python("-m", "passagework", name, project.root, *arguments)

    def found(query, *options):
        return [hit["docid"] for hit in json.loads(command("search", query, "--json", *options))]

    documents = {docid: f"The {name} is an animal." for docid, name in NAMES.items()}
    project = Project(tmp_path).write(documents | {"secret": f"The word is {SECRET}."})
    project.judge({name[::-1]: [docid] for docid, name in NAMES.items()})
    project.judge({SECRET[::-1]: ["secret"]}, "other")
    settings = "--preset", "lexical", "--set", "toy.enabled=true", "--set", "airflow.retries=0"
    in_one_step = "--set", "publish.early=false"
    command("init", "--source", project.corpus, *project._judged, *settings, *in_one_step)

    ran = python("-c", RUN_THE_DAG, project.root, tmp_path / "logs").splitlines()
    tasks = {line.split()[1] for line in ran if line.startswith("> ")}
    assert {"toy.plan", "toy.shards", "toy_index", "copy", "publish"} < tasks
    assert not {"embed.plan", "expand.plan", "faiss", "synthesize"} & tasks
    checks = project.latest("checks", "suite, success")
    assert ("encodings", True) in checks and all(success for _, success in checks)
    assert (project.score("bm25"), project.score("toy"), project.score("best")) == (0, 1, 1)
    assert found("olab") == ["d0"]

    project.write(documents | {"secret": f"The word is {SECRET}.", "new": "A yak."})
    command("build")
    assert project.computed()["toy"] == 1 and found("kay", "--system", "toy") == ["new"]

    places = {
        name.split("/")[1].partition("-")[0]
        for name in files_yielding(project.root, [SECRET])
        if "/" in name
    }
    assert {"toy", "toy_queries", "forgotten", "secret"} < places
    assert "copies: 1" in command("purge", "secret")
    assert files_yielding(project.root, [SECRET]) == set()
    assert found(SECRET[::-1]) == [] and found("olab") == ["d0"]
