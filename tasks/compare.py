"""Build variants of the recipe as far as `evaluate`, and record their quality and cost."""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from statistics import fmean
from typing import NamedTuple

from passagework.build import caches, coverage, retention
from passagework.build.context import Build, Options
from passagework.build.searching import judged_queries
from passagework.build.variants import Variant, read_variants
from passagework.errors import InputError
from passagework.evaluation.judgments import SYNTHETIC, Judged, save_judged
from passagework.evaluation.measures import PRIMARY
from passagework.evaluation.paired import against_baseline
from passagework.progress import say
from passagework.ranking.searcher import SEARCHED
from passagework.reports import comparisons
from passagework.tasks import begin, pipeline, scan
from passagework.workspace import tables
from passagework.workspace.files import remove_tree, share
from passagework.workspace.root import Workspace
from passagework.workspace.tables import Row

_BUILDING = pipeline.ORDER[pipeline.ORDER.index("chunk") : pipeline.ORDER.index("synthesize")]
_MODEL_STAGES = {"expand", "filter", "embed_queries", "embed", "splade", "colbert"}
# A failed check is then only noted, where a build would file a refused snapshot.
_OPTIONS = Options(publish_anyway=True)


class Outcome(NamedTuple):
    about: Row
    scores: dict[tuple[str, str], float]
    """Of `best`, by query set and query id."""
    tuned_on: str | None


def compare(workspace: Workspace, tries: Sequence[Sequence[str]]) -> list[Row]:
    """Each of `tries` is a variant's `KEY=VALUE`s. Returns the rows of `variant_ranking`."""
    variants = read_variants(workspace.recipe(), workspace.root, tries)
    comparison_id = f"compare-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
    holder = Build(workspace, f"compare-{uuid.uuid4().hex[:12]}")
    holder.lease.acquire(whole_build=True)
    try:
        with holder.lease.kept():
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
            rows = list(_results(queries, outcomes))
            ranking = comparisons.add(workspace, comparison_id, rows, holder.scratch)
            retention.forget_compared(workspace, but=comparison_id)
            return ranking
    finally:
        pipeline.finish(holder)


def _run(build: Build, variant: Variant, queries: list[Judged]) -> tuple[list[Judged], Outcome]:
    """The baseline comes first, with no `queries`. It reads the sources and settles the queries."""
    # With no parent, nothing is inherited: each variant is indexed and tuned as if it were new.
    begin.fix_plan(build, variant.recipe, _OPTIONS, None)
    if not queries:
        pipeline.run_step(build, "ingest")
    began = time.monotonic()
    with _ledger_restored(build):
        pipeline.run_step(build, "collect")
    if not build.notes("manifest")["documents"]:
        raise InputError("The sources have no documents, so there is nothing to compare.")
    for step in _BUILDING:
        pipeline.run_step(build, step)
    for one in coverage.recorded(build):
        if not one.is_whole:
            say(f"Warning: {variant.name} is scored as far as the budget got. {one.label}.")
    if not queries:
        pipeline.run_step(build, "synthesize")
        if not (queries := judged_queries(build)):
            raise InputError("There are no queries. Add judgments, or raise synthetic.passages.")
    else:
        save_judged(build.table("judgments"), queries)
    for step in ("tune", "evaluate"):
        pipeline.run_step(build, step)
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
    for path in set(build.staging.iterdir()) - {scan.listing_file(build), build.staging / "ledger"}:
        if path.is_dir():
            remove_tree(path)
        else:
            path.unlink()


def _outcome(build: Build, variant: Variant, queries: list[Judged], seconds: float) -> Outcome:
    def staged(table: str) -> Iterator[Row]:
        for path in build.fact_file(table, "").parent.glob("*.parquet"):
            yield from tables.read_rows(path)

    (best,) = (row for row in staged("systems") if row["system"] == "best")
    shards = [row for row in staged("stage_runs") if row["stage"] in _MODEL_STAGES]
    searched = [
        path
        for path in build.draft.rglob("*")
        if path.is_file() and path.relative_to(build.draft).parts[0].startswith(SEARCHED)
    ]
    about = {
        "variant": variant.name,
        "settings": list(variant.assignments),
        "description": best["description"],
        "problem": "; ".join(build.notes("objections")) or None,
        "passages": build.notes("manifest")["passages"],
        "seconds": seconds,
        "model_passages": sum(row["computed"] + row["reused"] for row in shards),
        "model_passages_computed": sum(row["computed"] for row in shards),
        "index_bytes": sum(path.stat().st_size for path in searched),
        "latency_ms": best["latency_ms"],
    }
    indexed = _indexed(build, queries)
    scores = {
        key: row["value"]
        for row in staged("query_scores")
        if (row["system"], row["measure"]) == ("best", PRIMARY)
        and (key := (row["query_set"], row["query_id"])) not in indexed
    }
    tuned_on = next(staged("tuning"))["query_set"] if any(staged("tuning_trials")) else None
    return Outcome(about, scores, tuned_on)


def _indexed(build: Build, queries: list[Judged]) -> set[tuple[str, str]]:
    """Generated queries that this variant's Doc2query wrote too, and so indexed word for word."""
    generated = [one for one in queries if one.query_set == SYNTHETIC]
    if not (generated and build.setup.generator):
        return set()
    docids = [docid for one in generated for docid in one.qrels]
    with build.database("passages", "expansions") as db:
        found = db.execute(tables.sql_file("stages/indexed_queries"), [docids]).fetchall()
    pairs = {(docid, query.lower()) for docid, query in found}
    return {
        (SYNTHETIC, one.query_id)
        for one in generated
        if any((docid, one.query.lower()) in pairs for docid in one.qrels)
    }


def _results(queries: list[Judged], outcomes: list[Outcome]) -> Iterator[Row]:
    """A row for each query set and variant, on the queries that every variant has a score for."""
    for name, labelled in {one.query_set: one.model_labelled for one in queries}.items():
        keys = [(name, one.query_id) for one in queries if one.query_set == name]
        if not (keys := [key for key in keys if all(key in one.scores for one in outcomes)]):
            continue
        scores = [[outcome.scores[key] for key in keys] for outcome in outcomes]
        shared = {
            "query_set": name,
            "model_labelled": labelled,
            "tuned_on": any(outcome.tuned_on == name for outcome in outcomes),
            "queries": len(keys),
        }
        tests = [{}, *against_baseline(scores[0], scores[1:])]
        for outcome, values, test in zip(outcomes, scores, tests, strict=True):
            yield outcome.about | shared | test | {"value": fmean(values)}
