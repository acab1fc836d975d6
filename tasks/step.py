"""Run one step for a DAG: `python -m passagework.tasks.step REQUEST RESULT`.

REQUEST is a JSON object with `workspace`, `step`, `run`, `params` and perhaps `shard`. The file
RESULT gets a JSON object: an `Answer`, or else `error` and whether to `retry`.
"""

import json
import os
import shlex
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypedDict

from passagework.build.context import Build, Options
from passagework.errors import InputError, report_failure
from passagework.reports import comparisons, training
from passagework.tasks import begin, compare, pipeline, publish
from passagework.training.options import Options as TrainingOptions
from passagework.workspace.root import Workspace


class Answer(TypedDict, total=False):
    value: Any
    """The task's XCom, and the extra of its asset event."""
    message: str
    skip: bool
    """Ends the run here, as a success."""


def _operate(workspace: Workspace, params: dict[str, Any]) -> Answer:
    before = workspace.pointer.current()
    snapshot_id = (params["snapshot"] or "").strip() or None
    if params["action"] == "release":
        message = publish.release(workspace)
    else:
        action = {"rollback": publish.rollback, "publish": publish.override}[params["action"]]
        message = action(workspace, snapshot_id)
    served = workspace.current().snapshot_id
    if before and before.snapshot_id == served:
        return {"message": message}
    return {"message": message, "value": {"snapshot_id": served}}


def _compare(workspace: Workspace, params: dict[str, Any]) -> Answer:
    try:
        tries = [shlex.split(line) for line in params["variants"] if line.strip()]
    except ValueError as error:
        raise InputError(f"A variant cannot be read: {error}.") from None
    ranking = compare.compare(workspace, tries)
    lines = [" | ".join(row) for row in comparisons.cells(ranking)]
    return {"message": "\n".join([*lines, comparisons.conclusion(workspace, ranking)])}


def _agent(workspace: Workspace, params: dict[str, Any]) -> Answer:
    from passagework.tasks import agent

    if "shard" in params:
        return {"message": agent.run(workspace, params, params["shard"])}
    runs = enumerate(agent.plan(workspace, params))
    return {"value": [{"number": number, "label": run.system} for number, run in runs]}


def _train(workspace: Workspace, params: dict[str, Any]) -> Answer:
    from passagework.tasks.train import train

    name = train(workspace, TrainingOptions.given(params))
    rows, conclusion = training.summary(workspace, name)
    return {"message": "\n".join([*map(" | ".join, rows), conclusion]), "value": name}


# Steps that are no part of a build. One that needs the lease takes it itself.
STANDALONE: dict[str, Callable[[Workspace, dict[str, Any]], Answer]] = {
    "operate": _operate,
    "agent": _agent,
    "compare": _compare,
    "train": _train,
}


def run_step(request: dict[str, Any]) -> Answer:
    workspace, step = Workspace(request["workspace"]), request["step"]
    if step in STANDALONE:
        shard = {"shard": request["shard"]} if "shard" in request else {}
        return STANDALONE[step](workspace, request["params"] | shard)
    build = Build(workspace, request["run"])
    if step == "lease":
        # Without a scheduler, one process runs all the tasks, and the run dies with it.
        unscheduled = "PASSAGEWORK_UNSCHEDULED" in os.environ
        build.lease.acquire(whole_build=False, runner=os.getppid() if unscheduled else None)
        return {}
    if step == "finish":
        return _finish(build)
    with build.lease.kept():
        return _build_step(build, step, request)


def _finish(build: Build) -> Answer:
    """The value is the snapshot whose Data Docs the run links to: its own, or else the current."""
    own = build.plan.snapshot_id if (build.staging / "plan.json").exists() else None
    move = build.workspace.pointer.current()
    if (build.staging / "ended").exists():
        pipeline.finish(build)
    else:  # After a failure the staged files stay, so that the task can be cleared and rerun.
        build.lease.release()
    return {"value": own if own in build.workspace.snapshot_ids() else move and move.snapshot_id}


def _build_step(build: Build, step: str, request: dict[str, Any]) -> Answer:
    if step in pipeline.SHARDED:
        plan, run = pipeline.SHARDED[step]
        if "shard" not in request:
            return {"value": [{"number": one.number, "label": one.label} for one in plan(build)]}
        run(build, request["shard"])
        return {}
    if step == "begin":
        outcome = begin.begin(build, Options(**request["params"]))
    else:
        outcome = pipeline.SINGLE[step](build)
    if outcome is None:
        return {}
    if build.staging.exists():
        (build.staging / "ended").touch()
    if step == "publish":
        return {"message": outcome, "value": {"snapshot_id": build.plan.snapshot_id}}
    return {"message": outcome, "skip": True}


def _follow(parent: int) -> None:
    """A task that is killed outright cannot stop its step, which would then race the retry."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def main(request: str, result: str) -> int:
    threading.Thread(target=_follow, args=[os.getppid()], daemon=True).start()
    try:
        answer, status = dict(run_step(json.loads(request))), 0
    except Exception as error:
        message, status = report_failure(error)
        answer = {"error": message, "retry": getattr(error, "may_pass", True)}
    Path(result).write_text(json.dumps(answer))
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
