"""The navigator's tasks: a sentence of a target page, and a start some links away from it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra

from passagework import progress
from passagework.errors import InputError
from passagework.evaluation.judgments import SYNTHETIC, Judged
from passagework.evaluation.synthetic import excerpt
from passagework.models.embedder import load_embedder
from passagework.ranking.navigation import Goal, Pages
from passagework.signals import dense
from passagework.text.sentences import sentence_starts
from passagework.training.job import Job, Split
from passagework.training.queries import is_held_out
from passagework.words import WORD
from passagework.workspace import trained
from passagework.workspace.files import save_array

_MIN_TARGETS = 40
_MIN_HELD_OUT = 10
_MAX_HELD_OUT = 1000
_WATCHED = 150
_PER_TARGET = 8
_WORDS = range(6, 61)


class Walk(NamedTuple):
    goal: Goal
    path: list[int]
    """A shortest one, from the start to the target."""
    distances: list[np.ndarray]
    """For each page on it but the last, how far each of its links is from the target."""


def pages_of(job: Job) -> Pages:
    return dense.pages(job.searcher, embedder(job))


def embedder(job: Job) -> str:
    if not dense.EMBEDDERS.of(job.searcher.setup):
        raise InputError("A navigator reads pages' vectors. Set embed.enabled: true, and build.")
    label = next(iter(dense.EMBEDDERS.of(job.searcher.setup)))
    if dense.Dense(model=label).uses[0] in job.searcher.covered.partial:
        raise InputError(f"{label} has not covered the corpus yet. Build until it has.")
    return label


def split(job: Job) -> Split:
    """No page is a target both in training and in what is held out."""
    linked = np.flatnonzero(pages_of(job).graph.sum(axis=0))
    order = job.random("targets").permutation(linked)[: job.options.generated]
    held = np.array(
        [is_held_out(docid) for docid in job.searcher.catalog.docids(order)], dtype=bool
    )
    each = min(_PER_TARGET, -(-job.options.generated // max(1, len(order))))
    training = list(_sentences(job, order[~held], each))
    seen = {trained.query_key(one.query) for one in training}
    unseen = _sentences(job, order[held][:_MAX_HELD_OUT], 1)
    held_out = [one for one in unseen if trained.query_key(one.query) not in seen]
    targets = len({docid for one in training for docid in one.qrels})
    if targets < _MIN_TARGETS or len(held_out) < _MIN_HELD_OUT:
        raise InputError(
            f"Too little data for a navigator: {targets} target pages to train on and "
            f"{len(held_out)} to hold out, where {_MIN_TARGETS} and {_MIN_HELD_OUT} are needed. A "
            f"target has a sentence of {_WORDS.start} words or more, and another document links "
            "to its id or URL."
        )
    return Split(training, held_out[:_WATCHED], held_out[_WATCHED:])


def _sentences(job: Job, targets: np.ndarray, each: int) -> Iterator[Judged]:
    searcher = job.searcher
    for number, docid in zip(targets.tolist(), searcher.catalog.docids(targets), strict=True):
        random = job.random("sentences", docid)
        row = random.integers(*np.searchsorted(searcher.catalog.document_of, [number, number + 1]))
        text = excerpt(searcher.lucene.contents(np.array([row]))[0], docid)
        starts = sorted({0, *sentence_starts(text, searcher.setup.language), len(text)})
        sentences = dict.fromkeys(" ".join(text[a:b].split()) for a, b in pairwise(starts))
        usable = [one for one in sentences if len(WORD.findall(one)) in _WORDS]
        for place in random.permutation(len(usable))[:each]:
            query_id = f"s-{trained.query_key(f'{docid} {usable[place]}')[:12]}"
            yield Judged(SYNTHETIC, query_id, usable[place], {docid: 1}, True)


def walks(job: Job, name: str, judged: Sequence[Judged], each: int) -> list[Walk]:
    """`each` for every query, in order. Every distance up to the limit is as likely as another."""
    pages, limit, found = pages_of(job), job.recipe.navigate.max_links, []
    backwards, known = pages.graph.T.tocsr().astype(np.float64), None
    vectors = _vectors(job, name, judged)
    with progress.bar("shortest paths", len(judged), "queries") as bar:
        for one, vector in zip(judged, vectors, strict=True):
            if (target := job.searcher.catalog.find(*one.qrels)) != known:
                distance = dijkstra(backwards, indices=target, limit=limit, unweighted=True)
                known, distance = target, distance.clip(max=limit + 1).astype(np.int8)
                farthest = distance[distance <= limit].max()
            goal = Goal.of(one.query, vector, job.searcher.lucene, job.searcher.catalog, None)
            random = job.random("walk", one.query_id)
            for length in random.integers(1, farthest + 1, each):
                path, ahead = [int(random.choice(np.flatnonzero(distance == length)))], []
                while path[-1] != target:
                    links = pages.links(path[-1])
                    ahead.append(distance[links])
                    path.append(int(random.choice(links[ahead[-1] == ahead[-1].min()])))
                found.append(Walk(goal, path, ahead))
            bar.update()
    return found


def _vectors(job: Job, name: str, judged: Sequence[Judged]) -> np.ndarray:
    path = job.folder / f"{name}.npy"
    if not path.exists():
        model = job.searcher.model(
            load_embedder, dense.EMBEDDERS.of(job.searcher.setup)[embedder(job)]
        )
        vectors = []
        with progress.bar("embed sentences", len(judged), "queries") as bar:
            for first in range(0, len(judged), 256):
                texts = [one.query for one in judged[first : first + 256]]
                vectors.append(model.embed(texts, queries=True)[0])
                bar.update(len(texts))
        save_array(path, np.concatenate(vectors))
    return np.asarray(np.load(path))
