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

from passagework_wiring.forms import choice, field
from passagework_wiring.operators import Step
from passagework_wiring.workspace import Workspace, workspaces

PARTS = {
    "reranker": "Re-ranker: reorders the top hits",
    "doc2query": "Doc2query: writes the questions that a passage answers",
    "reformulator": "Reformulator: adds words to a query",
    "navigator": "Navigator: follows links between documents",
}


def train_dag(workspace: Workspace) -> DAG:
    params = {
        "part": choice(
            PARTS,
            "Part",
            "Choose the model to train. For example, a re-ranker learns from your judged queries. "
            "Every other field can stay as it is.",
        ),
        "query_set": field(
            None,
            "string",
            "Query set",
            "For every part but a navigator, name the judged queries to learn from, such as train "
            "for the file train.qrels. A fifth of them is kept back to test the model. "
            "If this is empty, a set named like train is used, or else the largest.",
        ),
        "generated": field(
            None,
            "integer",
            "Generated queries",
            "For every part but Doc2query, this many queries are made from your passages to learn "
            "from, such as 2000. If this is empty, a navigator gets 8000 and the others none.",
            minimum=0,
        ),
        "base": field(
            None,
            "string",
            "Base model",
            "For a re-ranker or Doc2query, name the model to start from, such as "
            "cross-encoder/ms-marco-MiniLM-L6-v2. If this is empty, the recipe's model is used.",
        ),
        "epochs": field(
            None,
            "integer",
            "Epochs",
            "For every part, training goes through the queries this many times, such as 2. If "
            "this is empty, it is 1 for a re-ranker, 10 for a reformulator and 2 for the others.",
            minimum=1,
        ),
        "learning_rate": field(
            None,
            "number",
            "Learning rate",
            "For every part, this is the size of the largest learning step, such as 0.00005 for a "
            "re-ranker. If this is empty, a rate that suits the part is used.",
        ),
        "seed": field(
            0,
            "integer",
            "Seed",
            "For every part, this number fixes the random choices. Give another, such as 1, to "
            "see how much of a result is chance.",
            minimum=0,
        ),
        "agents": field(
            None,
            "integer",
            "Agents",
            "For a reformulator only, this many small networks each learn from a share of the "
            "queries, such as 2 if you have few. If this is empty, there are 4.",
            minimum=1,
        ),
        "q_learning": field(
            False,
            "boolean",
            "Q-learning",
            "For a navigator only, this has it also learn from its own walks over the links. Try "
            "it, for example, if a first navigator stops at the wrong page.",
        ),
    }
    with workspace.dag("train", __doc__, schedule=None, params=params) as dag:
        Step(task_id="train", doc_md="Train the part, and measure it.", **workspace.model_task())
    return dag


for workspace in workspaces():
    train_dag(workspace)
