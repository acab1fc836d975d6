"""The tasks of a run, from the stages' declarations as graph.json has them."""

import json
from pathlib import Path
from typing import Any

from airflow.sdk import BaseOperator, TaskGroup

from .operators import Step  # noqa: TID251
from .workspace import Workspace  # noqa: TID251

# A stage runs although some before it were off, and is skipped if the run has ended.
_RULE = "none_failed_min_one_success"


def add_stages(kind: str, workspace: Workspace, begin: Step, *, in_turn: bool) -> dict[str, Any]:
    """Returns the tasks and groups by stage. Models that share a budget get it `in_turn`."""
    added: dict[str, BaseOperator | TaskGroup] = {}
    partitions: dict[str, TaskGroup] = {}
    budgeted: list[str] = []
    follows: dict[str, set[str]] = {}
    for stage in json.loads(Path(__file__).with_name("graph.json").read_bytes())[kind]:
        name, after = stage["name"], stage["after"]
        follows[name] = {*after}.union(*(follows[one] for one in after))
        common = {"step": name, "connects": stage["connects"]}
        work = (
            common
            | {"doc_md": stage["doc"]}
            | (workspace.model_task() if stage["runs_model"] else {})
        )
        if stage["joined"]:
            added[name] = Step(task_id=name, trigger_rule=_RULE, **work)
            partitions[name] = _partitions(added[name], work)
        elif stage["sharded"]:
            with TaskGroup(name, tooltip=stage["doc"]) as added[name]:
                doc = "Pack what is not cached into shards."
                plan = Step(task_id="plan", doc_md=doc, trigger_rule=_RULE, **common)
                shards = Step.partial(
                    task_id="shards", map_index_template="{{ task.shard.label }}", **work
                )
                shards.expand(shard=plan.output)
            if in_turn and stage["runs_model"]:
                after = [*after, *(one for one in budgeted if one not in follows[name])]
                budgeted.append(name)
        else:
            outlets = [workspace.asset] * (name == "publish")
            added[name] = Step(task_id=name, trigger_rule=_RULE, outlets=outlets, **work)
        for earlier in [added[one] for one in after] or [begin]:
            earlier >> added[name]
        for one in partitions.keys() & after:
            partitions[one] >> added[name]
    return added


def _partitions(index: Any, work: dict[str, Any]) -> TaskGroup:
    """These are skipped if the index's own task had little enough to do, and so did it all."""
    with TaskGroup(f"{index.task_id}_partitions", tooltip="Write a large index in parts.") as group:
        shards = Step.partial(task_id="shards", map_index_template="{{ task.shard.label }}", **work)
        joining: dict[str, Any] = work | {"doc_md": "Make one index of the partitions."}
        shards.expand(shard=index.output) >> Step(task_id="join", joins=True, **joining)
    return group
