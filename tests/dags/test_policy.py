"""Rules for every DAG, checked on a folder that `passagework dags` filled."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

from passagework import registry
from passagework.build.context import Options
from passagework.cli.main import main
from passagework.recipe import Airflow
from passagework.workflows import graph, step
from passagework.workspace import recipe_file
from passagework.workspace.root import Workspace

SMTP = "airflow.providers.smtp.notifications.smtp.SmtpNotifier"
MODELS = ("context", "embed", "splade", "colbert", "expand", "refine", "embed_queries")
MODEL_TASKS = {f"{stage}.shards" for stage in ("ocr", *MODELS)}
MODEL_TASKS |= {"synthesize", "tune", "evaluate", "gate"}
TUNED = {
    "name": "007",
    "schedule": "0 2 * * *",
    "candidate_schedule": "@hourly",
    "assets": ["s3://team/docs", "crawl"],
    "model_pool": "gpu",
    "model_queue": "big",
    "retries": 5,
    "timeout_hours": 0.5,
    "on_failure": {"notifier": SMTP, "arguments": {"to": "team@example.org"}},
}
# What each recipe is overwritten with, once it is added, and what the failure must mention.
BROKEN = {
    "syntax": ("sources: [", "line 1"),
    "empty": ("", "key: value"),
    "cron": ("airflow: {schedule: nightly}", "nightly"),
    "retries": ("airflow: {retries: -1}", "airflow.retries"),
    "section": ("airflow: [1]", "keys under it"),
    "asset": ("airflow: {assets: 'airflow://x'}", "reserved"),
    "pool": ("airflow: {model_pool: [a]}", "airflow.model_pool"),
    "notifier": ("airflow: {on_failure: {notifier: absent.Notifier}}", "absent"),
    "function": ("airflow: {on_failure: {notifier: os.getcwd}}", "BaseNotifier"),
}


def create(root, **section):
    settings = recipe_file.preset("lexical") | {"sources": "documents", "airflow": section}
    return str(Workspace.create(root, recipe_file.validate(settings, "recipe")).root)


@pytest.fixture(scope="module")
def parsed(tmp_path_factory):
    root = tmp_path_factory.mktemp("policy")
    to = ["--to", str(root / "dags" / "search-team")]
    assert main(["dags", create(root / "a" / "docs"), create(root / "tuned", **TUNED), *to]) == 0
    later = [create(root / "b" / "docs"), create(root / "文書"), create(root / "gone")]
    later += [create(root / name, name=f"bad-{name}", schedule="@daily") for name in BROKEN]
    assert main(["dags", *later, str(root / "tuned"), *to, "--python", "/opt/python"]) == 0
    shutil.rmtree(root / "gone")
    recipe = Path(create(root / "mounted" / "budgeted")) / "recipe.yaml"
    recipe.write_text(recipe.read_text().replace("minutes: null", "minutes: 30"))
    for name, (text, _) in BROKEN.items():
        named = text.replace("airflow: {", f"airflow: {{name: bad-{name}, ")
        (root / name / "recipe.yaml").write_text(named)
    create(root / "mounted" / "wiki")
    environment = {k: v for k, v in os.environ.items() if not k.startswith("AIRFLOW")} | {
        "AIRFLOW_HOME": str(root / "home"),
        "PASSAGEWORK_WORKSPACES": str(root / "mounted" / "*"),
        "PASSAGEWORK_PYTHON": "/opt/other",
    }
    script = Path(__file__).with_name("describe_dags.py")
    command = [sys.executable, script, root / "dags", root / "parsed.json"]
    subprocess.run(command, env=environment, check=True)
    return json.loads((root / "parsed.json").read_text())


@pytest.fixture
def dags(parsed):
    return {name.removeprefix("passagework."): dag for name, dag in parsed["dags"].items()}


def test_dag_files_import_only_airflow_and_the_standard_library(parsed):
    allowed = {"airflow", "passagework_wiring", *sys.stdlib_module_names}
    paths = list(Path(str(files("passagework") / "dags")).rglob("*.py"))
    assert paths
    for path in paths:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                assert {alias.name.partition(".")[0] for alias in node.names} <= allowed, path
            elif isinstance(node, ast.ImportFrom) and not node.level:
                assert node.module.partition(".")[0] in allowed, path
    assert not {"passagework", "torch", "jnius", "spacy", "duckdb"} & set(parsed["modules"])
    assert parsed["errors"] == {}


def test_every_dag_is_documented_and_bounded(dags):
    for kind, dag in dags.items():
        assert dag["path"] in dag["doc"] and not dag["catchup"]
        assert dag["max_active_runs"] == (16 if kind.endswith(".purge") else 1)
        for param in dag["params"].values():
            assert param["schema"]["type"] and param["schema"]["title"]
            assert re.search("such as|[Ff]or example", said := param["description"])
            assert min(len(sentence.split()) for sentence in said.split(". ")) >= 5
            assert not kind.endswith(".train") or said.startswith(("For ", "Choose"))
        for name, task in dag["tasks"].items():
            assert task["doc"] and task["timeout"] > 0 and not task["templated"]
            assert (task["retries"] == 0) == (name == "operate")


def waits_for(dag, task):
    earlier = dag["tasks"][task]["upstream"]
    return {*earlier, *(one for name in earlier for one in waits_for(dag, name))}


def test_the_exported_graph_is_current():
    stored = (files("passagework") / "dags" / graph.FILE).read_text()
    assert stored == graph.text(), "Run: python -m passagework.workflows.graph"


def test_independent_stages_are_parallel_branches(dags):
    build = dags["docs.build"]
    assert not {"embed.shards", "faiss"} & waits_for(build, "lucene")
    assert "lucene" not in waits_for(build, "faiss")
    assert {"lucene", "lucene_partitions.join"} <= set(build["tasks"]["validate"]["upstream"])
    assert "embed.shards" not in waits_for(build, "expand.plan")
    assert "expand.shards" not in waits_for(build, "embed.plan")
    assert MODEL_TASKS - waits_for(build, "validate") == {"synthesize", "tune", "evaluate", "gate"}


def test_models_that_share_a_budget_take_it_in_turn(dags):
    for dag in (dags["budgeted.build"], dags["docs.candidate"]):
        for place, name in enumerate(MODELS):
            earlier = {f"{one}.shards" for one in MODELS[:place]}
            assert earlier <= waits_for(dag, f"{name}.plan")
            # Or it would run after OCR although `collect` had ended the run.
            assert "ocr.shards" not in dag["tasks"][f"{name}.plan"]["upstream"]


def test_the_tasks_are_the_stages(dags):
    build, beside = dags["docs.build"], dags["docs.candidate"]
    tasks = build["tasks"]
    both = [*tasks.values(), *beside["tasks"].values()]
    around = {"lease", "begin", "candidate_lease", "candidate_begin", "finish"}
    assert {task["step"] for task in both} - around == {one.name for one in registry.stages()}
    sharded = {one.name for one in registry.stages() if one.run_shard}
    assert {task["step"] for task in both if task["mapped"]} == sharded
    awaited = {upstream for task in tasks.values() for upstream in task["upstream"]}
    assert set(tasks) - awaited == {"finish"} and tasks["finish"]["teardown"]
    assert tasks["finish"]["upstream"] == ["lease", "publish"]
    assert {name: p["value"] for name, p in build["params"].items()} == Options().model_dump()
    others = [
        d for name, d in dags.items() if name.startswith("docs.") and d not in (build, beside)
    ]
    steps = {task["step"] for dag in others for task in dag["tasks"].values()} - around
    assert steps == {None, *step.STANDALONE, *step.COMPARING} - {"compare"}


def test_the_defaults_are_the_recipes(dags):
    default, task = Airflow(), dags["bad-notifier.build"]["tasks"]["gate"]
    assert (task["retries"], task["timeout"]) == (default.retries, default.timeout_hours * 3600)
    assert dags["docs.build"]["timetable"] == "NullTimetable"


def test_no_pool_is_needed_until_one_is_named(dags):
    tasks = dags["docs.build"]["tasks"]
    assert {task["pool"] for task in tasks.values()} == {"default_pool"}
    assert {name for name, task in tasks.items() if task["at_once"] == 1} == MODEL_TASKS


def test_the_recipe_sets_schedule_pool_queue_retries_and_notifiers(dags):
    build = dags["007.build"]
    assert (build["timetable"], build["problem"]) == ("AssetOrTimeSchedule", None)
    assert "wait_for_pool" in build["tasks"]
    assert dags["007.candidate"]["timetable"] == "CronTriggerTimetable"
    assert dags["007.verify"]["timetable"] == "CronTriggerTimetable"
    assert dags["docs.verify"]["timetable"] == "NullTimetable"
    assert dags["007.operate"]["timetable"] == "NullTimetable"
    for name, task in build["tasks"].items():
        assert (task["retries"], task["timeout"], task["notifiers"]) == (5, 1800, 1)
        assert ((task["pool"], task["queue"]) == ("gpu", "big")) == (name in MODEL_TASKS)
        assert task["outlets"] == (["passagework://index/007"] if name == "publish" else [])


def test_each_workspace_has_its_own_dags(dags):
    builds = {name: dag for name, dag in dags.items() if name.endswith(".build")}
    assert len({dag["path"] for dag in builds.values()}) == len(builds) == 7 + len(BROKEN)
    assert builds["docs.build"]["path"].endswith("/a/docs")
    pythons = [builds[f"{name}.build"]["python"] for name in ("docs", "007", "wiki")]
    assert pythons == [sys.executable, "/opt/python", "/opt/other"]


@pytest.mark.parametrize("name", BROKEN)
def test_a_bad_recipe_keeps_its_dag_and_gives_the_reason(dags, name):
    assert BROKEN[name][1] in dags[f"bad-{name}.build"]["problem"]
    assert dags["docs.build"]["problem"] is None


def test_an_unreadable_recipe_keeps_its_schedule(dags):
    assert dags["bad-syntax.build"]["timetable"] == "CronTriggerTimetable"
    assert "No such file" in dags["gone.build"]["doc"]
