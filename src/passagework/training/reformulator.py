"""Training term selection by REINFORCE, with search as a black box, and then the aggregator."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import save_file
from torch.distributions import Bernoulli

from passagework import progress
from passagework.evaluation.judgments import Judged
from passagework.evaluation.measures import PRIMARY
from passagework.indexes.ranked import Ranked
from passagework.models.small import WEIGHTS, forward
from passagework.ranking import reformulation
from passagework.ranking.reformulation import AGGREGATOR, POOL, Offer, Terms, agent
from passagework.ranking.syntax import parse
from passagework.signals.bm25 import Bm25
from passagework.systems import System
from passagework.training import loop, queries, scoring
from passagework.training.job import TRAINED, Job, Measured, Split
from passagework.workspace.manifest import Model

_RECALL_DEPTH = 40
MEASURE = f"R@{_RECALL_DEPTH}"
_PER_AGENT = 20
_BATCH = 8
_SAMPLES = 6
_REWARD_DEPTH = 300
_RANK_SHARE = 0.25
_ENTROPY_BONUS = 1e-3
_FIRST_LOGIT = -2
_WATCHED = 200
_PLAIN = Bm25()


class Example(NamedTuple):
    offer: Offer
    relevant: list[int]


def split(job: Job) -> Split:
    return queries.split(job, max(queries.MIN_TRAINING, _PER_AGENT * job.options.agents))


def _search(job: Job, terms: Terms, depth: int) -> Ranked:
    return job.searcher.lucene.search(terms, depth, _PLAIN.k1, _PLAIN.b)


def _ranks(job: Job, ranking: Ranked, relevant: list[int]) -> np.ndarray:
    """Of each relevant document, from 1. Infinite for one that was not found."""
    document_of = job.searcher.catalog.document_of
    found = document_of[ranking.limited(document_of, 1).rows]
    ranks = np.flatnonzero(np.isin(found, relevant)) + 1
    return np.r_[ranks, np.full(len(relevant) - len(ranks), np.inf)]


def _reward(ranks: np.ndarray) -> float:
    """R@40 with a soft edge, since few choices move a document across a hard one.

    The share for the rank itself keeps an agent from giving up the top of the ranking.
    """
    recall = 1 / (1 + (ranks / _RECALL_DEPTH) ** 2)
    return float(np.mean(recall + _RANK_SHARE / np.log2(1 + ranks)))


def _examples(job: Job, judged: Sequence[Judged]) -> list[Example]:
    searcher, examples = job.searcher, []
    with progress.bar("terms to offer", len(judged), "queries") as bar:
        for one in judged:
            text = parse(one.query, plain=searcher.setup.query_syntax == "plain").text
            offer = searcher.reformulation.offer(searcher.lucene.terms(text), partial(_search, job))
            examples.append(Example(offer, queries.relevant(searcher, one)))
            bar.update()
    return examples


def train(job: Job, data: Split, output: Path) -> None:
    examples, watched = _examples(job, data.training), _examples(job, data.watched[:_WATCHED])
    count = job.options.agents
    weights: loop.Tensors = {}
    shares = np.array_split(job.random("shares").permutation(len(examples)), count)
    with loop.one_thread():
        for number, share in enumerate(shares, 1):
            weights |= _train_agent(job, agent(number), [examples[n] for n in share], watched)
        if count > 1:
            weights |= _train_aggregator(job, loop.as_arrays(weights), examples, watched)
    save_file(loop.on_cpu(weights), output / WEIGHTS)
    (output / "config.json").write_text(json.dumps({"agents": count}))


def _train_agent(
    job: Job, name: str, examples: list[Example], watched: list[Example]
) -> loop.Tensors:
    weights = loop.small_network(job, name, reformulation.TERM_FEATURES, _FIRST_LOGIT)

    def losses(batch: list[Example], random: np.random.Generator) -> Any:
        for offer, relevant in batch:
            if not offer.terms:
                continue
            policy = Bernoulli(logits=forward(weights, name, loop.tensor(job, offer.features)))
            chances = policy.probs.detach().cpu().numpy()
            drawn = (random.random((_SAMPLES, len(chances))) < chances).astype(int)
            rankings = (_search(job, offer.keeping(kept), _REWARD_DEPTH) for kept in drawn)
            rewards = np.array([_reward(_ranks(job, one, relevant)) for one in rankings])
            # The baseline is the query's other draws, which takes out how hard the query is.
            advantages = loop.tensor(job, (rewards - rewards.mean()) * _SAMPLES / (_SAMPLES - 1))
            gain = (advantages * policy.log_prob(loop.tensor(job, drawn)).sum(1)).mean()
            yield -(gain + _ENTROPY_BONUS * policy.entropy().mean()) / len(batch)

    def held_out() -> float:
        arrays = loop.as_arrays(weights)
        queried = (
            one.offer.keeping(reformulation.chances(arrays, name, one.offer)) for one in watched
        )
        return _recall(job, [_search(job, terms, POOL) for terms in queried], watched)

    loop.fit(job, weights, loop.Lesson(name, examples, _BATCH, losses, MEASURE, held_out))
    return weights


def _recall(job: Job, rankings: list[Ranked], examples: list[Example]) -> float:
    pairs = zip(rankings, examples, strict=True)
    return fmean(np.mean(_ranks(job, r, one.relevant) <= _RECALL_DEPTH) for r, one in pairs)


def _train_aggregator(
    job: Job, agents: dict[str, np.ndarray], examples: list[Example], watched: list[Example]
) -> loop.Tensors:
    weights = loop.small_network(job, AGGREGATOR, reformulation.PASSAGE_FEATURES)
    examples, watched = ([one for one in all_ if one.offer.terms] for all_ in (examples, watched))
    pools = []
    with progress.bar("agents' results", len(examples + watched), "queries") as bar:
        for one in examples + watched:
            pools.append(
                job.searcher.reformulation.pool(agents, one.offer, partial(_search, job), POOL)
            )
            bar.update()

    def losses(batch: list[int], _: object) -> Any:
        for (ranking, votes, features), one in ((pools[n], examples[n]) for n in batch):
            right = np.isin(job.searcher.catalog.document_of[ranking.rows], one.relevant)
            if right.any():
                relevance = forward(weights, AGGREGATOR, loop.tensor(job, features))
                shares = (loop.tensor(job, votes) + relevance).log_softmax(0)
                yield -shares[torch.as_tensor(right)].mean() / len(batch)

    def held_out() -> float:
        arrays = loop.as_arrays(weights)
        return _recall(job, [pool.aggregated(arrays) for pool in pools[len(examples) :]], watched)

    lesson = loop.Lesson(AGGREGATOR, range(len(examples)), 2 * _BATCH, losses, MEASURE, held_out)
    loop.fit(job, weights, lesson)
    return weights


def measure(job: Job, data: Split, model: Model) -> Measured:
    retrievers = {TRAINED: Bm25(reformulate=True), "bm25": _PLAIN, "bm25 with RM3": Bm25(rm3=True)}
    systems = {name: System(retrievers=(one,)) for name, one in retrievers.items()}
    searcher = scoring.with_setup(job, reformulator=model)
    return Measured(scoring.score_systems(searcher, systems, data.held_out, MEASURE, PRIMARY))
