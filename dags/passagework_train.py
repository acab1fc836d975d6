"""Train Doc2query, the re-ranker, a query reformulator or a link navigator on the workspace.

Trigger this DAG and choose the part. Empty fields take that part's defaults. The model goes to the
workspace's `trained` folder, and its comparison with the baselines to the task's log, the report
and the view `training_comparisons`. Nothing uses the model until the recipe names it.

A retry, or a new run with the same form, goes on from the last checkpoint.
"""

import sys
from pathlib import Path

from airflow.sdk import DAG

# Airflow puts only the top of its DAGs folder on the path, and this file may lie deeper.
sys.path.append(str(Path(__file__).parent))

from passagework_wiring.forms import field
from passagework_wiring.operators import Step
from passagework_wiring.workspace import Workspace, workspaces

PARTS = ["doc2query", "reranker", "reformulator", "navigator"]


def train_dag(workspace: Workspace) -> DAG:
    params = {
        "part": field("reranker", "string", "Part", "What to train.", enum=PARTS),
        "query_set": field(None, "string", "Query set", "The judgments. A fifth is held out."),
        "generated": field(None, "integer", "Generated queries", "How many to add.", minimum=0),
        "base": field(None, "string", "Base model", "If empty: the recipe's."),
        "epochs": field(None, "integer", "Epochs", "Passes over the queries.", minimum=1),
        "learning_rate": field(None, "number", "Learning rate", "At its peak."),
        "seed": field(0, "integer", "Seed", "Of every draw.", minimum=0),
        "agents": field(None, "integer", "Agents", "Of a reformulator.", minimum=1),
        "q_learning": field(
            False, "boolean", "Q-learning", "Have a navigator go on to learn from its own walks."
        ),
    }
    with workspace.dag("train", __doc__, schedule=None, params=params) as dag:
        Step(task_id="train", doc_md="Train the part, and measure it.", **workspace.model_task())
    return dag


for workspace in workspaces():
    train_dag(workspace)
