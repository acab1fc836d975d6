"""Measure systems by how well an LLM agent answers questions with them.

Trigger this DAG and fill in its form. Each system gets a task, and all search one snapshot. Scores
go to `report.html` and the view `agent_scores`, and run records to the workspace's `agents` folder.

A retry, or a new run with the same form, skips the questions that are finished. If the server needs
a key, set `PASSAGEWORK_API_KEY` on the workers.
"""

import sys
from pathlib import Path

from airflow.sdk import DAG, Param

# Airflow puts only the top of its DAGs folder on the path, and this file may lie deeper.
sys.path.append(str(Path(__file__).parent))

from passagework_wiring.forms import field
from passagework_wiring.operators import Step
from passagework_wiring.workspace import Workspace, workspaces


def _required(title: str, description: str) -> Param:
    return Param(type="string", minLength=1, title=title, description=description)


def agent_dag(workspace: Workspace) -> DAG:
    params = {
        "questions": _required("Questions", "A JSONL or TSV file. Paths start at the workspace."),
        "model": _required("Model", "The agent, as its server names it. It must call tools."),
        "endpoint": _required("Endpoint", "Its OpenAI-compatible server: http://HOST:8000/v1."),
        "systems": field(["best"], "array", "Systems", "One on each line.", minItems=1),
        "get_document": field(
            False, "boolean", "Offer get_document", "Let the agent read whole documents."
        ),
        "answers": field(None, "string", "Answers", "A JSONL file, if the questions have none."),
        "qrels": field(
            None, "string", "Evidence", "A qrels file. If empty: the workspace's judgments."
        ),
        "judge": field(
            None, "string", "Judge", "The model that grades answers. If empty: exact match."
        ),
        "judge_endpoint": field(None, "string", "Judge's endpoint", "If empty: the agent's."),
        "max_turns": field(100, "integer", "Turns", "The most replies for a question.", minimum=2),
        "max_context": field(
            128_000, "integer", "Context", "The most tokens in a conversation.", minimum=1
        ),
        "concurrency": field(
            4, "integer", "Concurrency", "Questions in progress at once.", minimum=1
        ),
        "request": field(
            None,
            "object",
            "Request fields",
            'Added to each request to the agent, such as {"temperature": 0}.',
        ),
    }
    with workspace.dag("agent", __doc__, schedule=None, params=params) as dag:
        plan = Step(task_id="plan", step="agent", doc_md="Check the input and pin the snapshot.")
        Step.partial(
            task_id="systems",
            step="agent",
            doc_md="Have the agent answer with one system, and score it.",
            map_index_template="{{ task.shard.label }}",
            **workspace.model_task(),
        ).expand(shard=plan.output)
    return dag


for workspace in workspaces():
    agent_dag(workspace)
