"""Check the draft with Great Expectations. A failed suite stops publication."""

from collections.abc import Iterator

import pyarrow as pa

from passagework import registry
from passagework.build import coverage, sealing
from passagework.build.context import Build
from passagework.build.job import Job, all_jobs
from passagework.build.probes import Prober
from passagework.build.results import Documents, Encoded, Indexed, Validated
from passagework.build.searching import open_draft
from passagework.build.stage import Stage
from passagework.progress import say
from passagework.reports.formats import counted
from passagework.validation.suites import Batch
from passagework.validation.worker import validate
from passagework.workspace import tables


def run(build: Build) -> Validated:
    with build.timed("validate") as stage, build.database("documents", "passages") as db:
        coverage.record(build)
        checks = validate(_batches(build, db), build.plan.snapshot_id, build.draft / "data_docs")
        build.record("checks", "all", (check._asdict() for check in checks))
        stage.computed = len(checks)
    failed = [f"{c.suite}: {c.expectation} ({c.observed})" for c in checks if not c.success]
    say(f"Validation: {len(checks) - len(failed)} of {len(checks)} checks passed.")
    reasons = ["validation failed: " + "; ".join(failed[:3])] * bool(failed)
    if failed and not (build.plan.options.publish_anyway and build.result(Documents).documents):
        sealing.refuse(build, reasons)
    return Validated(objections=tuple(reasons))


def _batches(build: Build, db: tables.Database) -> Iterator[Batch]:
    """Great Expectations has no DuckDB engine, so it gets narrow measures computed there."""

    def measured(suite: str, **expected: int) -> Batch:
        return Batch(
            suite, suite, db.sql(tables.sql_file(f"checks/{suite}")).to_arrow_table(), expected
        )

    counts, chunk = build.result(Documents), build.recipe.chunk
    yield measured("documents", accepted=counts.read - counts.rejected)
    if not counts.documents:
        return
    yield (fidelity := measured("fidelity"))
    _warn_of_losses(build, fidelity.measures.to_pylist()[0])
    yield measured("passages", max_words=chunk.max_words if chunk.unit == "passage" else 2**62)

    for job in coverage.begun(build, all_jobs):
        with job.viewing(build, db):
            table, label = db.sql(job.measures).to_arrow_table(), job.label or job.target
        expected = {"passages": coverage.expected(build, job), **job.expected}
        yield Batch(job.suite, f"{job.suite} ({label})" if label else job.suite, table, expected)
        if "truncated" in table.column_names:
            _count_truncated(build, job, table)
    prober = Prober(build, open_draft(build), db)
    probed = [row for signal in registry.signals().values() for row in signal.probes(prober)]
    yield Batch("indexes", "indexes", pa.Table.from_pylist(probed), {})


def _warn_of_losses(build: Build, measured: tables.Row) -> None:
    if count := measured["poorly_read"]:
        build.warn(
            f"{counted(count, 'document')} lost over a tenth of the words in reading. The worst is "
            f"{measured['worst']!r}. See the view `fidelity`, and `passagework inspect`."
        )


def _count_truncated(build: Build, job: Job, table: pa.Table) -> None:
    stage, model = job.store.kind, job.model.name
    truncated = table["truncated"].to_pylist().count(True)
    row = {"stage": stage, "model": model, "passages": table.num_rows, "truncated": truncated}
    build.record("truncation", f"{stage} {model}", [row])
    if truncated:
        say(f"{model} read only the start of {truncated:,} of {table.num_rows:,} passages.")


STAGES = (
    Stage("validate", "Run the Great Expectations suites.", (Encoded, Indexed), Validated, run),
)
