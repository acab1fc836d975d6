"""Scoring systems on held-out queries, with the code that serves them."""

from collections.abc import Mapping, Sequence

from passagework import progress
from passagework.evaluation.judgments import Judged, resolve
from passagework.evaluation.measures import Scorer
from passagework.models.memo import Memos
from passagework.ranking.request import Request
from passagework.ranking.searcher import Searcher
from passagework.systems import System
from passagework.training.job import Job, Score

_DEPTH = 100


def with_setup(job: Job, **changes: object) -> Searcher:
    """The job's snapshot, with other models."""
    setup = job.searcher.setup.model_copy(update=changes)
    return Searcher(job.searcher.folder, setup, job.runtime, Memos())


def score_systems(
    searcher: Searcher, systems: Mapping[str, System], queries: Sequence[Judged], *measures: str
) -> list[Score]:
    scores = []
    with progress.bar("measure", len(queries), "queries") as bar:
        for one in queries:
            request = Request(searcher, one.query)
            scorer = Scorer(resolve(one.qrels, searcher.catalog), measures)
            for name, system in systems.items():
                values = scorer(request.documents(system, _DEPTH)[0])
                scores += [Score(name, one, measure, values[measure]) for measure in measures]
            bar.update()
    return scores
