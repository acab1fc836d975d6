"""Read every kept snapshot and cache in full, and compare each file with its checksum.

A build notices any file that was written to, but does not read again the large ones that it shares
with the last. This DAG finds what a disk has let decay. It runs weekly if the build DAG has a
schedule, or at the recipe's `airflow.verify_schedule`.

- **Failed:** the log lists the damaged files. The next build makes them anew.
"""

import sys
from pathlib import Path

from airflow.sdk import DAG

# Airflow puts only the top of its DAGs folder on the path, and this file may lie deeper.
sys.path.append(str(Path(__file__).parent))

from passagework_wiring.operators import Step
from passagework_wiring.workspace import Workspace, workspaces


def verify_dag(workspace: Workspace) -> DAG:
    with workspace.dag("verify", __doc__, schedule=workspace.settings.verify_schedule) as dag:
        Step(task_id="verify", doc_md="Check every stored file.")
    return dag


for workspace in workspaces():
    verify_dag(workspace)
