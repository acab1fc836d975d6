"""Run one step for a DAG: `python -m passagework.workflows.step REQUEST RESULT`.

REQUEST is a JSON object with `workspace`, `step`, `run`, `params`, and perhaps `shard`, `join`
or `tier`. The file RESULT gets an `Answer`, or else `error` and whether to `retry`, as JSON.
"""

import json
import os
import shlex
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from passagework import registry, startup

if __name__ == "__main__":
    startup.take_process()  # Before the imports that it speeds up.

from passagework.build import steps
from passagework.build.context import Build, Options
from passagework.build.results import Outcome, Shard, Sharded, Weighed
from passagework.build.stage import NothingToDo, Stage
from passagework.build.variants import read_variants
from passagework.errors import InputError, report_failure
from passagework.reports import comparisons, training
from passagework.training.options import Options as TrainingOptions
from passagework.workflows import begin, candidate, compare, operate, runner
from passagework.workflows.verify import verify
from passagework.workspace.candidate import read_candidate
from passagework.workspace.files import remove_tree
from passagework.workspace.manifest import UNKNOWN, Tier
from passagework.workspace.pointer import Move
from passagework.workspace.root import Workspace
from passagework.workspace.tables import Row


class Answer(TypedDict, total=False):
    value: Any
    """The task's XCom, and the extra of its asset event."""
    message: str
    skip: bool
    """Ends the run here, as a success."""
    off: list[str]
    """The stages that this run does without."""
    unknown: str
    """For the notifiers, if a snapshot was published that is not known to be no worse."""
    then: dict[str, Any]
    """The `conf` of a run that should follow this one."""


def _operate(workspace: Workspace, params: dict[str, Any]) -> Answer:
    before = workspace.pointer.current()
    snapshot_id = (params["snapshot"] or "").strip() or None
    actions: dict[str, Callable[[], str]] = {
        "rollback": lambda: operate.rollback(workspace, snapshot_id),
        "release": lambda: operate.release(workspace),
        "publish": lambda: operate.override(workspace, snapshot_id),
        "promote": lambda: candidate.promote(workspace),
        "drop": lambda: candidate.drop(workspace),
    }
    return _announced(workspace, before, actions[params["action"]]())


def _announced(workspace: Workspace, before: Move | None, message: str) -> Answer:
    """It has a value if the served snapshot has changed."""
    now = workspace.pointer.current()
    if now is None or (before and before.snapshot_id == now.snapshot_id):
        return {"message": message}
    return {"message": message, "value": {"snapshot_id": now.snapshot_id}}


def _purge(step: str, workspace: Workspace, params: dict[str, Any]) -> Answer:
    from passagework.workflows import purge

    # A form's lines can end in a carriage return.
    docids = [line.strip("\r\n") for line in params["docids"] if line.strip()]
    if step == "hide":
        purge.hide(workspace, docids)
        return {}
    before = workspace.pointer.current()
    rows = purge.summary(purge.erase(workspace, docids))
    return _announced(workspace, before, "\n".join(map(": ".join, rows)))


def _tries(params: dict[str, Any]) -> list[list[str]]:
    try:
        return [shlex.split(line) for line in params["variants"] if line.strip()]
    except ValueError as error:
        raise InputError(f"A variant cannot be read: {error}.") from None


def _ranked(workspace: Workspace, ranking: list[Row]) -> Answer:
    lines = [" | ".join(row) for row in comparisons.cells(ranking)]
    return {"message": "\n".join([*lines, comparisons.conclusion(workspace, ranking)])}


def _compare(build: Build, step: str, request: dict[str, Any]) -> Answer:
    workspace = build.workspace
    if step == "baseline":
        variants = read_variants(workspace.recipe(), workspace.root, _tries(request["params"]))
        compare.score_baseline(build, variants)
        return {"value": [{"number": n, "label": v.name} for n, v in enumerate(variants) if n]}
    if step == "variant":
        compare.score_variant(build, request["shard"])
        return {}
    answer = _ranked(workspace, compare.rank(build))
    build.keep(Outcome(message=answer["message"]))
    return answer


def _agent(workspace: Workspace, params: dict[str, Any]) -> Answer:
    from passagework.workflows import agent

    if "shard" in params:
        return {"message": agent.run(workspace, params, params["shard"])}
    runs = enumerate(agent.plan(workspace, params))
    return {"value": [{"number": number, "label": run.system} for number, run in runs]}


