"""What each model stage is worth: a system that uses it, beside the same system without it."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

from passagework.build.context import Build
from passagework.build.job import all_jobs
from passagework.build.results import Covered
from passagework.evaluation.grading import Grader, Question
from passagework.evaluation.measures import MEASURES, PRIMARY, RUN_DEPTH, Scorer
from passagework.ranking.coverage import without
from passagework.ranking.request import Request
from passagework.systems import System
from passagework.workspace.tables import Row


class ModelStage(NamedTuple):
    about: Row
    """Its columns in the table `model_stages`."""
    system: str | None
    """The one that it is measured in. None if no system can leave it out, or it has gaps."""
    removed: Callable[[System], System]

    def pair(self, system: System) -> tuple[System, System]:
        """With it and without. A retriever is measured before re-ranking, so no model runs."""
        if self.removed(system).rerank:
            system = system.model_copy(update={"rerank": None})
        return system, self.removed(system)

    def row(self, systems: Mapping[str, System], timed: Callable[[System], float]) -> Row:
        if not self.system:
            return self.about
        whole, less = map(timed, self.pair(systems[self.system]))
        return self.about | {"system": self.system, "query_ms": max(0.0, whole - less)}


def model_stages(build: Build, systems: Mapping[str, System]) -> list[ModelStage]:
    """Each with every column, since a table takes its columns from its first row."""
    empty = dict.fromkeys(("passages", "covered", "revision", "cache", "system", "query_ms"))
    return [one._replace(about=empty | one.about) for one in _listed(build, systems)]


def gains(
    build: Build,
    stages: list[ModelStage],
    systems: Mapping[str, System],
    grader: Grader,
    question: Question,
    request: Request,
) -> Iterator[Row]:
    """For one query, by `tune.measure` if it has judgments for that, and otherwise by nDCG@10."""
    wanted = build.recipe.tune.measure
    measure = wanted if wanted in (*MEASURES, *question.measures) else PRIMARY

    @cache
    def score(system: System) -> float:
        if measure not in MEASURES:
            return grader.passage_scores(question, request, system)[measure]
        docids, _ = question.documents(request, system, RUN_DEPTH)
        return Scorer(question.qrels, [measure])(docids)[measure]

    for one in stages:
        if one.system:
            whole, less = map(score, one.pair(systems[one.system]))
            names = {key: one.about[key] for key in ("stage", "target")}
            yield names | {"measure": measure, "gain": whole - less}


def _listed(build: Build, systems: Mapping[str, System]) -> Iterator[ModelStage]:
    coverage = {(one.stage, one.target): one for one in build.result(Covered).coverage}
    for job in all_jobs(build.recipe, build.setup):
        covered = coverage[job.store.kind, job.target]
        about = covered.model_dump(include={"stage", "target", "passages", "covered"}) | {
            "title": job.title or covered.stage,
            "model": job.model.name,
            "revision": job.model.revision,
            "cache": job.cache(build).folder.name,
            "turn_off": job.off or None,
        }
        removed = partial(without, signals={job.signal})
        yield ModelStage(about, _user(systems, removed) if covered.is_whole else None, removed)
    for name, model in build.setup.rerankers.items():
        about = {"stage": "rerank", "target": name, "title": "re-ranking", "model": model.name}
        removed = partial(_without_reranker, name)
        about["turn_off"] = "rerank.enabled: false"
        yield ModelStage(about, _user(systems, removed), removed)


def _without_reranker(name: str, system: System) -> System:
    is_its = system.rerank and system.rerank.model == name
    return system.model_copy(update={"rerank": None}) if is_its else system


def _user(systems: Mapping[str, System], removed: Callable[[System], System]) -> str | None:
    """`best` if it can be. Otherwise the fullest system, but one with no other model if any."""
    users = [name for name, system in systems.items() if removed(system) != system][::-1]

    def preference(name: str) -> tuple[bool, bool]:
        return name != "best", bool(systems[name].rerank or systems[name].rewrite)

    return min(users, key=preference, default=None)
