"""Compose's topology without Docker: PostgreSQL, Redis and two Celery workers, one of them killed.

`make check-cluster` installs the servers and runs this.
"""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from benchmarks.common import ONE_STEP, WORK, Bench, report, write_jsonl
from passagework.scheduler import dag_folder, processes
from passagework.scheduler.client import Client
from passagework.scheduler.home import POOL, USER, Home
from passagework.workspace.root import Workspace

HOST, NAME, WORKERS = "127.0.0.1", "cluster", ("one", "two")
DAG = f"dags/passagework.{NAME}.build"
type Process = subprocess.Popen[bytes]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def wait_for[T](what: str, find: Callable[[], T], seconds: int = 300) -> T:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if found := find():
                return found
        time.sleep(1)
    sys.exit(f"Gave up waiting for {what}. The logs are in {WORK / 'cluster-airflow'}.")


@contextmanager
def postgres(password: str) -> Iterator[str]:
    """Yields the database's URL. PostgreSQL refuses to run as root."""
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(password)
        shutil.chown(folder, user or os.geteuid())

        def run(*command: str) -> None:
            line = [*command, "--pgdata", f"{folder}/data"]
            subprocess.run(line, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "airflow", "-E", "UTF8", "-A", "scram-sha-256", "--pwfile", "password")
        run("pg_ctl", "start", "--options", f"-h {HOST} -p {port} -k {folder}", "--log", "log")
        try:
            yield f"postgresql+psycopg2://airflow:{password}@{HOST}:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode", "immediate")


@contextmanager
def cluster(workspace: Workspace) -> Iterator[tuple[Client, dict[str, Process]]]:
    """Yields Airflow's API and the workers, once the DAG can run."""
    shutil.rmtree(WORK / "cluster-airflow", ignore_errors=True)
    home, password = Home(WORK.resolve() / "cluster-airflow"), secrets.token_hex(16)
    home.prepare()
    dag_folder.replace(home.dags, [dag_folder.entry(workspace, sys.executable)])
    redis_port, port = free_port(), free_port()
    api = Client(f"http://{HOST}:{port}")
    with postgres(password) as database, processes.stopping() as started:
        environment = {
            "AIRFLOW__API__HOST": HOST,
            "AIRFLOW__API__PORT": str(port),
            "AIRFLOW__CELERY__BROKER_URL_CMD": f"printf redis://:{password}@{HOST}:{redis_port}/0",
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{api.address}/execution/",
            "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN_CMD": f"printf {database}",
            "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "45",
            "PASSAGEWORK_QUEUE": "models",
        }

        def airflow(name: str, *arguments: str) -> Process:
            with home.log(name).open("wb") as log:
                started.append(home.start(list(arguments), log, environment))
            return started[-1]

        redis = ["redis-server", "--bind", HOST, "--port", str(redis_port), "--save", ""]
        redis += ["--requirepass", password]
        started.append(processes.start(redis, dict(os.environ), subprocess.DEVNULL))
        if airflow("migrate", "db", "migrate").wait():
            sys.exit(f"Airflow cannot set up PostgreSQL. See {home.log('migrate')}.")
        airflow("api-server", "api-server")
        airflow("dag-processor", "dag-processor")
        airflow("scheduler", "scheduler", "--skip-serve-logs")
        worker = ["celery", "worker", "-q", "default,models", "-c", "1", "--skip-serve-logs"]
        workers = {
            name: airflow(name, *worker, "-H", name, "--pid", str(home.folder / f"{name}.pid"))
            for name in WORKERS
        }
        wait_for("the API server", lambda: api.log_in(USER, home.password) is None)
        api.post("pools", {"name": POOL, "slots": len(workers)})
        wait_for("the DAG", lambda: api.get(DAG))
        yield api, workers


def kill_the_one_expanding(workers: dict[str, Process]) -> str | None:
    """As a power cut would: the worker and all under it, with no chance to report."""
    for name, worker in workers.items():
        with suppress(psutil.NoSuchProcess):
            family = [psutil.Process(worker.pid), *psutil.Process(worker.pid).children(True)]
            lines = [" ".join(member.cmdline()) for member in family]
            if any('"step": "expand"' in line and '"shard"' in line for line in lines):
                for end in (psutil.Process.suspend, psutil.Process.kill):
                    for member in family:
                        with suppress(psutil.NoSuchProcess):
                            end(member)
                return name
    return None


def workspace(name: str) -> Bench:
    """The `cpu` preset on the Python language reference, with a section's name as its query."""
    from pydoc_data.topics import topics

    documents = ({"_id": key, "text": text[:3000]} for key, text in topics.items())
    queries = ({"_id": key, "text": key.replace("-", " ")} for key in topics)
    (WORK / "cluster.qrels").write_text("".join(f"{key} 0 {key} 1\n" for key in topics))
    options = [
        *("--source", write_jsonl(WORK / "cluster.jsonl", documents)),
        *("--queries", write_jsonl(WORK / "cluster-queries.jsonl", queries)),
        *("--qrels", WORK / "cluster.qrels"),
    ]
    return Bench(name, *options, settings=["rerank.depth=3", ONE_STEP], cache=None)


def rankings(bench: Bench) -> dict[str, bytes]:
    snapshot = next((bench.root / "snapshots").iterdir())
    return {path.name: path.read_bytes() for path in snapshot.glob("runs/*/*.trec")}


def main() -> None:
    WORK.mkdir(exist_ok=True)
    local, shared = workspace("cluster-local"), workspace(NAME)
    with cluster(Workspace(shared.root)) as (api, workers):
        api.post(f"{DAG}/dagRuns", {"logical_date": None, "dag_run_id": "check"})
        # The first part means that the shard has saved some work, and has more to do.
        wait_for("Doc2query", lambda: any(shared.root.glob("cache/expand-*/[0-9]*.parquet")), 900)
        killed = wait_for("a worker to kill", lambda: kill_the_one_expanding(workers), 10)
        run = f"{DAG}/dagRuns/check"
        wait_for("the run", lambda: api.get(run)["state"] in ("success", "failed"), 1800)
        state = api.get(run)["state"]
        tasks: list[dict[str, Any]] = api.get(f"{run}/taskInstances")["task_instances"]
    retried = [task["task_id"] for task in tasks if task["try_number"] > 1]
    report(f"The run, after worker {killed} was killed", state, "success", state == "success")
    report("Tasks retried", ", ".join(retried), "expand.shards", "expand.shards" in retried)
    local.build()
    expected, found = rankings(local), rankings(shared) if state == "success" else {}
    same = sum(found.get(name) == run for name, run in expected.items())
    report("Run files equal to a local build's", str(same), str(len(expected)), found == expected)
    sys.exit(0 if expected and found == expected and "expand.shards" in retried else 1)


if __name__ == "__main__":
    main()
