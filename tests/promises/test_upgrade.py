"""Workspaces that a release's own code built keep working, and no model repeats its work."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import tiny_models
from fastapi.testclient import TestClient
from harness import ANIMALS, LOOPBACK, Project, web_api
from promises import released_workspaces as released

from passagework.serving.tools import Tools
from passagework.workflows.step import run_step

RELEASES = ["286a0ba"]
RELEASED_STEPS = """begin ingest* collect chunk* passages embed* expand* refine* lucene faiss
    validate synthesize tune evaluate gate publish finish"""  # A star marks those with shards.
# Caches that hold no model's output.
READING = ("parse", "chunk", "minhash")


@pytest.fixture(scope="module", params=RELEASES)
def stored(request, tmp_path_factory):
    code, folder = tmp_path_factory.mktemp("release"), tmp_path_factory.mktemp("stored")
    archive = code / "code.tar"
    export = ["git", "archive", "--output", archive, request.param]
    if subprocess.run(export, cwd=Path(__file__).parents[2]).returncode:
        pytest.skip(f"this copy has no git history with {request.param}")
    with tarfile.open(archive) as files:
        files.extractall(code, filter="data")
    environment = os.environ | {"PYTHONPATH": f"{code / 'src'}{os.pathsep}{code / 'tests'}"}
    where = [sys.executable, "-P", "-c", "import passagework; print(passagework.__file__)"]
    assert subprocess.check_output(where, env=environment, text=True).startswith(str(code))
    subprocess.run([sys.executable, "-P", released.__file__, folder], env=environment, check=True)
    shutil.copytree(folder / "lexical", folder / "to upgrade")
    return folder


def model_work(project):
    """Each batch of model outputs, by when it was written. Pruning a batch keeps that."""
    return {
        (part.parent.name, part.name.partition("-")[0])
        for part in (project.root / "cache").glob("*/*.parquet")
        if not part.parent.name.startswith(READING)
    }


def test_the_steps_of_released_dag_files_still_build(tmp_path):
    """Those files know no stage for SPLADE, and run the stages that are off."""
    tiny_models.splade(tmp_path / "splade")
    settings = "splade.enabled=true", f"splade.model={tmp_path / 'splade'}", "synthetic.passages=0"
    project = Project(tmp_path).write(ANIMALS).init(*settings)
    request = {"workspace": str(project.root), "run": "night", "params": {}}
    lease = [json.dumps(request | {"step": "lease"}), tmp_path / "answer.json"]
    subprocess.run([sys.executable, "-P", "-m", "passagework.tasks.step", *lease], check=True)
    for step in RELEASED_STEPS.split():
        answer = run_step(request | {"step": step.removesuffix("*")})
        for shard in answer["value"] if step.endswith("*") else ():
            run_step(request | {"step": step.removesuffix("*"), "shard": shard["number"]})
    assert project.computed()["splade"] == len(project.found("fox", system="splade")) == 5


@pytest.mark.parametrize("preset", ["lexical", "cpu"])
def test_a_released_workspace_searches_reports_rolls_back_and_rebuilds(stored, preset):
    project = Project(stored / preset)
    expected = json.loads((project.folder / "expected.json").read_text())
    done = model_work(project)
    assert bool(done) == (preset == "cpu")

    assert released.answers(project) == expected["now"]
    same = expected["status"].keys() - {"age_seconds"}
    assert {key: project.status()[key] for key in same} == {k: expected["status"][k] for k in same}
    assert "secret" not in project.found("marzipan")
    with TestClient(web_api(Tools(project.root)), LOOPBACK) as client:
        query, bearer = {"query": "owl fox"}, {"Authorization": f"Bearer {expected['token']}"}
        assert client.post("/search", json=query).status_code == 401
        hits = client.post("/search", json=query, headers=bearer).json()["hits"]
        assert [hit["docid"] for hit in hits] == ["owl"]

    (project.root / "reports.duckdb").unlink()
    assert project.run("report").status == 0
    scores = project.sql("SELECT system, measure, value FROM leaderboard ORDER BY ALL")
    assert [list(row) for row in scores] == expected["leaderboard"]

    assert project.run("rollback").status == 0
    assert released.answers(project) == expected["before"]
    assert project.run("release").status == 0

    for flags in ((), ("--full",)):
        assert "Published" in project.build(*flags).out
        assert released.answers(project) == expected["now"]
    assert "ready to compare" in project.act("candidate", "build").out
    assert model_work(project) <= done

    project.act("candidate", "promote", "--publish-anyway")
    assert project.status()["passages"] > expected["status"]["passages"]
    stages = {"embed", "expand", "filter", "embed_queries"} if preset == "cpu" else set()
    assert {stage: project.computed()[stage] for stage in stages} == dict.fromkeys(stages, 0)
    assert "secret" not in project.found("marzipan")


def test_a_released_workspace_takes_the_new_defaults_only_when_asked(stored):
    project = Project(stored / "to upgrade")
    expected = json.loads((project.folder / "expected.json").read_text())
    recipe = (path := project.root / "recipe.yaml").read_text()

    shown = project.run("upgrade").out
    assert "chunk.structure: false -> true" in shown and "lexical.enabled: false -> true" in shown
    assert f"where {expected['status']['passages']} are published" in shown
    assert "A build would take" in shown and f"another candidate: {released.CANDIDATE}" in shown
    assert "candidate already" in project.run("upgrade", "--build").err
    project.act("candidate", "drop")
    assert "passagework upgrade" in project.run("status").err

    built = project.run("upgrade", "--build", "--minutes", 5)
    assert "ready to compare" in built.out
    assert "Read 67 records" in built.err  # That release kept no structure to cut along.
    assert path.read_text() == recipe and released.answers(project) == expected["now"]

    assert "Published" in project.act("candidate", "promote").out
    assert project.found("purr", system="lexical") == ["cat"] and not project.found("marzipan")
    assert "has all the lexical preset's defaults" in project.run("upgrade", "--build").out
    assert not project.run("status").err and project.status()["candidate"] is None
