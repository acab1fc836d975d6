"""The agent DAG's step: plan a run for each system, or make one of those runs."""

from typing import Any

from passagework.agents import runs
from passagework.agents.options import Options
from passagework.reports.page import write_report
from passagework.workspace.root import Workspace


def plan(workspace: Workspace, form: dict[str, Any]) -> list[runs.Run]:
    """Planning leaves each run begun, which holds the later tasks to the same snapshot."""
    paths = ("questions", "answers", "qrels")
    files = {name: workspace.root / form[name].strip() for name in paths if form.get(name)}
    return runs.plan(workspace, Options.given(form | files))


def run(workspace: Workspace, form: dict[str, Any], number: int) -> str:
    chosen = plan(workspace, form)[number]
    runs.evaluate(chosen)
    return f"The records are in {chosen.folder}, and the scores in {write_report(workspace)}."
