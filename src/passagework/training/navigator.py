"""Training the navigator on shortest paths, and then perhaps on its own walks by Q-learning."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import save_file
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from passagework import progress
from passagework.models.small import WEIGHTS
from passagework.ranking import navigation
from passagework.ranking.navigation import (
    Policy,
    best_matching,
    learned,
    most_similar,
    navigate,
)
from passagework.training import loop, walks
from passagework.training.job import TRAINED, Job, Measured, Score, Split
from passagework.training.walks import Walk
from passagework.workspace.manifest import Model

MEASURE = "success"
_WALKS_EACH = 2
_BATCH = 32
_DISCOUNT = 0.5
_EXPLORATION = 0.1
_MAX_LINKS_SEEN = 500

split = walks.split


class Choice(NamedTuple):
    """The links of one page, and what is right."""

    view: np.ndarray
    values: np.ndarray
    """_DISCOUNT to the power of each one's distance from the target; 0 if that is out of reach."""


def train(job: Job, data: Split, output: Path) -> None:
    examples = walks.walks(job, "training", data.training, _WALKS_EACH)
    watched = walks.walks(job, "watched", data.watched, 1)
    job.documents.update(page for walk in examples for page in walk.path)
    weights = loop.small_network(job, "follow", navigation.FOLLOW_FEATURES, -2)
    weights |= loop.small_network(job, "stop", navigation.PAGE_FEATURES, -4)

    def held_out() -> float:
        policy = partial(learned, loop.as_arrays(weights))
        return fmean(_outcome(job, policy, walk)[MEASURE] for walk in watched)

    def on_paths(batch: list[Walk], _: object) -> Any:
        yield _path_loss(job, weights, [c for walk in batch for c in _choices(job, walk)])

    def on_own_walks(batch: list[Walk], random: np.random.Generator) -> Any:
        yield from on_paths(batch, random)  # Or it would forget what its own walks seldom show.
        policy = partial(learned, loop.as_arrays(weights))
        steps = [step for walk in batch for step in _explore(job, policy, walk, random)]
        follow, _ = learned(weights, _joined(job, steps))
        yield cross_entropy(follow, loop.tensor(job, np.concatenate([s.values for s in steps])))

    lessons = {"paths": on_paths} | ({"q-learning": on_own_walks} if job.options.q_learning else {})
    with loop.one_thread():
        for name, losses in lessons.items():
            loop.fit(job, weights, loop.Lesson(name, examples, _BATCH, losses, MEASURE, held_out))
    save_file(loop.on_cpu(weights), output / WEIGHTS)
    (output / "config.json").write_text(json.dumps({"features": navigation.FOLLOW_FEATURES}))


def _choices(job: Job, walk: Walk) -> Iterator[Choice]:
    pages = walks.pages_of(job)
    for step, distances in enumerate(walk.distances):
        left = job.recipe.navigate.max_links - step - 1
        nearest = np.argsort(distances, kind="stable")[:_MAX_LINKS_SEEN]
        links, distances = pages.links(walk.path[step])[nearest], distances[nearest]
        view = pages.view(walk.goal, links, walk.path[: step + 1], left)
        yield Choice(view, np.where(distances <= left, _DISCOUNT**distances, 0))


def _joined(job: Job, choices: Sequence[Choice]) -> Any:
    return loop.tensor(job, np.concatenate([choice.view for choice in choices]))


def _path_loss(job: Job, weights: loop.Tensors, choices: list[Choice]) -> Any:
    """Choosing a nearest link, valuing each link, and knowing the target when it is there."""
    follow, stop = learned(weights, _joined(job, choices))
    values = loop.tensor(job, np.concatenate([choice.values for choice in choices]))
    sizes = [len(choice.values) for choice in choices]
    chosen = [
        logits.log_softmax(0)[right == right.max()].logsumexp(0)
        for logits, right in zip(follow.split(sizes), values.split(sizes), strict=True)
    ]
    stopping = cross_entropy(stop, (values == 1).float(), reduction="sum") / len(choices)
    return cross_entropy(follow, values) + stopping - torch.stack(chosen).mean()


def _explore(job: Job, policy: Policy, walk: Walk, random: np.random.Generator) -> Iterator[Choice]:
    """An epsilon-greedy walk. Each link taken is worth 1 at the target, or else its best sequel."""
    pages, path, taken = walks.pages_of(job), walk.path[:1], None
    for left in reversed(range(job.recipe.navigate.max_links)):
        if path[-1] == walk.path[-1] or not len(links := pages.links(path[-1])):
            break
        view = pages.view(walk.goal, links, path, left)
        follow = policy(view)[0]
        if taken is not None:
            yield Choice(taken, _DISCOUNT * torch.tensor([follow.max()]).sigmoid().numpy())
        n = random.integers(len(links)) if random.random() < _EXPLORATION else follow.argmax()
        path, taken = [*path, int(links[n])], view[[n]]
    assert taken is not None
    yield Choice(taken, np.array([path[-1] == walk.path[-1]], dtype=float))


def _outcome(job: Job, policy: Policy, walk: Walk) -> dict[str, float]:
    limits, pages = job.recipe.navigate, walks.pages_of(job)
    paths = navigate(pages, policy, walk.goal, walk.path[:1], limits.beam, limits.max_links)
    ends = [path[-1] for path in paths]
    return {MEASURE: float(ends[0] == walk.path[-1]), "visited": float(walk.path[-1] in ends)}


def measure(job: Job, data: Split, model: Model) -> Measured:
    policies: dict[str, Policy] = {
        TRAINED: partial(learned, job.searcher.weights(model)),
        "most similar link": most_similar,
        "most similar link, with BM25": best_matching,
    }
    tasks, scores = walks.walks(job, "held out", data.held_out, 1), []
    with progress.bar("measure", len(tasks), "queries") as bar:
        for query, walk in zip(data.held_out, tasks, strict=True):
            for name, policy in policies.items():
                scores += [Score(name, query, *one) for one in _outcome(job, policy, walk).items()]
            bar.update()
    return Measured(scores)
