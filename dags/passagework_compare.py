"""Build variants of the recipe, and rank them by quality, with their cost.

Trigger this DAG and list the variants in its form. The workspace's own recipe is the baseline.
Nothing is published. The ranking is in the task's log, in the report, and in the view
`variant_ranking`. The variants share the workspace's caches, so a retry repeats no model work.
"""

import sys
from pathlib import Path

from airflow.sdk import DAG

# Airflow puts only the top of its DAGs folder on the path, and this file may lie deeper.
sys.path.append(str(Path(__file__).parent))

from passagework_wiring.forms import field
from passagework_wiring.operators import Step
from passagework_wiring.workspace import Workspace, workspaces


def compare_dag(workspace: Workspace) -> DAG:
    params = {
        "variants": field(
            ["chunk.max_words=120", "chunk.unit=document"],
            "array",
            "Variants",
            "One on each line: KEY=VALUE, or several with spaces between them. "
            "Put quotes around a value that has spaces.",
            minItems=1,
        )
    }
    with workspace.dag("compare", __doc__, schedule=None, params=params) as dag:
        Step(task_id="compare", doc_md="Build and score each variant.", **workspace.model_task())
    return dag


for workspace in workspaces():
    compare_dag(workspace)
