"""Links from a run to the report and the Data Docs, which the plugin serves."""

import json
from typing import Any

from airflow.sdk import BaseOperatorLink, Context
from airflow.sdk.exceptions import DagRunTriggerException

from .operators import Step  # noqa: TID251
from .workspace import page_url  # noqa: TID251


class ReportLink(BaseOperatorLink):
    name = "Report"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return page_url(operator.dag_id, "report")


class DataDocsLink(BaseOperatorLink):
    name = "Data Docs"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return page_url(operator.dag_id, f"data_docs/{operator.snapshot_id}/index.html")


class Finish(Step):
    """Every run ends with this task, so it has the links, and starts a first build's next step."""

    operator_extra_links = (ReportLink(), DataDocsLink())

    def __init__(self, *, workspace: Any, **arguments: Any) -> None:
        where = json.dumps({"workspace": workspace.path})  # For the plugin.
        super().__init__(workspace=workspace, doc_json=where, **arguments)
        self.snapshot_id: str | None = None

    def execute(self, context: Context) -> None:
        self.snapshot_id = super().execute(context)
        if self.then:
            raise DagRunTriggerException(
                trigger_dag_id=self.dag_id,
                dag_run_id=f"tier_{self.then['tier']}__{context['run_id']}",
                conf=self.then,
                reset_dag_run=False,
                skip_when_already_exists=True,
                wait_for_completion=False,
                allowed_states=[],
                failed_states=[],
                poke_interval=0,
                deferrable=False,
            )
