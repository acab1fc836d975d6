"""Publishing to a real S3 server on loopback, and a search server that follows it."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from decoding import files_yielding
from harness import ANIMALS, Project, cli
from s3fs import S3FileSystem
from tasks_to_learn import part_numbers, train

import passagework
from passagework.errors import PassageworkError
from passagework.hashing import file_digest
from passagework.indexes.java import java_home
from passagework.mirror.following import Follower
from passagework.serving.tools import Tools
from passagework.workflows import purge
from passagework.workspace.root import Workspace

PLAIN = ("tune.enabled=false", "synthetic.passages=0")
YAK = {"yak": "Yaks carry loads over mountain passes."}


def wait_for(find, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)
    return found


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    if not shutil.which("rclone"):
        pytest.skip("rclone is not on PATH; `make check-s3` installs it")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    folder = tmp_path_factory.mktemp("s3")
    options = ["--addr", "{}:{}".format(*address), "--auth-key", "team,sesame", "--config", ""]
    with subprocess.Popen(["rclone", "serve", "s3", folder, *options]) as server:

        def listening():
            with socket.socket() as client:
                return not client.connect_ex(address)

        try:
            wait_for(listening)
            yield "http://{}:{}".format(*address)
        finally:
            server.terminate()


@pytest.fixture
def bucket(endpoint, monkeypatch, request):
    for name, value in {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "team",
        "AWS_SECRET_ACCESS_KEY": "sesame",
        "AWS_ENDPOINT_URL": endpoint,
        "NO_PROXY": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    system = S3FileSystem(use_listings_cache=False, skip_instance_cache=True)
    system.url = f"s3://bucket{request.node.location[1]}"
    system.mkdir(system.url)
    return system


@contextmanager
def following(folder, url, python=sys.executable):
    command = [python, "-m", "passagework", "serve", folder, "--follow", url, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def test_a_server_follows_publications_and_rollbacks(project, bucket, tmp_path):
    url = f"{bucket.url}/zoo"
    project.write(ANIMALS).init(*PLAIN, f"publish.url={url}").build()
    with following(tmp_path / "elsewhere", url) as client:

        def search():
            reply = client.post("/search", json={"query": "yaks or whales", "system": "bm25"})
            assert reply.status_code == 200
            return reply.json()

        def caught_up():
            current = project.status()["snapshot_id"]
            wait_for(lambda: search()["snapshot_id"] == current)
            hits = project.search("yaks or whales", system="bm25")
            assert [(h["docid"], h["score"]) for h in search()["hits"]] == [
                (h.docid, h.score) for h in hits
            ]
            return {hit.docid for hit in hits}

        assert caught_up() == {"whale"}
        project.write(ANIMALS | YAK).build()
        assert caught_up() == {"whale", "yak"}
        counts = {"sql": "SELECT documents FROM snapshots ORDER BY 1"}
        wait_for(lambda: client.post("/query_reports", json=counts).json()["rows"] == [[5], [6]])
        assert project.run("rollback").status == 0
        assert caught_up() == {"whale"}

        bucket.rm_file(f"{url}/current.json")
        wait_for(lambda: client.get("/health").json()["status"] == "degraded")
        assert [hit["docid"] for hit in search()["hits"]] == ["whale"]
    refused = cli("build", tmp_path / "elsewhere")
    assert refused.status == 2 and "copy" in refused.err


def test_the_store_holds_only_what_is_published_and_kept(project, bucket, tmp_path):
    def stored():
        return {path.rpartition("/")[2] for path in bucket.find(f"{bucket.url}/files")}

    project.write(ANIMALS).init(*PLAIN, "retention.snapshots=1").build()
    assert "Nothing changed" in project.set(f"publish.url={bucket.url}").build().out
    follower, first = Follower(tmp_path / "copy", bucket.url), stored()
    follower.catch_up()
    project.write(YAK).build(expect=3)
    assert stored() == first

    project.write(ANIMALS | YAK).build()
    listing = json.loads(bucket.cat_file(f"{bucket.url}/current.json"))
    refused = json.loads(next(project.root.glob("snapshots/00002*/manifest.json")).read_text())
    assert stored() - {one for _, one in refused["files"].values()} <= {*listing["files"].values()}
    assert first - stored() and first & stored()

    new = listing["files"][f"snapshots/{listing['snapshot_id']}/documents.parquet"]
    bucket.pipe_file(f"{bucket.url}/files/{new}", b"rot")
    with pytest.raises(PassageworkError, match="damaged"):
        follower.catch_up()
    assert not passagework.open(tmp_path / "copy").search("yaks")
    bucket.rm_file(f"{bucket.url}/files/{new}")
    project.build()
    follower.catch_up()
    assert passagework.open(tmp_path / "copy").search("yaks")[0].docid == "yak"


def test_mistakes_are_named_before_any_work(project, bucket, endpoint, tmp_path, monkeypatch):
    project.write(ANIMALS).init(*PLAIN, "publish.url=s3://absent/zoo")
    assert "bucket exists" in project.build(expect=2).err
    assert not project.status()["snapshots"]
    assert "Nothing is published" in cli("serve", tmp_path / "new", "--follow", bucket.url).err

    store = {"login": "team", "password": "sesame", "extra": {"endpoint_url": endpoint}}
    with monkeypatch.context() as patch:
        patch.setenv("PASSAGEWORK_CONNECTIONS", json.dumps({"store": store}))
        patch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
        assert "credentials" in project.set(f"publish.url={bucket.url}").build(expect=2).err
        project.set("publish.connection=store").build()

    other = Project(tmp_path / "other").write(YAK).init(*PLAIN, f"publish.url={bucket.url}")
    assert "Another workspace" in other.build(expect=2).err
    before = sorted(other.root.iterdir())
    assert "in use" in other.run("serve", "--follow", bucket.url).err
    assert sorted(other.root.iterdir()) == before

    listing = json.loads(bucket.cat_file(f"{bucket.url}/current.json"))
    listing["files"]["facts/../../outside"] = listing["origin"]
    bucket.pipe_file(f"{bucket.url}/current.json", json.dumps(listing).encode())
    assert "not Passagework's" in cli("serve", tmp_path / "new", "--follow", bucket.url).err
    assert not (tmp_path / "outside").exists()


def test_a_follower_gets_the_trained_models_that_searches_run(project, bucket, tmp_path):
    part_numbers(project).set("tune.enabled=false").build()
    train(project, "reformulator", "--agents", 1, "--epochs", 1)
    project.set("reformulate.model=trained/reformulator-1", f"publish.url={bucket.url}").build()
    Follower(tmp_path / "copy", bucket.url).catch_up()
    hits = passagework.open(tmp_path / "copy").search("7x", system="bm25+reformulate")
    assert hits and hits == project.search("7x", system="bm25+reformulate")


def test_a_purge_reaches_the_store_and_a_follower(project, bucket, tmp_path):
    settings = "tune.enabled=false", f"publish.url={bucket.url}"
    project.write(ANIMALS | {"secret": "The zorblax is kept in the cellar."}).init(
        *settings
    ).build()
    follower = Follower(tmp_path / "copy", bucket.url)
    follower.catch_up()
    tools = Tools(tmp_path / "copy", log_queries=True)
    assert tools.search("zorblax")
    tools.close()

    purge.hide(Workspace(project.root), ["secret"])
    follower.catch_up()
    assert not tools.search("zorblax") and files_yielding(tmp_path / "copy", ["zorblax"])

    assert project.run("purge").status == 0
    follower.catch_up()
    assert tools.search("krill") and not files_yielding(tmp_path / "copy", ["zorblax"])
    stored = {path.rpartition("/")[2] for path in bucket.find(f"{bucket.url}/files")}
    assert stored <= {file_digest(path) for path in project.root.rglob("*") if path.is_file()}
    assert not files_yielding(project.root, ["zorblax"])


def test_a_light_installation_serves_the_default_models(project, bucket, tmp_path, monkeypatch):
    if not (light := os.environ.get("PASSAGEWORK_SERVING_ONLY")):
        pytest.skip("set PASSAGEWORK_SERVING_ONLY to an environment made for serving")
    url, python, query = f"{bucket.url}/zoo", f"{light}/bin/python", "what do sea giants eat"
    settings = *PLAIN, "expand.enabled=false", f"publish.url={url}"
    project.write(ANIMALS).init(*settings, preset="cpu").build()
    expected = project.search(query, system="hybrid+rerank")
    held = {path.name for path in Path(light).glob("lib/*/site-packages/*")}
    assert "duckdb" in held and not held & {"airflow", "torch", "great_expectations"}

    def bare_host():
        monkeypatch.setenv("JAVA_HOME", str(java_home()))
        monkeypatch.setenv("PASSAGEWORK_CACHE", str(tmp_path / "cache"))

    def refusal(*arguments):
        line = [python, "-m", "passagework", *arguments]
        return subprocess.run(line, capture_output=True, text=True).stderr

    bare_host()
    assert "prepare DIR --serving" in refusal("search", project.root, query)
    assert "can only search" in refusal("build", project.root, "--full")
    monkeypatch.delenv("PASSAGEWORK_CACHE")
    assert project.run("prepare", "--serving").out.count("Packed") == 2
    bare_host()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with following(tmp_path / "copy", url, python) as client:
        hits = client.post("/search", json={"query": query, "system": "hybrid+rerank"}).json()[
            "hits"
        ]
        assert [(h["docid"], h["score"]) for h in hits] == [(h.docid, h.score) for h in expected]
        for route, body in {
            "search": {"query": '"barn owl" whlae', "brief": True, "filters": {"docid": "owl"}},
            "retrieve": {"query": "owl"},
            "read": {"docid": "owl"},
            "grep": {"pattern": "ow+l", "regex": True},
            "browse": {"path": "corpus.jsonl"},
            "get_document": {"docid": "owl"},
            "query_reports": {"sql": "SELECT docid FROM documents"},
        }.items():
            reply = client.post(f"/{route}", json=body)
            assert reply.status_code == 200 and "owl" in reply.text, reply.text
        assert client.get("/health").json()["status"] == "ok"
    parts = Path(light), java_home(), tmp_path / "cache", tmp_path / "copy" / "converted"
    files = (path for part in parts for path in part.rglob("*") if not path.is_symlink())
    assert sum(path.stat().st_size for path in files) < 1.5e9
