"""`passagework agent` and `passagework import-run`."""

import json
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from passagework.agents import importing, runs
from passagework.agents.options import Grading, Options
from passagework.errors import InputError
from passagework.progress import say
from passagework.reports import database, formats
from passagework.terminal import one_line, table
from passagework.workspace.root import Workspace


def agent(arguments: Namespace) -> None:
    workspace = Workspace(arguments.directory)
    options = Options.given(vars(arguments) | {"request": dict(map(_field, arguments.request))})
    planned = runs.plan(workspace, options)
    say(f"Run records: {planned[0].folder.parent}")
    _show(workspace, [runs.evaluate(run) for run in planned], options.judge)


def import_run(arguments: Namespace) -> None:
    workspace, grading = Workspace(arguments.directory), Grading.given(vars(arguments))
    system = arguments.system or arguments.folder.resolve().name
    run_id = importing.import_run(workspace, arguments.folder, system, grading)
    _show(workspace, [run_id], grading.judge)


def _field(assignment: str) -> tuple[str, Any]:
    name, equals, value = assignment.partition("=")
    if not (name and equals):
        raise InputError(f"--request {assignment}: write FIELD=VALUE.")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def _show(workspace: Workspace, run_ids: list[str], judge: str | None) -> None:
    columns: dict[str, Callable[[Any], str]] = {
        "questions": formats.count,
        "accuracy": formats.score,
        "evidence_recall": formats.score,
        "search_calls": "{:.1f}".format,
        "tokens": formats.count,
        "completion_rate": formats.percent,
        "quoted_share": formats.percent,
    }
    query = """
        SELECT * FROM agent_scores
        WHERE list_contains($1, run_id) AND judge IS NOT DISTINCT FROM $2
        ORDER BY list_position($1, run_id)
    """
    with database.connect(workspace.reports) as db:
        rows = db.sql(query, params=[run_ids, judge]).to_arrow_table().to_pylist()
    lines = [[one_line(row["system"]), *(f(row[c]) for c, f in columns.items())] for row in rows]
    print(table([["system", *columns], *lines]))
    if judge:
        print(f"Accuracy is model-labelled: {one_line(judge)} judged the answers.")
    if any(row["evidence_model_labelled"] for row in rows):
        print("The evidence is model-labelled.")
