"""Build variants of the recipe as far as `evaluate`, and record their quality and cost."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from statistics import fmean
from typing import NamedTuple

from passagework.build import caches, retention, sealing
from passagework.build.context import Build, Options
from passagework.build.job import all_jobs
from passagework.build.results import (
    Covered,
    Documents,
    Files,
    Passages,
    Scores,
    Synthesized,
    Validated,
)
from passagework.build.searching import judged_queries, open_draft
from passagework.build.variants import Variant, read_variants
from passagework.errors import InputError
from passagework.evaluation.grading import Grader
from passagework.evaluation.judgments import SYNTHETIC, Judged, save_judged
from passagework.evaluation.measures import PRIMARY
from passagework.evaluation.paired import against_baseline
from passagework.progress import say
from passagework.ranking.searcher import searched
from passagework.reports import comparisons
from passagework.tasks import scan
from passagework.workflows import begin, runner
from passagework.workspace import tables
from passagework.workspace.files import remove_tree, share
from passagework.workspace.root import Workspace
from passagework.workspace.tables import Row

# A failed check is then only noted, where a build would file a refused snapshot.
_OPTIONS = Options(publish_anyway=True)


class Outcome(NamedTuple):
    about: Row
    scores: dict[tuple[str, str, str], float]
    """Of `best`, by query set, query id and measure."""
    tuned_on: str | None


def compare(workspace: Workspace, tries: Sequence[Sequence[str]]) -> list[Row]:
    """Each of `tries` is a variant's `KEY=VALUE`s. Returns the rows of `variant_ranking`."""
    variants = read_variants(workspace.recipe(), workspace.root, tries)
    comparison_id = f"compare-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
    with runner.leased(workspace, "compare") as holder:
        retention.clear_leftovers(workspace)
        queries: list[Judged] = []
        outcomes = []
        for number, variant in enumerate(variants):
            say(f"Variant {number + 1} of {len(variants)}: {variant.name}")
            build = Build(workspace, holder.run)
            try:
                queries, outcome = _run(build, variant, queries)
            finally:
                retention.keep_compared(build, f"{comparison_id}-{number}")
            outcomes.append(outcome)
            _clear(build)
        holder.lease.check()
        rows = list(_results(queries, outcomes, variants[0].recipe.tune.measure))
        ranking = comparisons.add(workspace, comparison_id, rows, holder.scratch)
        retention.forget_compared(workspace, but=comparison_id)
        return ranking


def _run(build: Build, variant: Variant, queries: list[Judged]) -> tuple[list[Judged], Outcome]:
    """The baseline comes first, with no `queries`. It reads the sources and settles the queries."""
    # With no parent, nothing is inherited: each variant is indexed and tuned as if it were new.
    begin.fix_plan(build, variant.recipe, _OPTIONS, None)
    runner.make(build, Files)
    began = time.monotonic()
    with _ledger_restored(build):
        runner.make(build, Documents)
    if not build.result(Documents).documents:
        raise InputError("The sources have no documents, so there is nothing to compare.")
    runner.make(build, Validated)
    for one in build.result(Covered).coverage:
        if not one.is_whole:
            say(f"Warning: {variant.name} is scored as far as the budget got. {one.label}.")
    if not queries:
        runner.make(build, Synthesized)
        if not (queries := judged_queries(build)):
            raise InputError("There are no queries. Add judgments, or raise synthetic.passages.")
        # A judged passage id means the baseline's passage, however a variant cuts the text.
        grader = Grader(open_draft(build), build.recipe.evaluate)
        queries = [replace(one, evidence=grader.pinned(one)) for one in queries]
    else:
        save_judged(build.table("judgments"), queries)
        build.keep(Synthesized())
    runner.make(build, Scores)
    return queries, _outcome(build, variant, queries, time.monotonic() - began)


