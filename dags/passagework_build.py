"""Build a snapshot from the workspace's sources, and publish it if it is sound and no worse.

A snapshot is one complete version of the search indexes. Only what changed is read and embedded
again. A first build takes several runs, each started by the one before: the first publishes a
keyword index, and each later one adds a model.

- **Green at `publish`:** a snapshot was published, and the asset has an event. The log and the
  event give the verdict: no worse, or not known. Stages that the recipe turns off are skipped.
- **Skipped from `begin`:** a rollback holds the workspace. Release it with the `operate` DAG.
- **Skipped from `collect`:** nothing changed.
- **Skipped from `gate`:** an early step of a first build was refused, and the next run goes on.
- **Failed at `validate` or `gate`:** the snapshot was refused, and the log says why. The current
  snapshot keeps serving. The `operate` DAG can publish the new snapshot on purpose.
- **Failed elsewhere:** fix the cause, then clear the task or start a run. Finished work is kept.
"""

import sys
from pathlib import Path

from airflow.sdk import DAG

# Airflow puts only the top of its DAGs folder on the path, and this file may lie deeper.
sys.path.append(str(Path(__file__).parent))

from passagework_wiring.forms import field
from passagework_wiring.operators import Step
from passagework_wiring.pages import Finish
from passagework_wiring.pool_watch import PoolWatch
from passagework_wiring.stages import add_stages
from passagework_wiring.workspace import Workspace, workspaces


def build_dag(workspace: Workspace) -> DAG:
    params = {
        "full": field(
            False,
            "boolean",
            "Full rebuild",
            "Reread and reindex everything, even files that look unchanged. Use it, for example, "
            "after a restore that kept the files' old dates. No model's work is repeated.",
        ),
        "publish_anyway": field(
            False,
            "boolean",
            "Publish anyway",
            "Serve the new snapshot even if it fails a check or ranks worse than the current one. "
            "Use it, for example, when you have removed many documents on purpose.",
        ),
    }
    with workspace.dag(
        "build", __doc__, schedule=workspace.settings.schedule, params=params
    ) as dag:
        lease = Step(task_id="lease", doc_md="Keep other builds out of the workspace.")
        begin = Step(task_id="begin", doc_md="Check the recipe and pin the models.", connects=True)
        stages = add_stages("build", workspace, begin, in_turn=workspace.settings.has_budget)
        finish = Finish(task_id="finish", doc_md="Release the lease, and link to the report.")

        lease >> begin
        # A teardown waits for every task since its setup, and does not count towards the run's
        # state. The setup is not `begin`, since clearing any task reruns it.
        stages["publish"] >> finish.as_teardown(setups=lease)
        if workspace.settings.model_pool:
            stages["ingest"] >> PoolWatch(task_id="wait_for_pool", doc_md=PoolWatch.__doc__)
    return dag


for workspace in workspaces():
    build_dag(workspace)
