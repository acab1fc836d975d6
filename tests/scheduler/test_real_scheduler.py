"""One Airflow, started as a user starts it, serves every test here."""

import json
import os
import signal
import socket
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote, urljoin, urlsplit
from urllib.request import Request, urlopen

import psutil
import pytest
from browsing import chromium
from scheduler.running_airflow import RunningAirflow, free_port, wait_for
from selenium.webdriver.support.wait import WebDriverWait

from passagework.cli.main import main
from passagework.scheduler.client import Client
from passagework.workspace import recipe_file
from passagework.workspace.lease import Lease
from passagework.workspace.root import Workspace

# Every path and refusal has this in it. Jinja would fail on it.
SOURCE = "documents {{ 1 % 0 }}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("{{ 1 % 0 }}")


@pytest.fixture(scope="module")
def silent_server():
    """Accepts a connection and never answers, which holds a task in its step."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(120)
        yield server


@pytest.fixture(scope="module")
def airflow(folder, tmp_path_factory, silent_server):
    (folder / SOURCE).mkdir()
    for number in range(12):
        (folder / SOURCE / f"{number}.txt").write_text(f"Page {number} is about animal{number}.")
    outside = tmp_path_factory.mktemp("airflow")
    notice = {"path": str(outside / "notices"), "text": "{{ ti.task_id }}: {{ exception }}"}
    notifier = {"notifier": "file_notifier.FileNotifier", "arguments": notice}
    unknown = {"path": str(outside / "unknown"), "text": "{{ verdict }}"}
    notifiers = {"on_failure": notifier, "on_unknown": notifier | {"arguments": unknown}}
    # A new DAG takes a tick that has only just passed, so this gives one run, at once.
    schedule = f"{datetime.now(UTC):%M %H} * * *"
    silent = f"http://127.0.0.1:{silent_server.getsockname()[1]}/corpus.jsonl"
    recipes = {
        "handbook": ([f"../{SOURCE}"], {"schedule": schedule, **notifiers}),
        "mirror": ([f"../{SOURCE}/0.txt"], {"assets": "passagework://index/handbook"}),
        "waiting": ([f"../{SOURCE}/0.txt"], {}),
        "stuck": ([silent], {"retries": 0, "timeout_hours": 15 / 3600, "model_pool": "gpu"}),
    }
    for name, (sources, section) in recipes.items():
        settings = recipe_file.preset("lexical") | {"sources": sources, "airflow": section}
        Workspace.create(folder / name, recipe_file.validate(settings, name))
    assert main(["build", str(folder / "mirror")]) == 0
    paths = [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]
    environment = os.environ | {
        "XDG_STATE_HOME": str(outside),
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": "meant-for://another-airflow",
    }
    running = RunningAirflow([folder / name for name in recipes], environment)
    running.notices = outside / "notices"
    try:
        running.start()
        yield running
    finally:
        running.stop()


@pytest.fixture(scope="module")
def scheduled(airflow):
    return airflow.ended(wait_for(lambda: airflow.runs("handbook.build"))[0])


@pytest.fixture(scope="module")
def deleted(airflow, scheduled, folder, tmp_path_factory):
    """A user triggers this run from its form."""
    (folder / SOURCE / "11.txt").unlink()
    with chromium(tmp_path_factory.mktemp("chromium")) as browser:
        log_in(browser, airflow, "/dags/passagework.handbook.build")
        browser.element("//button[@data-testid='trigger-dag-button']").click()
        browser.element("//*[contains(text(), 'Reread and reindex everything')]")
        browser.element("//label[.//input[@name='element_publish_anyway']]").click()
        browser.element("//button[@data-testid='trigger-dag-submit']").click()
        WebDriverWait(browser, 60).until(lambda _: "/runs/manual" in browser.current_url)
        page = browser.current_url.partition("?")[0]
    return airflow.ended(airflow.runs("handbook.build")[-1]) | {"page": page}


@pytest.fixture
def handbook(airflow, folder):
    return Workspace(folder / "handbook")


def log_in(browser, airflow, path):
    browser.get(airflow.printed["Address"] + path)
    browser.element("//input[@name='username']").send_keys(airflow.printed["Username"])
    browser.element("//input[@name='password']").send_keys(airflow.printed["Password"], "\n")


def states(run, *tasks):
    return [run["tasks"][task]["state"] for task in tasks]


def found(workspace, query, capsys):
    capsys.readouterr()
    assert main(["search", str(workspace.root), query, "--json"]) == 0
    return [hit["docid"] for hit in json.loads(capsys.readouterr().out)]


def assert_lease_is_free(workspace):
    lease = Lease(workspace.lease, "another run")
    lease.acquire(whole_build=True)
    lease.release()


def test_a_scheduled_run_publishes(airflow, scheduled, handbook, capsys):
    assert (scheduled["run_type"], scheduled["state"]) == ("scheduled", "success")
    started = {name for name, task in scheduled["tasks"].items() if task["try_number"]}
    assert set(states(scheduled, *started)) == {"success"} and len(started) == 19
    assert set(states(scheduled, *scheduled["tasks"].keys() - started)) == {"skipped"}
    assert scheduled["tasks"]["ingest.shards"]["rendered_map_index"] == "0: 12 files"
    assert scheduled["tasks"]["evaluate"]["pool"] == "passagework_models"
    assert "Read 12 records" in airflow.log(scheduled, "collect")
    assert airflow.announced("handbook") == [handbook.current().snapshot_id]
    assert found(handbook, "animal11", capsys) == ["11.txt"]
    assert not any(handbook.staging.iterdir())


def test_a_run_links_to_its_pages_behind_the_login(airflow, scheduled):
    links = airflow.api.get(f"{scheduled['path']}/taskInstances/finish/links")["extra_links"]
    assert airflow.announced("handbook")[0] in links["Data Docs"]

    def fetch(link, headers):
        with urlopen(Request(urljoin(airflow.api.address, link), headers=headers)) as response:
            return response.read().decode()

    for name, phrase in (("Report", "handbook"), ("Data Docs", "passages")):
        assert phrase in fetch(links[name], airflow.api._headers)
        with pytest.raises(HTTPError, match="401"):
            fetch(links[name], {})
    outside = links["Data Docs"].replace("index.html", "..%2F..%2F..%2Freport.html")
    with pytest.raises(HTTPError, match="404"):
        fetch(outside, airflow.api._headers)


def test_publication_triggers_a_downstream_run(airflow, scheduled):
    run = airflow.ended(wait_for(lambda: airflow.runs("mirror.build"))[0])
    assert (run["run_type"], run["state"]) == ("asset_triggered", "success")


def test_an_unchanged_run_succeeds_with_no_event(airflow, scheduled, handbook):
    before = airflow.announced("handbook")
    run = airflow.run("handbook.build")
    assert run["state"] == "success"
    assert states(run, "collect", "publish", "finish") == ["skipped", "skipped", "success"]
    assert "Nothing changed" in airflow.log(run, "collect")
    assert airflow.announced("handbook") == before
    assert_lease_is_free(handbook)


def test_the_stored_files_are_verified(airflow, scheduled):
    run = airflow.run("handbook.verify")
    assert run["state"] == "success" and "match their checksums" in airflow.log(run, "verify")


def test_a_run_that_only_deletes_publishes(airflow, deleted, handbook, capsys):
    assert deleted["state"] == "success"
    assert deleted["tasks"]["chunk.shards"]["rendered_map_index"] == "0: nothing to do"
    assert airflow.notices.with_name("unknown").read_text().count("Verdict: not known") == 1
    assert airflow.announced("handbook")[1] == handbook.current().snapshot_id
    assert found(handbook, "animal11", capsys) == []


def test_a_run_from_the_form_shows_its_success_and_links_to_the_report(
    browser, airflow, deleted, handbook
):
    assert (deleted["triggered_by"], deleted["conf"]["publish_anyway"]) == ("ui", True)
    log_in(browser, airflow, urlsplit(deleted["page"]).path)
    browser.element(
        "//*[@data-testid='header-card']//*[@data-testid='state-badge'][contains(., 'Success')]"
    )
    browser.get(f"{deleted['page']}/tasks/finish/details")
    link = browser.element("//a[contains(., 'Report')][contains(@href, '/passagework/')]")
    browser.get(link.get_attribute("href"))
    browser.element(f"//*[contains(text(), '{handbook.current().snapshot_id}')]")


def test_a_rollback_holds_until_it_is_released(airflow, deleted, handbook, capsys):
    first, *_ = events = airflow.announced("handbook")
    assert airflow.run("handbook.operate", action="rollback", snapshot=first)["state"] == "success"
    assert found(handbook, "animal11", capsys) == ["11.txt"]
    held = airflow.run("handbook.build")
    assert [held["state"], *states(held, "begin", "publish")] == ["success", "skipped", "skipped"]
    assert airflow.run("handbook.operate", action="release")["state"] == "success"
    assert not handbook.current().held
    assert airflow.announced("handbook") == [*events, first]


def test_a_refusal_notifies_and_is_not_retried(airflow, scheduled, handbook, folder):
    served, events = handbook.current().snapshot_id, airflow.announced("handbook")
    for number in range(1, 8):
        (folder / SOURCE / f"{number}.txt").unlink()
    run = airflow.run("handbook.build")
    assert run["state"] == "failed"
    assert states(run, "gate", "publish", "finish") == ["failed", "upstream_failed", "success"]
    assert (run["tasks"]["gate"]["try_number"], run["tasks"]["gate"]["max_tries"]) == (1, 2)
    notice = airflow.notices.read_text()
    assert notice.count("gate: ") == 1
    assert notice.startswith("gate: Refused") and f"{SOURCE} shrank" in notice
    assert handbook.current().snapshot_id == served
    assert airflow.announced("handbook") == events
    assert_lease_is_free(handbook)

    assert airflow.run("handbook.operate", action="publish")["state"] == "success"
    assert handbook.current().snapshot_id == handbook.snapshot_ids()[-1] != served
    assert airflow.announced("handbook") == [*events, handbook.current().snapshot_id]


def test_the_forms_purge_and_build_a_candidate(airflow, scheduled, handbook, capsys):
    events = airflow.announced("handbook")
    run = airflow.run("handbook.purge", docids=["9.txt"])
    assert run["state"] == "success" and "Still held by" in airflow.log(run, "erase")
    assert found(handbook, "animal9", capsys) == []
    assert airflow.announced("handbook") == [*events, *handbook.snapshot_ids()]

    run = airflow.run("handbook.candidate", settings=["chunk.max_words=3"])
    assert run["state"] == "success" and "ready to compare" in airflow.log(run, "record")
    assert not any(handbook.staging.iterdir())
    assert_lease_is_free(handbook)


def test_a_newcomer_finds_the_pages_and_is_warned_of_a_purge(browser, airflow, scheduled):
    log_in(browser, airflow, "/passagework/passagework.handbook.build/report")
    browser.element("//b[contains(., 'Serving 0')]")
    browser.get(f"{airflow.printed['Address']}/passagework/passagework.stuck.build/report")
    browser.element("//p[contains(., 'There is no such page')]")

    browser.get(f"{airflow.printed['Address']}/dags/passagework.handbook.purge")
    for tab, text in (("report", "Serving 0"), ("data_docs", "checks of snapshot")):
        browser.element(f"//a[contains(@href, 'purge/plugin/{tab}')]").click()
        browser.enter_frame_with(text)
        browser.switch_to.default_content()
    browser.element("//button[@data-testid='trigger-dag-button']").click()
    browser.element("//*[starts-with(text(), 'A purge cannot be undone. It removes every')]")

    browser.get(airflow.printed["Address"])
    browser.element("//a[@href='/plugin/passagework']").click()
    browser.enter_frame_with("Workspaces")
    browser.element("//li[b = 'handbook']/a[. = 'Data Docs']").click()
    browser.element("//h1[. = 'Data Docs']")


def test_a_timeout_kills_the_step(airflow, silent_server, folder):
    run = airflow.trigger("stuck.build")
    with silent_server.accept()[0]:
        steps = [p for p in steps_of(airflow) if "stuck" in " ".join(p.info["cmdline"])]
        run = airflow.ended(run)
    assert [run["state"], *states(run, "ingest.plan", "finish")] == ["failed", "failed", "success"]
    assert "AirflowTaskTimeout" in airflow.log(run, "ingest.plan")
    assert steps and not any(step.is_running() for step in steps)
    assert_lease_is_free(Workspace(folder / "stuck"))


def steps_of(airflow):
    listed = psutil.process_iter(["cmdline"])
    steps = {p for p in listed if "passagework.workflows.step" in (p.info["cmdline"] or ())}
    return steps & set(airflow.family())


def test_it_listens_on_loopback_and_needs_a_login(airflow):
    family = {process.pid for process in airflow.family()}
    listening = [c for c in psutil.net_connections() if c.pid in family and c.status == "LISTEN"]
    assert {tuple(c.laddr) for c in listening} == {("127.0.0.1", airflow.port)}
    with pytest.raises(HTTPError, match="401"):
        Client(airflow.printed["Address"]).get("dags")
    assert Path(airflow.printed["Home"]).stat().st_mode & 0o077 == 0


def test_dags_are_unpaused_and_their_pools_exist(airflow):
    dags = airflow.api.get("dags")["dags"]
    assert {dag["is_paused"] for dag in dags} == {False}
    assert {"passagework_models", "gpu"} < {p["name"] for p in airflow.api.get("pools")["pools"]}
    assert airflow.api.get("importErrors")["import_errors"] == []


@pytest.mark.long
def test_a_missing_pool_is_not_silent(airflow, folder):
    recipe = folder / "waiting" / "recipe.yaml"
    recipe.write_text(recipe.read_text().replace("model_pool: null", "model_pool: absent"))
    dag = "dags/passagework.waiting.build"
    wait_for(lambda: "wait_for_pool" in str(airflow.api.get(f"{dag}/tasks")))
    run = {"path": f"{dag}/dagRuns/{quote(airflow.trigger('waiting.build')['dag_run_id'])}"}
    watch = f"{run['path']}/taskInstances/wait_for_pool"
    wait_for(lambda: airflow.api.get(watch)["state"] == "up_for_reschedule")
    assert "airflow pools set absent 1" in airflow.log(run, "wait_for_pool")
    airflow.api.post("pools", {"name": "absent", "slots": 1})
    wait_for(lambda: airflow.api.get(watch)["state"] == "success")


def test_a_second_start_is_refused(airflow):
    for port, message in ((airflow.port, "Choose another with --port"), (free_port(), "already")):
        command = [*airflow.command, "--port", str(port)]
        second = subprocess.run(command, env=airflow.environment, capture_output=True, text=True)
        assert second.returncode == 2 and message in second.stderr


def test_ctrl_c_during_a_task_leaves_nothing_running(airflow, scheduled, silent_server):
    airflow.trigger("stuck.build")
    with silent_server.accept()[0]:
        family, password = airflow.family(), airflow.printed["Password"]
        assert steps_of(airflow)
        airflow.process.send_signal(signal.SIGINT)
        assert airflow.process.wait(60) == 0
        _, alive = psutil.wait_procs(family, timeout=3)
    assert [p for p in alive if p.status() != psutil.STATUS_ZOMBIE] == []

    airflow.stop()
    airflow.start()
    assert airflow.printed["Password"] == password
    assert airflow.runs("handbook.build")[0]["dag_run_id"] == scheduled["dag_run_id"]
    assert states(airflow.ended(airflow.runs("stuck.build")[-1]), "finish") == ["success"]
