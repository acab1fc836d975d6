"""Rank every judged query with every system, and write run files and scores."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache
from itertools import groupby
from statistics import fmean

import numpy as np

from passagework import progress
from passagework.build import steps, worth
from passagework.build.context import Build
from passagework.build.results import Scores, Synthesized, Tuned, Validated
from passagework.build.searching import judged_queries, open_draft, remembering
from passagework.build.stage import Stage
from passagework.evaluation import ahead
from passagework.evaluation.doubts import doubts
from passagework.evaluation.grading import Grader, Question
from passagework.evaluation.judgments import SYNTHETIC, Judged, document_id
from passagework.evaluation.latency import latency_ms
from passagework.evaluation.leaders import Leaders
from passagework.evaluation.measures import PRIMARY, RUN_DEPTH, Scorer
from passagework.evaluation.runs import run_lines
from passagework.indexes.catalog import Catalog
from passagework.models.memo import RERANKED, REWRITTEN
from passagework.ranking.request import Request
from passagework.ranking.searcher import Searcher
from passagework.systems import System
from passagework.tuning import choice
from passagework.workspace.files import fresh_folder
from passagework.workspace.tables import Row

type Systems = Callable[[Judged], dict[str, System]]


def run(build: Build) -> Scores:
    judged = judged_queries(build)
    if all(one.query_set == SYNTHETIC for one in judged):
        how = "measured only on generated, model-labelled queries" if judged else "not measured"
        build.warn(
            f"Quality was {how}, as the recipe names no queries and qrels. `passagework judge` "
            "makes them from your own questions."
        )
    scored = _to_score(build)
    models = list(worth.model_stages(build, scored))
    if not (judged and scored):
        build.record("model_stages", "all", (one.about for one in models))
        return Scores()
    with build.timed("evaluate") as stage, remembering(build, "evaluate") as memos:
        searcher, systems = open_draft(build, memos), _out_of_fold(build, scored, judged)
        grader, leaderboard = Grader(searcher, build.recipe.evaluate), []
        leaders = Leaders()
        for _, group in groupby(judged, lambda one: one.query_set):
            queries = list(group)
            asked = [(one, grader.question(one)) for one in queries]
            scores = _score(build, grader, systems, asked, models, leaders)
            leaderboard += _means(queries[0], scores)
            for warning in doubts(grader, asked, recut=_is_recut(build)):
                build.warn(warning)
            _report_judgments(build, searcher.catalog, queries)
        _report_systems(build, searcher, scored, models, [one.query for one in judged])
        leaders.save(build.draft)
        stage.computed = len(judged)
    return Scores.model_validate({"leaderboard": leaderboard})


def _to_score(build: Build) -> dict[str, System]:
    """An early step of a first build scores only `best`, and waits for no model to do so."""
    systems = build.setup.systems
    if not steps.waiting(build):
        return systems
    return {} if systems["best"].rerank or systems["best"].rewrite else {"best": systems["best"]}


def _out_of_fold(build: Build, systems: dict[str, System], judged: list[Judged]) -> Systems:
    """A query that was tuned on is scored with the `best` that was chosen without it."""
    path = build.draft / choice.FILE
    chosen = choice.Choice.model_validate_json(path.read_bytes()) if path.exists() else None
    if not chosen or not chosen.folds:
        return lambda _: systems
    seen = {one.query for one in judged if one.query_set == chosen.query_set}
    unbiased = [systems | {"best": system} for system in chosen.folds]
    return lambda one: unbiased[choice.fold_of(one.query)] if one.query in seen else systems


def _is_recut(build: Build) -> bool:
    parent = build.plan.parent
    return bool(parent and parent.recipe["chunk"] != build.recipe.chunk.model_dump(mode="json"))


def _score(
    build: Build,
    grader: Grader,
    systems: Systems,
    queries: list[tuple[Judged, Question]],
    models: list[worth.ModelStage],
    leaders: Leaders,
) -> list[Row]:
    name, searcher = queries[0][0].query_set, grader.searcher
    folder = fresh_folder(build.draft / "runs" / name)
    scores: list[Row] = []
    ranks: list[Row] = []
    gains: list[Row] = []
    with ExitStack() as stack, progress.bar(f"evaluate {name}", len(queries), "queries") as bar:
        files = {
            system: stack.enter_context((folder / f"{system}.trec").open("w", encoding="utf-8"))
            for system in systems(queries[0][0])
        }
        asked = ((one.query, systems(one).values()) for one, _ in queries)
        for (one, question), request in zip(
            queries, ahead.requests(searcher, asked, RUN_DEPTH), strict=True
        ):
            where, scorer = {"query_set": name, "query_id": one.query_id}, Scorer(question.qrels)
            for system, spec in systems(one).items():
                docids, values = question.documents(request, spec, RUN_DEPTH)
                files[system].write(run_lines(one.query_id, docids, values, system))
                measured = scorer(docids) | grader.passage_scores(question, request, spec)
                scores += [
                    where | {"system": system, "measure": m, "value": v}
                    for m, v in measured.items()
                ]
            if name != SYNTHETIC:
                added = worth.gains(build, models, systems(one), grader, question, request)
                gains += [where | row for row in added]
            best = systems(one)["best"]
            ranks += [where | row for row in _evidence_ranks(request, best, question)]
            if request.models.rewriting_failed:
                build.warn(f"Some queries of {name!r} were scored without being rewritten.")
            elif not question.measures:  # For those, the gate needs the passages too.
                leaders.add(one, best, question.documents(request, best, RUN_DEPTH)[0])
            bar.update()
    build.record("query_scores", name, scores)
    build.record("evidence_ranks", name, ranks)
    build.record("stage_gains", name, gains)
    return scores


def _evidence_ranks(request: Request, system: System, question: Question) -> Iterator[Row]:
    catalog, qrels = request.searcher.catalog, question.qrels
    numbers = {docid: catalog.find(docid) for docid, relevance in qrels.items() if relevance > 0}
    for step, stage, ranking, _ in request.passages(system, RUN_DEPTH).stages:
        documents = catalog.document_of[ranking.limited(catalog.document_of, 1).rows]
        if question.itself:
            documents = documents[documents != catalog.find(question.itself)]
        for docid, number in numbers.items():
            if number is not None:
                rank = next(iter((np.flatnonzero(documents == number) + 1).tolist()), None)
                yield {
                    "docid": docid,
                    "relevance": qrels[docid],
                    "step": step,
                    "stage": stage,
                    "rank": rank,
                }


def _means(any_query: Judged, rows: list[Row]) -> list[Row]:
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        values[row["system"]][row["measure"]].append(row["value"])
    means = {system: {m: fmean(v) for m, v in found.items()} for system, found in values.items()}
    about = {"query_set": any_query.query_set, "model_labelled": any_query.model_labelled}
    order = sorted(means, key=lambda system: -means[system][PRIMARY])
    return [about | {"system": system, "means": means[system]} for system in order]


def _report_systems(
    build: Build,
    searcher: Searcher,
    systems: dict[str, System],
    models: list[worth.ModelStage],
    queries: list[str],
) -> None:
    budget = build.recipe.tune.latency_ms
    timed = cache(lambda system: latency_ms(searcher, system, queries))
    rows = (
        {"system": n, "description": s.label, "latency_ms": timed(s)} for n, s in systems.items()
    )
    build.record("systems", "all", rows)
    build.record("model_stages", "all", (one.row(systems, timed) for one in models))
    if budget and (best := timed(systems["best"])) > budget:
        build.warn(f"best takes {best:.1f} ms for a query, which is over tune.latency_ms.")


def _report_judgments(build: Build, catalog: Catalog, queries: list[Judged]) -> None:
    name, labelled = queries[0].query_set, queries[0].model_labelled
    about = {"query_set": name, "queries": len(queries), "model_labelled": labelled}
    build.record("query_sets", name, [about])
    texts = ({"query_set": name, "query_id": one.query_id, "query": one.query} for one in queries)
    build.record("queries", name, texts)
    missing = [
        {"query_set": name, "query_id": one.query_id, "docid": docid, "relevance": relevance}
        for one in queries
        for docid, relevance in one.qrels.items()
        if catalog.find(document_id(docid, catalog)) is None
    ]
    build.record("missing_judgments", name, missing)
    if missing:
        total = sum(len(one.qrels) for one in queries)
        build.warn(
            f"{len(missing):,} of the {total:,} judgments in {name!r} name documents that are not "
            f"in the corpus, such as {missing[0]['docid']!r}. See the table `missing_judgments`."
        )


STAGES = (
    Stage(
        "evaluate",
        "Score each system on the judgments.",
        (Validated, Synthesized, Tuned),
        Scores,
        run,
        runs_model=True,
        stores=(RERANKED, REWRITTEN),
    ),
)
