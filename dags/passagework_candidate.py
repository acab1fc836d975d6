"""Build a candidate recipe beside production, a run at a time. Nothing is published.

Trigger this DAG with the keys that differ, such as `embed.model=intfloat/e5-small-v2`. Later runs
need none. A run ends when its minutes are spent, or as soon as a build waits for the workspace.
The log of `record` says how far the candidate has come. Once it is ready, give the same keys to
the `compare` DAG, then promote it or drop it with the `operate` DAG.

- **Skipped from `begin`:** there is no candidate.
"""

import sys
from pathlib import Path

from airflow.sdk import DAG

# Airflow puts only the top of its DAGs folder on the path, and this file may lie deeper.
sys.path.append(str(Path(__file__).parent))

from passagework_wiring.forms import field
from passagework_wiring.operators import Step
from passagework_wiring.stages import add_stages
from passagework_wiring.workspace import Workspace, workspaces


def candidate_dag(workspace: Workspace) -> DAG:
    params = {
        "settings": field(
            None,
            "array",
            "Settings",
            "To start a candidate, write each key that differs from the recipe on its own line, "
            "such as embed.model=intfloat/e5-small-v2. Leave this empty to go on building the "
            "candidate that you started earlier.",
        ),
        "minutes": field(
            None,
            "number",
            "Minutes",
            "This run stops its models after this many minutes, such as 120, and the next run "
            "goes on from there. If this is empty, the recipe's budget.minutes is used.",
            minimum=0,
        ),
    }
    schedule = workspace.settings.candidate_schedule
    with workspace.dag("candidate", __doc__, schedule=schedule, params=params) as dag:
        lease = Step(task_id="lease", step="candidate_lease", doc_md="Wait for any build to end.")
        begin = Step(task_id="begin", step="candidate_begin", doc_md="Pin the candidate's models.")
        stages = add_stages("candidate", workspace, begin, in_turn=True)
        finish = Step(task_id="finish", doc_md="Release the lease.")

        lease >> begin
        stages["record"] >> finish.as_teardown(setups=lease)
    return dag


for workspace in workspaces():
    candidate_dag(workspace)
