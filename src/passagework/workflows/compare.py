"""Build variants of the recipe as far as `evaluate`, and record their quality and cost."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from statistics import fmean

from passagework.build import retention, sealing
from passagework.build.context import Build, Options
from passagework.build.job import all_jobs
from passagework.build.results import (
    Covered,
    Documents,
    Files,
    Passages,
    Result,
    Scores,
    Synthesized,
    Validated,
)
from passagework.build.searching import judged_queries, open_draft
from passagework.build.variants import Variant, read_variants
from passagework.errors import InputError
from passagework.evaluation.grading import Grader
from passagework.evaluation.judgments import SYNTHETIC, Judged, load_judged, save_judged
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


class Compared(Result, frozen=True):
    """What all the tasks of a comparison go by."""

    comparison_id: str
    variants: tuple[Variant, ...]


class Outcome(Result, frozen=True):
    about: Row
    scores: list[tuple[str, str, str, float]]
    """Of `best`: the query set, query id, measure and value."""
    tuned_on: str | None


def compare(workspace: Workspace, tries: Sequence[Sequence[str]]) -> list[Row]:
    """Each of `tries` is a variant's `KEY=VALUE`s. Returns the rows of `variant_ranking`."""
    variants = read_variants(workspace.recipe(), workspace.root, tries)
    with runner.leased(workspace, "compare") as holder:
        score_baseline(holder, variants)
        for number in range(1, len(variants)):
            score_variant(holder, number)
        return rank(holder)


def score_baseline(holder: Build, variants: Sequence[Variant]) -> None:
    """It reads the sources and settles the queries. The others may then be scored all at once."""
    retention.clear_leftovers(holder.workspace)
    comparison_id = f"compare-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
    holder.keep(Compared(comparison_id=comparison_id, variants=tuple(variants)))
    with _building(holder, 0) as build:
        runner.make(build, Files)
        _share_sources(build, holder)
        began = _index(build, variants[0])
        runner.make(build, Synthesized)
        if not (queries := judged_queries(build)):
            raise InputError("There are no queries. Add judgments, or raise synthetic.passages.")
        # A judged passage id means the baseline's passage, however a variant cuts the text.
        grader = Grader(open_draft(build), build.recipe.evaluate)
        save_judged(
            holder.table("judgments"), [replace(q, evidence=grader.pinned(q)) for q in queries]
        )
        _score(holder, build, 0, began)


def score_variant(holder: Build, number: int) -> None:
    with _building(holder, number) as build:
        _share_sources(holder, build)
        began = _index(build, holder.result(Compared).variants[number])
        share(holder.table("judgments"), build.table("judgments"))
        build.keep(Synthesized())
        _score(holder, build, number, began)


def rank(holder: Build) -> list[Row]:
    compared, queries = holder.result(Compared), load_judged(holder.table("judgments"))
    outcomes = [holder.results(Outcome, str(n))[0] for n in range(len(compared.variants))]
    holder.lease.check()
    rows = list(_results(queries, outcomes, compared.variants[0].recipe.tune.measure))
    ranking = comparisons.add(holder.workspace, compared.comparison_id, rows, holder.scratch)
    retention.forget_compared(holder.workspace, but=compared.comparison_id)
    return ranking


@contextmanager
def _building(holder: Build, number: int) -> Iterator[Build]:
    compared, build = (
        holder.result(Compared),
        Build(holder.workspace, holder.run, f"variant-{number}"),
    )
    say(f"Variant {number + 1} of {len(compared.variants)}: {compared.variants[number].name}")
    remove_tree(build.staging)
    # With no parent, nothing is inherited: each variant is indexed and tuned as if it were new.
    begin.fix_plan(build, compared.variants[number].recipe, _OPTIONS, None)
    try:
        yield build
    finally:
        retention.keep_compared(build, f"{compared.comparison_id}-{number}")
        remove_tree(build.staging)


def _share_sources(source: Build, target: Build) -> None:
    """What `ingest` staged, so that a source that changes now affects no variant."""
    for path in (scan.listing_file(source), *(source.staging / "ledger").glob("*.parquet")):
        share(path, target.staging / path.relative_to(source.staging))
    target.keep(source.result(Files))


def _index(build: Build, variant: Variant) -> float:
    """Returns the time at which it began."""
    began = time.monotonic()
    runner.make(build, Documents)
    if not build.result(Documents).documents:
        raise InputError("The sources have no documents, so there is nothing to compare.")
    runner.make(build, Validated)
    for one in build.result(Covered).coverage:
        if not one.is_whole:
            say(f"Warning: {variant.name} is scored as far as the budget got. {one.label}.")
    return began


def _score(holder: Build, build: Build, number: int, began: float) -> None:
    runner.make(build, Scores)
    variant, queries = (
        holder.result(Compared).variants[number],
        load_judged(holder.table("judgments")),
    )
    holder.keep(_outcome(build, variant, queries, time.monotonic() - began), str(number))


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
    scores = [
        (*key, row["measure"], row["value"])
        for row in staged("query_scores")
        if row["system"] == "best" and (key := (row["query_set"], row["query_id"])) not in indexed
    ]
    tuned_on = next(staged("tuning"))["query_set"] if any(staged("tuning_trials")) else None
    return Outcome(about=about, scores=scores, tuned_on=tuned_on)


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

    known = [{row[:3]: row[3] for row in outcome.scores} for outcome in outcomes]

    def scored(name: str, measure: str) -> list[tuple[str, str, str]]:
        keys = ((name, one.query_id, measure) for one in queries if one.query_set == name)
        return [key for key in keys if all(key in one for one in known)]

    for name, labelled in {one.query_set: one.model_labelled for one in queries}.items():
        if not (keys := scored(name, wanted) or scored(name, PRIMARY)):
            continue
        scores = [[one[key] for key in keys] for one in known]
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
