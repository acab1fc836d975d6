"""Build a snapshot from the workspace's sources, and publish it if it is sound and no worse.

Only what changed is parsed, chunked, expanded and embedded. The details of the task `finish` link
to the report and the Data Docs.

- **Green to the end:** a snapshot was published, and the asset has an event.
- **Skipped from `begin`:** a rollback holds the workspace. Release it with the `operate` DAG.
- **Skipped from `collect`:** nothing changed.
- **Failed at `validate` or `gate`:** the snapshot was refused, and the log says why. The current
  snapshot keeps serving. The `operate` DAG can publish the new snapshot on purpose.
- **Failed elsewhere:** fix the cause, then clear the task or start a run. Finished work is kept.
"""

import sys
from pathlib import Path

from airflow.sdk import DAG, Param

# Airflow puts only the top of its DAGs folder on the path, and this file may lie deeper.
sys.path.append(str(Path(__file__).parent))

from passagework_wiring.operators import Step, sharded
from passagework_wiring.pages import Finish
from passagework_wiring.pool_watch import PoolWatch
from passagework_wiring.workspace import Workspace, workspaces


def build_dag(workspace: Workspace) -> DAG:
    params = {
        "full": Param(
            False,
            type="boolean",
            title="Full rebuild",
            description="Reread and reindex everything. Model outputs are kept.",
        ),
        "publish_anyway": Param(
            False,
            type="boolean",
            title="Publish anyway",
            description="Publish even if validation or the gate objects.",
        ),
    }
    model = workspace.model_task()
    with workspace.dag(
        "build", __doc__, schedule=workspace.settings.schedule, params=params
    ) as dag:
        lease = Step(task_id="lease", doc_md="Keep other builds out of the workspace.")
        begin = Step(task_id="begin", doc_md="Check the recipe and pin the models.", connects=True)
        ingest = sharded("ingest", "Parse new and changed files.", connects=True)
        collect = Step(task_id="collect", doc_md="Gather the corpus. Stop if nothing changed.")
        chunk = sharded("chunk", "Split new documents into passages.")
        passages = Step(task_id="passages", doc_md="Gather the passages.")
        expand = sharded("expand", "Generate queries for new passages with Doc2query.", **model)
        refine = sharded("refine", "Score or embed the generated queries, if asked to.", **model)
        embed = sharded("embed", "Embed new passages.", **model)
        lucene = Step(task_id="lucene", doc_md="Write the Lucene index.")
        faiss = Step(task_id="faiss", doc_md="Write the FAISS indexes.")
        validate = Step(task_id="validate", doc_md="Run the Great Expectations suites.")
        synthesize = Step(task_id="synthesize", doc_md="Generate queries, lacking any.", **model)
        tune = Step(task_id="tune", doc_md="Choose the best system.", **model)
        evaluate = Step(task_id="evaluate", doc_md="Score each system on the judgments.", **model)
        gate = Step(task_id="gate", doc_md="Refuse a new snapshot that is worse.", **model)
        publish = Step(
            task_id="publish",
            doc_md="Serve the snapshot.",
            outlets=[workspace.asset],
            connects=True,
        )
        finish = Finish(task_id="finish", doc_md="Release the lease, and link to the report.")

        lease >> begin >> ingest >> collect >> chunk >> passages
        passages >> embed >> expand >> refine >> lucene >> faiss
        faiss >> validate >> synthesize >> tune >> evaluate >> gate >> publish
        # A teardown waits for every task since its setup, and does not count towards the run's
        # state. The setup is not `begin`, since clearing any task reruns it.
        publish >> finish.as_teardown(setups=lease)
        if workspace.settings.model_pool:
            passages >> PoolWatch(task_id="wait_for_pool", doc_md=PoolWatch.__doc__)
    return dag


for workspace in workspaces():
    build_dag(workspace)
