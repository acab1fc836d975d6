"""Airflow holds the tasks of a missing pool forever, and says so only in the scheduler's log."""

import shlex
from functools import partial
from typing import Any

from airflow.sdk import BaseSensorOperator, Context

from .workspace import Workspace  # noqa: TID251

_PAST_WAITING = ["running", "success", "failed", "up_for_retry", "upstream_failed"]


class PoolWatch(BaseSensorOperator):
    """Says why the model tasks wait, and fails, so that notifiers fire, if none ever starts."""

    def __init__(self, *, workspace: Workspace, **arguments: Any) -> None:
        super().__init__(
            mode="reschedule", poke_interval=20, timeout=workspace.settings.timeout, **arguments
        )
        self.watched = str(workspace.settings.model_pool)

    def poke(self, context: Context) -> bool:
        pooled = [task.task_id for task in self.dag.tasks if task.pool == self.watched]
        count = partial(context["ti"].get_ti_count, self.dag_id, run_ids=[context["run_id"]])
        has_ended = count(task_ids=["publish"], states=["skipped"])
        if has_ended or count(task_ids=pooled, states=_PAST_WAITING):
            return True
        self.log.warning(
            "No model task has started. If the pool is missing: airflow pools set %s 1 models",
            shlex.quote(self.watched),
        )
        return False
