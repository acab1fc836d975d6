"""Check the draft with Great Expectations. A failed suite stops publication."""

from collections.abc import Iterator

import pyarrow as pa

from passagework.build import coverage, sealing
from passagework.build.context import Build
from passagework.build.model_stage import Job
from passagework.build.probes import probe_indexes
from passagework.build.searching import open_draft
from passagework.progress import say
from passagework.tasks import model_jobs
from passagework.validation.suites import Batch, run_suites
from passagework.workspace import tables

# Each model stage's suite, and its file in sql/checks.
_CHECKS = {
    "expand": ("expansions", "expansions"),
    "filter": ("encodings", "query_scores"),
    "embed": ("embeddings", "embeddings"),
    "embed_queries": ("encodings", "query_vectors"),
    "splade": ("encodings", "impacts"),
    "colbert": ("encodings", "tokens"),
}


def run(build: Build) -> None:
    with build.timed("validate") as stage, build.database("documents", "passages") as db:
        docs = build.draft / "data_docs"
        checks = run_suites(_batches(build, db), build.plan.snapshot_id, docs)
        build.record("checks", "all", (check._asdict() for check in checks))
        stage.computed = len(checks)
    failed = [f"{c.suite}: {c.expectation} ({c.observed})" for c in checks if not c.success]
    say(f"Validation: {len(checks) - len(failed)} of {len(checks)} checks passed.")
    if failed:
        reason = "validation failed: " + "; ".join(failed[:3])
        build.note("objections", reason, None)
        if not build.plan.options.publish_anyway or not build.notes("manifest")["documents"]:
            sealing.refuse(build, [reason])


def _batches(build: Build, db: tables.Database) -> Iterator[Batch]:
    """Great Expectations has no DuckDB engine, so it gets narrow measures computed there."""

    def measures(name: str) -> pa.Table:
        return db.sql(tables.sql_file(f"checks/{name}")).to_arrow_table()

    counts, chunk = build.notes("manifest"), build.recipe.chunk
    accepted = build.notes("counts")["read"] - counts["rejected"]
    yield Batch("documents", "documents", measures("documents"), {"accepted": accepted})
    if not counts["documents"]:
        return
    max_words = chunk.max_words if chunk.unit == "passage" else 2**62
    yield Batch("passages", "passages", measures("passages"), {"max_words": max_words})

    for job in model_jobs.jobs(build):
        if not (passages := coverage.expected(build, job.signal, job.stage)):
            continue
        suite, check = _CHECKS[job.stage]
        job.cache.view(db, "cached")
        table, label = measures(check), "query scores" if job.stage == "filter" else job.target
        expected = {"passages": passages, "queries": build.recipe.expand.queries}
        yield Batch(suite, f"{suite} ({label})" if label else suite, table, expected)
        if "truncated" in table.column_names:
            _count_truncated(build, job.stage, _model_name(build, job), table)
    indexes = pa.Table.from_pylist(list(probe_indexes(build, open_draft(build), db)))
    yield Batch("indexes", "indexes", indexes, {})


def _model_name(build: Build, job: Job) -> str:
    setup = build.setup
    if job.stage == "embed":
        return setup.embedders[job.target].model.name
    generator = setup.generator and setup.generator.model
    model = {"expand": generator, "splade": setup.splade, "colbert": setup.colbert}[job.stage]
    assert model
    return model.name


def _count_truncated(build: Build, stage: str, model: str, table: pa.Table) -> None:
    truncated = table["truncated"].to_pylist().count(True)
    row = {"stage": stage, "model": model, "passages": table.num_rows, "truncated": truncated}
    build.record("truncation", f"{stage} {model}", [row])
    if truncated:
        say(f"{model} read only the start of {truncated:,} of {table.num_rows:,} passages.")
