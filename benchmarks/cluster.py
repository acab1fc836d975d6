"""The Compose file's services run a build, while one of two model workers is killed.

`make check-cluster` runs this. containers.py says what stands in for Docker.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from benchmarks.common import ONE_STEP, WORK, Bench, report, write_jsonl
from benchmarks.containers import Compose, Image, run, wait_for
from passagework.scheduler.client import Client
from passagework.workspace.files import fresh_folder

DAG = "dags/passagework.docs.build"


def kill_the_one_expanding(compose: Compose) -> str | None:
    """As a power cut would: all of the container, with no chance to report."""
    for name, process in compose.processes.items():
        with suppress(psutil.NoSuchProcess):
            lines = [" ".join(one.cmdline()) for one in psutil.Process(process.pid).children(True)]
            if any('"step": "expand"' in line and '"shard"' in line for line in lines):
                process.kill()
                return name
    return None


def workspace(name: str) -> Bench:
    """The `cpu` preset on the Python language reference, with a section's name as its query."""
    from pydoc_data.topics import topics

    raw = (WORK / name).parent / "raw"
    documents = ({"_id": key, "text": text[:3000]} for key, text in topics.items())
    queries = ({"_id": key, "text": key.replace("-", " ")} for key in topics)
    corpus = write_jsonl(raw / "corpus.jsonl", documents)
    write_jsonl(raw / "queries.jsonl", queries)
    (raw / "test.qrels").write_text("".join(f"{key} 0 {key} 1\n" for key in topics))
    # The containers see these files at another path.
    paths = "sources=../raw/corpus.jsonl", "queries=../raw/queries.jsonl", "qrels=../raw/test.qrels"
    return Bench(
        name, "--source", corpus, settings=[*paths, "rerank.depth=3", ONE_STEP], cache=None
    )


def rankings(bench: Bench) -> dict[str, bytes]:
    return {p.name: p.read_bytes() for p in bench.root.glob("snapshots/*/runs/*/*.trec")}


def prepared(folder: Path) -> Compose:
    """The services have no way out of their network, so their models are fetched first."""
    image = Image(WORK.resolve() / "image")
    compose = Compose(image, folder, {"PASSAGEWORK_MODEL_WORKERS": "2"})
    timeout = {"AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "60"}
    compose.services["scheduler"]["environment"] |= timeout
    (cache := WORK.resolve() / "image-cache").mkdir(exist_ok=True)
    image.run_online("passagework", "prepare", mounts=("--bind", cache, "/cache"))
    run("cp", "-al", *cache.iterdir(), compose.volume("cache"))
    run("chown", "-R", "1000:0", folder / "workspaces", *compose.volume("cache").iterdir())
    return compose


def main() -> None:
    folder = fresh_folder(WORK.resolve() / "cluster")
    local, shared = workspace("cluster/local/docs"), workspace("cluster/workspaces/docs")
    compose = prepared(folder)
    with compose.up():
        report("Services that started, and are healthy or done", str(len(compose.services)))
        api = Client(f"http://{compose.addresses['api-server']}:8080")
        passwords = json.loads((compose.volume("airflow") / "passwords.json").read_bytes())
        api.log_in("admin", passwords["admin"])
        wait_for("the DAG", lambda: api.get(DAG))
        api.post(f"{DAG}/dagRuns", {"logical_date": None, "dag_run_id": "check"})
        killed = wait_for("Doc2query", lambda: kill_the_one_expanding(compose))
        path = f"{DAG}/dagRuns/check"
        wait_for("the run", lambda: api.get(path)["state"] in ("success", "failed"), 1800)
        state = api.get(path)["state"]
        tasks = api.get(f"{path}/taskInstances")["task_instances"]
        report(f"The run, after {killed} was killed", state, "success", state == "success")
        hits = search(compose, "raise an exception") if state == "success" else []
    retried = [task["task_id"] for task in tasks if task["try_number"] > 1]
    report("Tasks retried", ", ".join(retried), "expand.shards", "expand.shards" in retried)
    report("The search service's hits", ", ".join(hits), "raise", "raise" in hits)
    local.build()
    expected, found = rankings(local), rankings(shared)
    same = sum(found.get(name) == ranked for name, ranked in expected.items())
    report("Run files equal to a local build's", str(same), str(len(expected)), found == expected)
    sys.exit(0 if found == expected and "expand.shards" in retried and "raise" in hits else 1)


def search(compose: Compose, query: str) -> list[str]:
    waiting = compose.volume("tmp-search") / "waiting"
    wait_for("the search service", lambda: not waiting.exists() and compose.is_healthy("search"))
    reply = httpx.post(
        f"http://{compose.addresses['search']}:8000/search",
        json={"query": query},
        auth=("agent", (compose.volume("token") / "token").read_text()),
        timeout=60,
        trust_env=False,
    )
    return [hit["docid"] for hit in reply.raise_for_status().json()["hits"]]


if __name__ == "__main__":
    main()
