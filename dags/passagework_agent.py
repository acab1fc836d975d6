"""Measure systems by how well an LLM agent answers questions with them.

Trigger this DAG and fill in its form. Each system gets a task, and all search one snapshot. Scores
go to `report.html` and the view `agent_scores`, and run records to the workspace's `agents` folder.

A retry, or a new run with the same form, skips the questions that are finished. If the server needs
a key, set `PASSAGEWORK_API_KEY` on the workers.
"""

import sys
from pathlib import Path

from airflow.sdk import DAG

# Airflow puts only the top of its DAGs folder on the path, and this file may lie deeper.
sys.path.append(str(Path(__file__).parent))

from passagework_wiring.forms import field, required
from passagework_wiring.operators import Step
from passagework_wiring.workspace import Workspace, workspaces

_SCORING, _LIMITS = {"section": "Scoring"}, {"section": "Limits"}


def agent_dag(workspace: Workspace) -> DAG:
    params = {
        "questions": required(
            "Questions",
            "Name a JSONL or CSV file of questions for the agent, such as questions.jsonl. A "
            "relative path starts at the workspace's folder.",
        ),
        "model": required(
            "Model",
            "Name the agent's language model as its server does, such as openai/gpt-oss-20b. It "
            "must be able to call tools.",
        ),
        "endpoint": required(
            "Endpoint",
            "Give the address of that model's OpenAI-compatible server, such as "
            "http://localhost:8000/v1.",
        ),
        "systems": field(
            ["best"],
            "array",
            "Systems",
            "Write each way of ranking to measure on its own line, such as best and bm25. The "
            "report lists them under Systems.",
            minItems=1,
        ),
        "get_document": field(
            False,
            "boolean",
            "Offer get_document",
            "Let the agent read whole documents as well as search. Use it, for example, when "
            "answers span several passages.",
        ),
        "answers": field(
            None,
            "string",
            "Answers",
            "If the questions file has no answers, name a JSONL file with query_id and answer on "
            "each line, such as answers.jsonl.",
            **_SCORING,
        ),
        "qrels": field(
            None,
            "string",
            "Evidence",
            "Name a file that says which documents answer each question, such as evidence.qrels. "
            "If this is empty, the workspace's own judgments are used.",
            **_SCORING,
        ),
        "judge": field(
            None,
            "string",
            "Judge",
            "Name a language model to grade the answers, such as Qwen/Qwen3-32B. If this is "
            "empty, an answer must match exactly.",
            **_SCORING,
        ),
        "judge_endpoint": field(
            None,
            "string",
            "Judge's endpoint",
            "Give the address of the judge's server, such as http://localhost:8001/v1. If this is "
            "empty, the agent's server is used.",
            **_SCORING,
        ),
        "max_turns": field(
            100,
            "integer",
            "Turns",
            "The agent must answer a question within this many replies, such as 20.",
            minimum=2,
            **_LIMITS,
        ),
        "max_context": field(
            128_000,
            "integer",
            "Context",
            "A question is given up when its conversation passes this many tokens. Set it to the "
            "model's own limit, such as 32000.",
            minimum=1,
            **_LIMITS,
        ),
        "concurrency": field(
            4,
            "integer",
            "Concurrency",
            "The agent works on this many questions at once. Lower it for a small server, for "
            "example to 1.",
            minimum=1,
            **_LIMITS,
        ),
        "request": field(
            None,
            "object",
            "Request fields",
            'These fields, such as {"temperature": 0}, are added to each request to the agent.',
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
