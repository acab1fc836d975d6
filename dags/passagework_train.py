"""Train Doc2query, the re-ranker, a query reformulator or a link navigator on the workspace.

Trigger this DAG and choose the part. Empty fields take that part's defaults. The model goes to the
workspace's `trained` folder, and its comparison with the baselines to the task's log, the report
and the view `training_comparisons`. Nothing uses the model until the recipe names it.

A retry, or a new run with the same form, goes on from the last checkpoint.
"""

import sys
from pathlib import Path
from typing import Any

from airflow.sdk import DAG, Param

# Airflow puts only the top of its DAGs folder on the path, and this file may lie deeper.
sys.path.append(str(Path(__file__).parent))

from passagework_wiring.operators import Step
from passagework_wiring.workspace import Workspace, workspaces

PARTS = ["doc2query", "reranker", "reformulator", "navigator"]


def _optional(kind: str, title: str, description: str, **limits: Any) -> Param:
    return Param(None, type=["null", kind], title=title, description=description, **limits)


def train_dag(workspace: Workspace) -> DAG:
    params = {
        "part": Param(
            "reranker", type="string", enum=PARTS, title="Part", description="What to train."
        ),
        "query_set": _optional("string", "Query set", "The judgments. A fifth is held out."),
        "generated": _optional("integer", "Generated queries", "How many to add.", minimum=0),
        "base": _optional("string", "Base model", "If empty: the recipe's."),
        "epochs": _optional("integer", "Epochs", "Passes over the queries.", minimum=1),
        "learning_rate": _optional("number", "Learning rate", "At its peak."),
        "seed": Param(0, type="integer", minimum=0, title="Seed", description="Of every draw."),
        "agents": _optional("integer", "Agents", "Of a reformulator.", minimum=1),
        "q_learning": Param(
            False,
            type="boolean",
            title="Q-learning",
            description="Have a navigator go on to learn from its own walks.",
        ),
    }
    with workspace.dag("train", __doc__, schedule=None, params=params) as dag:
        Step(task_id="train", doc_md="Train the part, and measure it.", **workspace.model_task())
    return dag


for workspace in workspaces():
    train_dag(workspace)
