"""Choose the system `best`, or keep the current snapshot's choice while its evidence stands."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from passagework import registry
from passagework.build.context import Build
from passagework.build.job import trained_signals
from passagework.build.results import Covered, Synthesized, Tuned, Validated
from passagework.build.searching import judged_queries, open_draft, remembering
from passagework.build.stage import Stage
from passagework.evaluation.grading import Grader
from passagework.evaluation.judgments import SYNTHETIC, Judged
from passagework.evaluation.latency import latency_ms
from passagework.evaluation.measures import ANSWERED, MEASURES, PRIMARY
from passagework.hashing import digest
from passagework.indexes.lucene_index import KEYS, TEXT
from passagework.progress import say
from passagework.ranking.searcher import Searcher
from passagework.systems import Retriever, System
from passagework.tuning import choice
from passagework.tuning.choice import FOLDS, Choice, Trial, fold_of
from passagework.tuning.trials import Scores, Trials
from passagework.tuning.tuner import Tuner, leads
from passagework.workspace.files import write_text

MIN_QUERIES = 50
_MAX_QUERIES = 1000
# Tuning runs again once this share of the passages has changed.
_MAX_DRIFT = 0.1


def _is_wanted(build: Build) -> bool:
    return build.recipe.tune.enabled and "best" not in build.recipe.systems


def run(build: Build) -> Tuned:
    recipe, setup, default = build.recipe, build.plan.setup, build.plan.setup.systems["best"]
    if not (judged := judged_queries(build)):
        return Tuned(best=default)
    measure, everything = recipe.tune.measure, judged
    if by_passage := measure not in MEASURES:
        grader = Grader(open_draft(build), recipe.evaluate)
        judged = [one for one in judged if grader.can_score(one, measure)]
    name = recipe.tune.query_set or _tuning_set(judged or everything)
    queries = sorted(
        (one for one in judged if one.query_set == name), key=lambda q: digest(q.query)
    )
    sections = {name for signal in registry.signals().values() for name in signal.tuned_under}
    if recipe.evaluate.ignore_identical_ids or measure == ANSWERED:
        sections.add("evaluate")
    evidence = [one.for_digest(evidence=by_passage) for one in queries]
    settings = recipe.model_dump(mode="json", include={"tune", "chunk", "rerank", *sections})
    too_few = f"{len(queries)} queries are too few to tune on{_by(measure)}"
    untested = Choice(
        system=default,
        folds=(),
        query_set=name,
        queries=min(len(queries), _MAX_QUERIES),
        reason=f"{too_few}: {MIN_QUERIES} are needed.",
        options=digest(setup.model_dump(mode="json", exclude={"systems"}), settings),
        evidence=digest(name, [] if name == SYNTHETIC else evidence),
    )
    with build.timed("tune") as stage, remembering(build, "tune") as memos:
        chosen, previous = untested, _previous(build, untested.options)
        if not all(one.is_whole for one in build.result(Covered).coverage):
            waiting = "Tuning waits until the models have covered the corpus."
            chosen = previous or untested.model_copy(update={"reason": waiting})
        elif len(queries) >= MIN_QUERIES:
            if previous and previous.evidence == chosen.evidence and previous.drift < _MAX_DRIFT:
                chosen, stage.reused = previous, len(previous.trials)
            else:
                searcher = open_draft(build, memos)
                chosen = _tune(build, searcher, queries[:_MAX_QUERIES], untested, previous)
                stage.computed = len(chosen.trials)
    write_text(build.draft / choice.FILE, chosen.model_dump_json())
    summary = chosen.model_dump(include={"query_set", "queries", "reason"})
    build.record(
        "tuning", "best", [summary | {"tuned": chosen.system != default, "measure": measure}]
    )
    build.record("tuning_trials", "best", (trial.model_dump() for trial in chosen.trials))
    say(f"best is {chosen.system.label}. {chosen.reason}")
    return Tuned(best=chosen.system)


def _by(measure: str) -> str:
    return "" if measure == PRIMARY else f" by {measure}"


def _tuning_set(judged: list[Judged]) -> str:
    """A set that is named for tuning if there is one, and `test` only if there is no other."""
    names = [one.query_set for one in judged]

    def preference(name: str) -> tuple[bool, bool, int]:
        named = any(word in name.lower() for word in ("train", "dev", "valid", "tune"))
        return (
            "test" not in name.lower() and names.count(name) >= MIN_QUERIES,
            named,
            names.count(name),
        )

    return max(sorted(set(names)), key=preference)


def _previous(build: Build, options: str) -> Choice | None:
    """The current snapshot's choice, if it was made among the same options."""
    path, keys = build.parent_file(choice.FILE), build.parent_file(KEYS.format(TEXT))
    if not path or not keys or build.plan.options.full:
        return None
    previous = Choice.model_validate_json(path.read_bytes())
    if previous.options != options or not previous.folds:
        return None
    old, new = (one[one >= 0] for one in map(np.load, (keys, build.draft / KEYS.format(TEXT))))
    changed = 1 - len(np.intersect1d(old, new, assume_unique=True)) / max(len(old), len(new))
    return previous.model_copy(update={"drift": previous.drift + changed})


