"""Operators that run a step of the pipeline in a child process.

They have no template fields, so no path, parameter or message is ever evaluated as Jinja.
"""

import json
import logging
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from airflow.sdk import BaseOperator, Connection, Context
from airflow.sdk.exceptions import (
    AirflowFailException,
    AirflowNotFoundException,
    AirflowSkipException,
    DownstreamTasksSkipped,
)

from . import notices  # noqa: TID251
from .workspace import Workspace  # noqa: TID251

_CONNECTIONS = "PASSAGEWORK_CONNECTIONS"
log = logging.getLogger("passagework")


class Step(BaseOperator):
    """Runs `step`, by default the task's id, with the run's params. See workflows/step.py."""

    def __init__(
        self,
        *,
        workspace: Workspace,
        step: str | None = None,
        shard: dict[str, Any] | None = None,
        joins: bool = False,
        connects: bool = False,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.workspace = workspace
        self.step = step or self.task_id
        self.shard = shard
        self.joins = joins
        self.connects = connects
        self.then: dict[str, Any] | None = None
        self._child: subprocess.Popen[str] | None = None

    def execute(self, context: Context) -> Any:
        if self.is_setup and (problem := self.workspace.check()):
            raise AirflowFailException(problem)
        request = {
            "workspace": self.workspace.path,
            "step": self.step,
            "run": f"{self.dag_id}/{context['run_id']}",
            "params": {name: context["params"][name] for name in self.dag.params},
            "tier": (context["dag_run"].conf or {}).get("tier"),
        } | ({"shard": self.shard["number"]} if self.shard else {})
        request |= {"join": True} if self.joins else {}
        log.info("> %s", f"{self.task_id} {self.shard['label']}" if self.shard else self.task_id)
        answer = self._call(request)
        if "error" in answer:
            raise (RuntimeError if answer["retry"] else AirflowFailException)(answer["error"])
        if answer.get("message"):
            log.info("%s", answer["message"])
        if unknown := answer.get("unknown"):
            notices.send(self.workspace.settings.on_unknown, {**context, "verdict": unknown})
        if answer.get("skip"):
            raise AirflowSkipException(answer["message"])
        if off := [
            t.task_id for t in self.dag.tasks if getattr(t, "step", 0) in answer.get("off", ())
        ]:
            raise DownstreamTasksSkipped(tasks=off)  # This task succeeds, and they never start.
        for asset in self.outlets:
            context["outlet_events"][asset].extra = answer["value"]
        self.then = answer.get("then")
        return answer.get("value")

    def on_kill(self) -> None:
        if self._child:
            self._child.kill()  # Any step survives this, and its own workers follow it.

    def _call(self, request: dict[str, Any]) -> dict[str, Any]:
        python = self.workspace.python
        with tempfile.TemporaryDirectory(prefix="passagework-") as folder:
            result = Path(folder) / "result.json"
            try:
                self._child = child = subprocess.Popen(
                    [python, "-P", "-m", "passagework.workflows.step", json.dumps(request), result],
                    env=self._environment(),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    encoding="utf-8",
                    errors="replace",
                )
            except (FileNotFoundError, PermissionError) as error:
                raise AirflowFailException(f"Cannot run {python}: {error.strerror}.") from None
            line = ""
            with child:
                try:
                    for line in child.stdout or ():
                        log.info("%s", line.rstrip())
                    child.wait()
                finally:
                    child.kill()
            if result.exists():
                return dict(json.loads(result.read_bytes()))
        if "No module named 'passagework'" in line:
            raise AirflowFailException(
                f"{python} does not have Passagework. Name a Python that does, with "
                "`passagework dags --python` or PASSAGEWORK_PYTHON."
            )
        raise RuntimeError(f"The step died with status {child.returncode}; -9 can mean no memory.")

    def _environment(self) -> dict[str, str]:
        # A step has no use for Airflow's own settings, and those include its secrets.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("AIRFLOW_")}
        if self.connects and self.workspace.settings.connections:
            known = json.loads(environment.get(_CONNECTIONS) or "{}")
            wanted = set(self.workspace.settings.connections) - set(known)
            environment[_CONNECTIONS] = json.dumps(known | {n: _credentials(n) for n in wanted})
        return environment


class Announce(BaseOperator):
    """Emits the asset event if the step before it changed the served snapshot."""

    def __init__(self, *, workspace: Workspace, **arguments: Any) -> None:
        super().__init__(outlets=[workspace.asset], **arguments)

    def execute(self, context: Context) -> None:
        (upstream,) = self.upstream_task_ids
        if not (change := context["ti"].xcom_pull(task_ids=upstream)):
            raise AirflowSkipException("The served snapshot is the same.")
        context["outlet_events"][self.outlets[0]].extra = change


def _credentials(name: str) -> dict[str, Any]:
    try:
        connection = Connection.get(name)  # This also has Airflow mask its secrets in logs.
    except AirflowNotFoundException:
        raise AirflowFailException(f"The recipe needs the Airflow Connection {name!r}.") from None
    fields = {key: getattr(connection, key) for key in ("login", "password", "host", "port")}
    return fields | {"extra": connection.extra_dejson}
