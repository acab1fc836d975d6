"""`passagework airflow` as a child process, driven through Airflow's REST API."""

import socket
import subprocess
import sys
import time
from urllib.error import HTTPError
from urllib.parse import quote

import psutil

from passagework.scheduler.client import Client


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(find, seconds=400):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(1)
    return found


class RunningAirflow:
    def __init__(self, workspaces, environment):
        self.command = [sys.executable, "-m", "passagework", "airflow", *map(str, workspaces)]
        self.environment = environment

    def start(self):
        self.port = free_port()
        self.process = subprocess.Popen(
            [*self.command, "--port", str(self.port)],
            env=self.environment,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.printed = {}
        for line in self.process.stdout:
            if line.startswith("Airflow is ready"):
                break
            key, value = line.split(maxsplit=1)
            self.printed[key] = value.strip()
        self.log_in(self.printed["Address"], self.printed["Username"], self.printed["Password"])

    def log_in(self, address, user, password):
        self.api = Client(address)
        self.api.log_in(user, password)

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=90)

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def runs(self, dag):
        return self.api.get(f"dags/passagework.{dag}/dagRuns?order_by=id")["dag_runs"]

    def trigger(self, dag, **conf):
        return self.api.post(
            f"dags/passagework.{dag}/dagRuns", {"logical_date": None, "conf": conf}
        )

    def ended(self, run):
        """The run once it has ended, with its task instances by id."""
        path = f"dags/{run['dag_id']}/dagRuns/{quote(run['dag_run_id'])}"
        wait_for(lambda: self.api.get(path)["state"] in ("success", "failed"))
        tasks = self.api.get(f"{path}/taskInstances")["task_instances"]
        return self.api.get(path) | {"path": path, "tasks": {t["task_id"]: t for t in tasks}}

    def run(self, dag, **conf):
        return self.ended(self.trigger(dag, **conf))

    def log(self, run, task):
        lines = self.api.get(f"{run['path']}/taskInstances/{task}/logs/1")["content"]
        return "\n".join(str(line) for line in lines)

    def announced(self, name):
        """The snapshot ids in a workspace's asset events, oldest first."""
        events = wait_for(self._events, 60)["asset_events"]
        uri = f"passagework://index/{name}"
        return [event["extra"]["snapshot_id"] for event in events if event["uri"] == uri]

    def _events(self):
        """Airflow answers 500 while a run that an event created is queued, with no start date."""
        try:
            return self.api.get("assets/events?order_by=timestamp")
        except HTTPError as error:
            if error.code != 500:
                raise
            return None
