"""Roll back, release a rollback, publish a refused snapshot, or settle the candidate recipe.

Trigger this DAG and choose from its form. A snapshot is one complete version of the search indexes.
The asset has an event if the served snapshot changes.
"""

import sys
from pathlib import Path

from airflow.sdk import DAG

# Airflow puts only the top of its DAGs folder on the path, and this file may lie deeper.
sys.path.append(str(Path(__file__).parent))

from passagework_wiring.forms import choice, field
from passagework_wiring.operators import Announce, Step
from passagework_wiring.workspace import Workspace, workspaces

ACTIONS = {
    "rollback": "Roll back, and hold until released",
    "release": "Release a rollback",
    "publish": "Publish a refused snapshot",
    "promote": "Promote the candidate recipe, through the gate",
    "drop": "Drop the candidate recipe",
}


def operate_dag(workspace: Workspace) -> DAG:
    params = {
        "action": choice(
            ACTIONS,
            "Action",
            "Choose what this run does. For example, roll back to serve the last snapshot again. "
            "Builds then publish nothing until you come back and release the rollback.",
        ),
        "snapshot": field(
            None,
            "string",
            "Snapshot",
            "Name the snapshot to roll back to or to publish, such as 00007-20260105-020000. The "
            "report lists them under History. If this is empty, a rollback goes back one "
            "snapshot, and publishing takes the last one that was refused.",
        ),
    }
    with workspace.dag("operate", __doc__, schedule=None, params=params) as dag:
        # No retry: a second rollback would go back a second snapshot.
        operate = Step(task_id="operate", doc_md="Move the pointer.", retries=0, connects=True)
        operate >> Announce(task_id="announce", doc_md="Emit the asset event, if there is news.")
    return dag


for workspace in workspaces():
    operate_dag(workspace)
