"""The DAGs in a team's own Airflow, which has neither torch nor this package."""

import base64
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from passagework.cli.main import main
from passagework.reports.database import connect
from passagework.workspace import recipe_file
from passagework.workspace.root import Workspace

PASSWORD = "a-password-for-the-store"
CORPUS = b'{"id": "fox", "text": "A red fox."}\n{"id": "owl", "text": "A grey owl."}\n'


class Store(BaseHTTPRequestHandler):
    def do_HEAD(self):
        expected = "Basic " + base64.b64encode(f"reader:{PASSWORD}".encode()).decode()
        self.send_response(200 if self.headers["Authorization"] == expected else 401)
        self.send_header("Content-Length", str(len(CORPUS)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(CORPUS)


@pytest.fixture(scope="module")
def python():
    if not (path := os.environ.get("PASSAGEWORK_PLAIN_AIRFLOW")):
        pytest.skip("set PASSAGEWORK_PLAIN_AIRFLOW to a Python that has only apache-airflow")
    for module in ("torch", "passagework"):
        assert subprocess.run(
            [path, "-P", "-c", f"import {module}"], capture_output=True
        ).returncode
    return path


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("plain")


@pytest.fixture(scope="module")
def airflow(python, home):
    def run(*arguments):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("AIRFLOW")}
        environment |= {"AIRFLOW_HOME": str(home), "AIRFLOW__CORE__LOAD_EXAMPLES": "False"}
        return subprocess.run(
            [python, "-P", "-m", "airflow", *arguments],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    run("db", "migrate").check_returncode()
    return run


def add(root, home, source, *options):
    settings = recipe_file.preset("lexical") | {"sources": [source], "airflow": {"retries": 0}}
    settings |= {
        "partitions": {"passages": 1},
        "document": {"enabled": False},
        "exact": {"enabled": False},
    }
    workspace = Workspace.create(root, recipe_file.validate(settings, "recipe"))
    assert main(["dags", str(root), "--to", str(home / "dags"), *options]) == 0
    return workspace


def test_it_builds_in_partitions_with_credentials_from_a_connection(
    airflow, home, tmp_path, capsys
):
    connection = json.dumps({"conn_type": "http", "login": "reader", "password": PASSWORD})
    airflow("connections", "add", "store", "--conn-json", connection).check_returncode()
    with ThreadingHTTPServer(("127.0.0.1", 0), Store) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/corpus.jsonl"
        workspace = add(tmp_path / "remote", home, {"path": url, "connection": "store"})
        run = airflow("dags", "test", "passagework.remote.build")
        server.shutdown()
    assert run.returncode == 0, run.stdout[-5000:]
    capsys.readouterr()
    assert main(["search", str(workspace.root), "owl", "--json"]) == 0
    assert [hit["docid"] for hit in json.loads(capsys.readouterr().out)] == ["owl"]
    assert "> lucene_partitions.shards 1: 1 entries, lucene" in run.stdout
    assert PASSWORD not in run.stdout
    for path in (*home.rglob("*"), *workspace.root.rglob("*")):
        assert not path.is_file() or PASSWORD.encode() not in path.read_bytes(), path


@pytest.mark.long
def test_each_variant_of_a_comparison_is_a_task(airflow, home, tmp_path):
    (tmp_path / "corpus.jsonl").write_bytes(CORPUS)
    workspace = add(tmp_path / "tried", home, "../corpus.jsonl")
    form = json.dumps({"variants": ["chunk.max_words=2"]})
    run = airflow("dags", "test", "passagework.tried.compare", "--conf", form)
    assert run.returncode == 0 and "> variants chunk.max_words=2" in run.stdout, run.stdout[-5000:]
    with connect(workspace.reports) as db:
        counts = db.sql("SELECT passages FROM variant_ranking ORDER BY ALL").fetchall()
    assert counts == [(2,), (4,)] and not any(workspace.staging.iterdir())


def test_a_broken_recipe_fails_its_run_with_the_reason(airflow, home, tmp_path):
    workspace = add(tmp_path / "broken", home, "documents")
    (workspace.root / "recipe.yaml").write_text("sources: [")
    run = airflow("dags", "test", "passagework.broken.build")
    assert run.returncode and "recipe.yaml cannot be used" in run.stdout


def test_a_python_without_the_package_is_named(airflow, python, home, tmp_path):
    add(tmp_path / "bare", home, "documents", "--python", python)
    run = airflow("dags", "test", "passagework.bare.operate")
    assert run.returncode and f"{python} does not have Passagework" in run.stdout
