"""Check the draft with Great Expectations. A failed suite stops publication."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from passagework import registry
from passagework.build import coverage, sealing
from passagework.build.context import Build
from passagework.build.job import Job, all_jobs
from passagework.build.probes import Prober
from passagework.build.results import Documents, Encoded, Indexed, Passages, Validated
from passagework.build.searching import open_draft
from passagework.build.stage import Stage
from passagework.progress import say
from passagework.reports.formats import counted
from passagework.validation.suites import Batch
from passagework.validation.worker import validate
from passagework.workspace import tables
from passagework.workspace.parts import SCHEMAS, view_or_empty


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

    def measured(suite: str, on: tables.Database, **expected: int) -> Batch:
        measures = on.sql(tables.sql_file(f"checks/{suite}")).to_arrow_table()
        return Batch(suite, suite, measures, expected)

    counts, chunk = build.result(Documents), build.recipe.chunk
    with _unchecked(build, db) as some:
        passed = 0 if some is db else len(build.stored("documents")) - _count(some, "documents")
        yield measured("documents", some, accepted=counts.read - counts.rejected - passed)
        if not counts.documents:
            return
        yield (fidelity := measured("fidelity", db))
        _warn_of_losses(build, fidelity.measures.to_pylist()[0])
        max_words = chunk.max_words if chunk.unit == "passage" else 2**62
        yield measured("passages", some, max_words=max_words)
        yield from (_outputs(build, db, some, job) for job in coverage.begun(build, all_jobs))
    prober = Prober(build, open_draft(build), db)
    probed = [row for signal in registry.signals().values() for row in signal.probes(prober)]
    yield Batch("indexes", "indexes", pa.Table.from_pylist(probed), {})


@contextmanager
def _unchecked(build: Build, db: tables.Database) -> Iterator[tables.Database]:
    """A database of what has yet to be validated: all of it, or a large corpus's changes."""
    parent, old = build.plan.parent, [build.parent_table(name) for name in SCHEMAS]
    same_rules = build.has_same_settings() and not build.plan.damaged
    passed = parent and not parent.refusal and all(one.is_whole for one in parent.coverage)
    is_large = build.result(Passages).passages > build.recipe.partitions.small
    if not (same_rules and passed and is_large) or None in old:
        yield db
        return
    with build.database(*SCHEMAS) as some:
        for name, table in zip(SCHEMAS, old, strict=True):
            view_or_empty(some, f"old_{name}", table, name)
        some.execute(tables.sql_file("checks/unchecked"))
        for name in SCHEMAS:
            build.stored(name).view(some, only="FROM unchecked")
        yield some


def _outputs(build: Build, db: tables.Database, some: tables.Database, job: Job) -> Batch:
    with job.viewing(build, some):
        job.cache(build).narrow(some, "cached", "SELECT text_hash AS key FROM passages")
        table, label = some.sql(job.measures).to_arrow_table(), job.label or job.target
    can_cut = "truncated" in table.column_names
    with job.viewing(build, db):
        counting = f"SELECT count(*), count(*) FILTER ({'truncated' if can_cut else 'false'})"
        ((count, truncated),) = db.execute(f"{counting} FROM ({job.measures})").fetchall()
    if can_cut:
        _note_truncated(build, job, count, truncated)
    expected = {"passages": coverage.expected(build, job) - count + len(table), **job.expected}
    return Batch(job.suite, f"{job.suite} ({label})" if label else job.suite, table, expected)


def _count(db: tables.Database, view: str) -> int:
    return int(tables.scalar(db, f"SELECT count(*) FROM {view}"))


def _warn_of_losses(build: Build, measured: tables.Row) -> None:
    if count := measured["poorly_read"]:
        build.warn(
            f"{counted(count, 'document')} lost over a tenth of the words in reading. The worst is "
            f"{measured['worst']!r}. See the view `fidelity`, and `passagework inspect`."
        )


def _note_truncated(build: Build, job: Job, count: int, truncated: int) -> None:
    stage, model = job.store.kind, job.model.name
    row = {"stage": stage, "model": model, "passages": count, "truncated": truncated}
    build.record("truncation", f"{stage} {model}", [row])
    if truncated:
        say(f"{model} read only the start of {truncated:,} of {count:,} passages.")


STAGES = (
    Stage("validate", "Run the Great Expectations suites.", (Encoded, Indexed), Validated, run),
)