def _train(workspace: Workspace, params: dict[str, Any]) -> Answer:
    from passagework.workflows.train import train

    name = train(workspace, TrainingOptions.given(params))
    rows, conclusion = training.summary(workspace, name)
    return {"message": "\n".join([*map(" | ".join, rows), conclusion]), "value": name}


# Steps that are no part of a build. One that needs the lease takes it itself.
STANDALONE: dict[str, Callable[[Workspace, dict[str, Any]], Answer]] = {
    "operate": _operate,
    "verify": lambda workspace, _: {"message": verify(workspace)},
    "agent": _agent,
    # Older DAG files compare in one task.
    "compare": lambda space, params: _ranked(space, compare.compare(space, _tries(params))),
    "train": _train,
    "hide": partial(_purge, "hide"),
    "erase": partial(_purge, "erase"),
}


COMPARING = ("baseline", "variant", "rank")


def run_step(request: dict[str, Any]) -> Answer:
    workspace, step = Workspace(request["workspace"]), request["step"]
    if step in STANDALONE:
        shard = {"shard": request["shard"]} if "shard" in request else {}
        return STANDALONE[step](workspace, request["params"] | shard)
    build = Build(workspace, request["run"])
    if step in ("lease", "candidate_lease"):
        # Without a scheduler, one process runs all the tasks, and the run dies with it.
        parent = os.getppid() if "PASSAGEWORK_UNSCHEDULED" in os.environ else None
        beside = step == "candidate_lease"
        build.lease.acquire(whole_build=False, runner=parent, yields=beside, patient=beside)
        return {}
    if step == "finish":
        return _finish(build)
    with build.lease.kept():
        if step in COMPARING:
            return _compare(build, step, request)
        try:
            if step not in ("begin", "candidate_begin"):
                return _stage(build, runner.named(step), request.get("shard"), "join" in request)
            _begin(build, step, request)
            return {"off": [stage.name for stage in registry.stages() if not stage.is_on(build)]}
        except NothingToDo as reason:
            build.keep(Outcome(message=str(reason)))
            return {"message": str(reason), "skip": True}


def _finish(build: Build) -> Answer:
    """The value is the snapshot whose Data Docs the run links to: its own, or else the current."""
    own = build.plan.snapshot_id if (build.staging / "plan.json").exists() else None
    move = build.workspace.pointer.current()
    answer: Answer = {}
    # After a failure the staged files stay, so that the task can be cleared and rerun.
    if build.results(Outcome):
        if (tier := steps.following(build)) is not None:
            answer["then"] = {"tier": tier, "publish_anyway": build.plan.options.publish_anyway}
        remove_tree(build.staging)
    build.lease.release()
    answer["value"] = own if own in build.workspace.snapshot_ids() else move and move.snapshot_id
    return answer


def _stage(build: Build, stage: Stage, shard: int | None, joins: bool) -> Answer:
    """The DAG skips a stage that is off, but a user can clear it, and older DAG files run it."""
    if not stage.is_on(build):
        return {"value": [{"number": 0, "label": Shard(0).label}]} if shard is None else {}
    if shard is not None and stage.run_shard:
        stage.run_shard(build, runner.planned(build, stage)[shard])
        return {}
    if joins and stage.join:
        build.keep(stage.join(build), stage.name)
        return {}
    for need in stage.needs:  # These are there, unless the DAG files are older than this code.
        runner.make(build, need)
    build.keep(result := stage.run(build), stage.name)
    if isinstance(result, Sharded):
        return {"value": [{"number": one.number, "label": one.label} for one in result.shards]}
    if isinstance(result, Outcome):
        answer: Answer = {
            "message": result.message,
            "value": {"snapshot_id": build.plan.snapshot_id},
        }
        for verdict in (one.verdict for one in build.results(Weighed)):
            answer["value"]["verdict"] = verdict.outcome
            if verdict.outcome == UNKNOWN:
                answer["unknown"] = result.message
        return answer
    return {"value": []} if stage.join else {}


def _begin(build: Build, step: str, request: dict[str, Any]) -> None:
    params = request["params"]
    if step == "begin":  # Older DAG files start no next step, and so give no tier at all.
        return begin.begin(build, Options(**params), tier=request.get("tier", Tier.ALL))
    if settings := [line.strip() for line in params["settings"] or () if line.strip()]:
        candidate.start(build.workspace, settings)
    if not read_candidate(build.workspace.root):
        raise NothingToDo(
            "There is no candidate. To start one, trigger this DAG with its settings."
        )
    return candidate.plan_run(build, params["minutes"])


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