@contextmanager
def _ledger_restored(build: Build) -> Iterator[None]:
    """The ledger says what the last build read, and a comparison is no build."""
    ledger, saved = build.workspace.cache / caches.LEDGER, build.staging / caches.LEDGER
    if ledger.exists():
        share(ledger, saved)
    try:
        yield
    finally:
        if saved.exists():
            share(saved, ledger)
        else:
            ledger.unlink(missing_ok=True)


def _clear(build: Build) -> None:
    """Leave only what `ingest` staged, so that a source that changes now affects no variant."""
    files = build.result(Files)
    for path in set(build.staging.iterdir()) - {scan.listing_file(build), build.staging / "ledger"}:
        remove_tree(path) if path.is_dir() else path.unlink()
    build.keep(files)


def _outcome(build: Build, variant: Variant, queries: list[Judged], seconds: float) -> Outcome:
    def staged(table: str) -> Iterator[Row]:
        for path in build.fact_file(table, "").parent.glob("*.parquet"):
            yield from tables.read_rows(path)

    (best,) = (row for row in staged("systems") if row["system"] == "best")
    models = {job.store.kind for job in all_jobs(build.recipe, build.setup)}
    shards = [row for row in staged("stage_runs") if row["stage"] in models]
    indexes = [
        path
        for path in build.draft.rglob("*")
        if path.is_file() and str(path.relative_to(build.draft)).startswith(searched())
    ]
    about = {
        "variant": variant.name,
        "settings": list(variant.assignments),
        "description": best["description"],
        "problem": sealing.objections(build),
        "passages": build.result(Passages).passages,
        "seconds": seconds,
        "model_passages": sum(row["computed"] + row["reused"] for row in shards),
        "model_passages_computed": sum(row["computed"] for row in shards),
        "index_bytes": sum(path.stat().st_size for path in indexes),
        "latency_ms": best["latency_ms"],
    }
    indexed = _indexed(build, queries)
    scores = {
        (*key, row["measure"]): row["value"]
        for row in staged("query_scores")
        if row["system"] == "best" and (key := (row["query_set"], row["query_id"])) not in indexed
    }
    tuned_on = next(staged("tuning"))["query_set"] if any(staged("tuning_trials")) else None
    return Outcome(about, scores, tuned_on)


def _indexed(build: Build, queries: list[Judged]) -> set[tuple[str, str]]:
    """Generated queries that this variant's Doc2query wrote too, and so indexed word for word."""
    generated = [one for one in queries if one.query_set == SYNTHETIC]
    docids = [docid for one in generated for docid in one.qrels]
    with build.database("passages", "expansions") as db:
        found = db.execute(tables.sql_file("stages/indexed_queries"), [docids]).fetchall()
    pairs = {(docid, query.lower()) for docid, query in found}
    return {
        (SYNTHETIC, one.query_id)
        for one in generated
        if any((docid, one.query.lower()) in pairs for docid in one.qrels)
    }


def _results(queries: list[Judged], outcomes: list[Outcome], wanted: str) -> Iterator[Row]:
    """A row for each query set and variant, on the queries that every variant has a score for.

    A set that has no judgments for the `wanted` measure is scored by nDCG@10.
    """

    def scored(name: str, measure: str) -> list[tuple[str, str, str]]:
        keys = ((name, one.query_id, measure) for one in queries if one.query_set == name)
        return [key for key in keys if all(key in one.scores for one in outcomes)]

    for name, labelled in {one.query_set: one.model_labelled for one in queries}.items():
        if not (keys := scored(name, wanted) or scored(name, PRIMARY)):
            continue
        scores = [[outcome.scores[key] for key in keys] for outcome in outcomes]
        shared = {
            "query_set": name,
            "model_labelled": labelled,
            "tuned_on": any(outcome.tuned_on == name for outcome in outcomes),
            "queries": len(keys),
            "measure": keys[0][2],
        }
        tests = [{}, *against_baseline(scores[0], scores[1:])]
        for outcome, values, test in zip(outcomes, scores, tests, strict=True):
            yield outcome.about | shared | test | {"value": fmean(values)}