def _tune(
    build: Build,
    searcher: Searcher,
    queries: list[Judged],
    untested: Choice,
    previous: Choice | None,
) -> Choice:
    default, generated = untested.system, untested.query_set == SYNTHETIC
    affordable = _budget(build, searcher, [one.query for one in queries])
    measure = build.recipe.tune.measure
    trials = Trials(searcher, queries, build.scratch, measure, build.recipe.evaluate)
    trained = trained_signals(build.recipe, build.setup, build.workspace.root)
    tuner = Tuner(trials, build.recipe, default, affordable, trained)
    folds = np.array([fold_of(one.query) for one in queries])
    system, tried = tuner.choose(folds >= 0)
    without = tuple(tuner.choose(folds != fold)[0] for fold in range(FOLDS))

    where = f"on the {len(queries):,} queries of {untested.query_set!r}{_by(measure)}"
    reason = (
        f"Nothing clearly beat the default {where}." if system == default else f"It won {where}."
    )
    if previous and previous.system != system and affordable(previous.system):
        new, old = (trials.reranked([one])[one] for one in (system, previous.system))
        if not leads(new, old, generated_queries=generated):
            system, reason = previous.system, f"Nothing clearly beat the last choice {where}."
    listed = tuple(_listed(tried))
    outcome = {"system": system, "folds": without, "reason": reason, "trials": listed}
    return untested.model_copy(update=outcome)


def _budget(build: Build, searcher: Searcher, queries: list[str]) -> Callable[[System], bool]:
    """A system's time is taken as that of its parts, each measured once."""
    budget = build.recipe.tune.latency_ms

    @cache
    def retrieving(one: Retriever) -> float:
        return latency_ms(searcher, System(retrievers=(one,)), queries)

    @cache
    def per_passage() -> float:
        system = next(one for one in searcher.setup.systems.values() if one.rerank)
        first = latency_ms(searcher, system.model_copy(update={"rerank": None}), queries)
        return max(0, latency_ms(searcher, system, queries) - first) / build.recipe.rerank.depth

    def affordable(system: System) -> bool:
        if budget is None:
            return True
        alike = [one.model_copy(update=one.free) for one in system.retrievers]
        reranking = per_passage() * (system.rerank.depth or 0) if system.rerank else 0
        return sum(map(retrieving, alike)) + reranking <= budget

    return affordable


def _listed(tried: dict[str, Scores]) -> Iterator[Trial]:
    for step, scores in tried.items():
        for system, values in scores.items():
            first = system.retrievers[0]
            own = first.model_dump() if step == first.kind else {}
            yield Trial(step=step, description=system.label, value=values.mean(), **own)


STAGES = (
    Stage(
        "tune",
        "Choose the best system.",
        (Validated, Synthesized),
        Tuned,
        run,
        enabled=_is_wanted,
        runs_model=True,
    ),
)
