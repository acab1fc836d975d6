"""Hide documents from every search at once, then erase all that was derived from them.

Trigger this DAG with the documents' ids. **It cannot be undone,** and it removes the snapshots that
held them. `erase` waits for a running build. Its log has the receipt, which names the source files
and trained models that still hold the documents.
"""

import sys
from pathlib import Path

from airflow.sdk import DAG

# Airflow puts only the top of its DAGs folder on the path, and this file may lie deeper.
sys.path.append(str(Path(__file__).parent))

from passagework_wiring.forms import field
from passagework_wiring.operators import Announce, Step
from passagework_wiring.workspace import Workspace, workspaces

WARNING = (
    "A purge cannot be undone. It removes every snapshot that held these documents, so you can no "
    "longer roll back to those. Write one document id on each line, as search shows it, such as "
    "staff/ada.pdf. Your source files are not touched, and later builds leave these documents out."
)


def purge_dag(workspace: Workspace) -> DAG:
    params = {"docids": field([], "array", "Documents to erase for good", WARNING)}
    # One run may wait hours for a build, and must not keep the next from hiding its documents.
    with workspace.dag("purge", __doc__, schedule=None, params=params, max_active_runs=16) as dag:
        hide = Step(task_id="hide", doc_md="Hide the documents from searches.", connects=True)
        erase = Step(task_id="erase", doc_md="Remove every derived copy.", connects=True)
        (
            hide
            >> erase
            >> Announce(task_id="announce", doc_md="Emit the asset event, if there is news.")
        )
    return dag


for workspace in workspaces():
    purge_dag(workspace)
