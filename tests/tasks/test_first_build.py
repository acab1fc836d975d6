"""A first build publishes the words, then the embeddings, then Doc2query."""

import json
import signal
import subprocess
import sys
import threading
import time
from urllib.request import Request, urlopen

import psutil
import pytest
from harness import cli, prose
from model_server import Handler, model_server

from passagework.workflows.step import run_step
from passagework.workspace.manifest import Tier

DOCUMENTS = {f"d{n}": prose(n, vocabulary=3000) for n in range(36)}
SERVED = "expand.model=writer", "expand.queries=1", "embed.model=embedder", "rerank.model=scorer"
SERVED += "expand.prose_only=false", "rerank.depth=3", "document.enabled=false"


@pytest.fixture
def server(monkeypatch):
    """Its embedder is worse than none: it finds the texts that are least like the query."""
    embed = Handler.embeddings

    def perverse(handler, body):
        handler.server.may_embed.wait()
        found = embed(handler, body)
        if len(body["input"][0].split()) < 25:
            for one in found["data"]:
                one["embedding"] = [-value for value in one["embedding"]]
        return found

    monkeypatch.setattr(Handler, "embeddings", perverse)
    with model_server() as started:
        started.may_embed = threading.Event()
        yield started
        started.may_embed.set()


def wait_for(find):
    deadline = time.monotonic() + 300
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


def history(project):
    covered = "list(covered ORDER BY stage)"
    joined = "snapshots JOIN coverage USING (snapshot_id)"
    query = f"SELECT status, {covered} FROM {joined} GROUP BY snapshot_id, status"
    return project.sql(f"{query} ORDER BY snapshot_id")


def test_start_serves_each_step_and_a_build_goes_on_after_ctrl_c(project, server):
    written, may_write, answer = [], threading.Event(), server.answer

    def write(body):
        written.append(body)
        if len(written) > 16:
            may_write.wait()
        return answer(body)

    server.answer = write
    settings = [part for one in (*SERVED, server.setting) for part in ("--set", one)]
    command = [sys.executable, "-m", "passagework", "start", project.root, "--port", "0"]
    command += ["--source", project.write(DOCUMENTS).corpus, *settings]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    try:
        printed = process.stdout.readline() or pytest.fail(process.stderr.read())
        url = json.loads(printed)["mcpServers"]["workspace"]["url"]
        asked = json.dumps({"queries": [DOCUMENTS["d7"]], "topk": 1}).encode()
        call = Request(url.replace("mcp", "retrieve"), asked, {"Content-Type": "application/json"})
        assert DOCUMENTS["d7"] in urlopen(call, timeout=120).read().decode()
        assert {route for route, *_ in server.requests} <= {"embeddings"}
        status = project.status()
        assert status["searchable"] == "36 documents, by their words alone"
        assert [one["name"] for one in status["to_come"]] == ["embeddings", "Doc2query"]

        server.may_embed.set()
        wait_for(lambda: len(written) > 16)
        shown = project.run("status").out
        assert "by their words, with embeddings" in shown
        assert "Doc2query: 20 passages, about" in shown and "this build's rate" in shown
        assert "rerank" not in {route for route, *_ in server.requests}
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        time.sleep(1)
        may_write.set()
        out, err = process.communicate(timeout=120)
    finally:
        may_write.set()
        process.kill()
    assert (process.returncode, out) == (0, "") and "Traceback" not in err
    assert "You can search now" in err and not psutil.wait_procs(family, timeout=30)[1]
    assert "not running" in project.run("status").out

    assert project.build().out.startswith("Published 00003")
    assert history(project) == [("published", one) for one in ([0, 0], [36, 0], [36, 36])]
    assert (project.computed()["embed"], project.computed()["expand"]) == (0, 20)
    scored = "SELECT count(DISTINCT system) FROM query_scores GROUP BY snapshot_id ORDER BY 1"
    assert project.sql(scored) == [(1,), (1,), (len(project.status()["systems"]),)]
    # The gate would refuse this fall, if it were on judgments.
    best, lexical = (project.score(name, query_set="synthetic") for name in ("best", "lexical"))
    assert best < lexical - 0.1
    worth = project.sql("SELECT stage, seconds > 0, gain, advice FROM stage_worth ORDER BY 1")
    assert worth == [(stage, True, None, "unknown") for stage in ("embed", "expand", "rerank")]
    assert "passagework judge" in (project.root / "report.html").read_text()
    assert "Nothing changed" in project.build().out

    elsewhere = cli("start", project.root, "--port", 0, "--source", project.folder)
    assert elsewhere.status == 2 and "of other documents" in elsewhere.err
    taken = cli("start", project.root, "--port", server.server_port)
    assert taken.status == 2 and "--port" in taken.err


def test_only_the_last_step_can_fail_a_build_and_the_report_names_the_cause(project, server):
    server.may_embed.set()
    judged = {" ".join(text.split()[:3]): [docid] for docid, text in DOCUMENTS.items()}
    project.write(DOCUMENTS).judge(judged)
    project.init(*SERVED, server.setting, "tune.enabled=false", "publish.early=true", preset="cpu")

    # As the DAG does. `publish` runs the stages that it needs.
    request = {"workspace": project.root, "run": "first", "params": {}, "tier": None}
    *_, published, finished = (
        run_step(request | {"step": step}) for step in ("lease", "begin", "publish", "finish")
    )
    assert published["value"] == {
        "snapshot_id": project.status()["snapshot_id"],
        "verdict": "first",
    }
    assert finished["then"]["tier"] == Tier.EMBEDDINGS and not server.requests

    refusals = project.build(expect=3).err
    assert "goes on" in refusals and "embed.enabled: false, expand.enabled: false" in refusals
    assert [status for status, _ in history(project)] == ["published", "refused", "refused"]

    assert project.run("publish").status == 0
    columns = "stage, system, gain, ci_high, advice, turn_off"
    embed, expand, rerank = project.sql(f"SELECT {columns} FROM stage_worth ORDER BY 1")
    assert embed[1] == "best" and embed[3] < 0 and embed[4:] == ("turn off", "embed.enabled: false")
    assert expand[2] is not None
    gain = project.score("hybrid+rerank") - project.score("hybrid")
    assert rerank[1:3] == ("hybrid+rerank", pytest.approx(gain))
    assert "<code>embed.enabled: false</code>" in (project.root / "report.html").read_text()
