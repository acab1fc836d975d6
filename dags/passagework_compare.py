"""Build variants of the recipe, and rank them by quality, with their cost.

Trigger this DAG and list the variants in its form. The workspace's own recipe is the baseline.
Nothing is published. The ranking is in the log of `compare`, in the report, and in the view
`variant_ranking`. Each variant is a task, and as many run at once as the model pool has slots.
They share the workspace's caches, so a retry repeats no model work.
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
            "Each line is one variant of the recipe to build and score, such as "
            "chunk.max_words=120. To change several keys in one variant, put spaces between them. "
            "Put quotes around a value that has spaces.",
            minItems=1,
        )
    }
    with workspace.dag("compare", __doc__, schedule=None, params=params) as dag:
        lease = Step(task_id="lease", doc_md="Keep builds out of the workspace.")
        baseline = Step(
            task_id="baseline",
            doc_md="Read the sources, settle the queries, and score the workspace's own recipe.",
            connects=True,
            **workspace.model_task(),
        )
        variants = Step.partial(
            task_id="variants",
            step="variant",
            doc_md="Build and score one variant.",
            map_index_template="{{ task.shard.label }}",
            **workspace.model_task(),
        ).expand(shard=baseline.output)
        rank = Step(task_id="compare", step="rank", doc_md="Rank the variants.")
        finish = Step(task_id="finish", doc_md="Release the lease.")

        lease >> baseline
        variants >> rank >> finish.as_teardown(setups=lease)
    return dag


for workspace in workspaces():
    compare_dag(workspace)
