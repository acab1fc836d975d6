"""Fine-tuning a cross-encoder to put evidence above what the retrievers mistake for it."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from passagework import progress
from passagework.errors import InputError, first_line
from passagework.evaluation.judgments import Judged
from passagework.evaluation.measures import PRIMARY
from passagework.models import checkpoints, cross_encoder
from passagework.ranking.request import Request
from passagework.systems import Reranking, System
from passagework.training import loop, queries, scoring
from passagework.training.job import TRAINED, Job, Measured, Split
from passagework.workspace.manifest import Model

_NEGATIVES = 5
_BATCH = 4
_WATCHED = 24
_MINED = 20

split = queries.split


class Example(NamedTuple):
    query: str
    positives: list[int]
    negatives: list[int]


def _first_stage(job: Job) -> System:
    systems = job.searcher.setup.systems
    return systems.get("hybrid", systems["bm25"]).model_copy(update={"rerank": None})


def _mine(job: Job, judged: list[Judged]) -> list[Example]:
    """The negatives are the top passages of documents that are not judged relevant."""
    searcher, examples = job.searcher, []
    with progress.bar("hard negatives", len(judged), "queries") as bar:
        for one in judged:
            rows = Request(searcher, one.query).passages(_first_stage(job), 5 * _MINED).ranking.rows
            wrong = rows[
                ~np.isin(searcher.catalog.document_of[rows], queries.relevant(searcher, one))
            ]
            if len(wrong):
                positives = queries.evidence(searcher, one)
                examples.append(Example(one.query, positives, wrong[:_MINED].tolist()))
            bar.update()
    return examples


def train(job: Job, data: Split, output: Path) -> None:
    assert job.base
    seq2seq = checkpoints.config(job.base, job.runtime).get("is_encoder_decoder")
    try:
        if seq2seq or checkpoints.is_decoder(job.base, job.runtime):
            raise ValueError("it is not a BERT-style cross-encoder")
        network, tokenizer, window = cross_encoder.load(job.runtime.checkpoint(job.base), "cpu")
    except ValueError as error:
        raise InputError(
            f"{job.base.name} cannot be trained: {first_line(error)}. Give another --base."
        ) from None
    network.to(job.device)
    examples, watched = _mine(job, data.training), _mine(job, data.watched[:_WATCHED])
    if len(examples) < queries.MIN_TRAINING or not watched:
        raise InputError(
            f"Too little data for a reranker: {len(examples)} training queries retrieve a passage "
            f"that is not relevant, where {queries.MIN_TRAINING} are needed. Add documents."
        )
    rows = [row for one in examples for row in (*one.positives, *one.negatives)]
    job.documents.update(job.searcher.catalog.document_of[rows].tolist())

    def losses(batch: list[Example], random: np.random.Generator) -> Any:
        for query, positives, negatives in batch:
            # The higher that a mistake ranks, the more often it is drawn.
            odds = 1 / np.arange(2, len(negatives) + 2)
            count = min(_NEGATIVES, len(negatives))
            drawn = random.choice(negatives, count, replace=False, p=odds / odds.sum())
            texts = job.searcher.lucene.contents(np.r_[random.choice(positives), drawn])
            pairs = window.encode_pairs([(query, text) for text in texts])
            scores = [
                cross_encoder.relevances(network, tokenizer, p) for p in loop.passes(job, pairs)
            ]
            yield -torch.cat(scores).log_softmax(0)[0] / len(batch)

    def held_out() -> float:
        return float(sum(losses(watched, job.random("watched"))))

    lesson = loop.Lesson("reranker", examples, _BATCH, losses, "loss", held_out)
    loop.fit(job, dict(network.named_parameters()), lesson)
    network.cpu().save_pretrained(output)
    tokenizer.save_pretrained(output)


def measure(job: Job, data: Split, model: Model) -> Measured:
    first, settings = _first_stage(job), job.recipe.rerank
    rerankers = {TRAINED: model, "untrained": job.base}
    systems = {
        name: first.model_copy(
            update={"rerank": Reranking(model=name, depth=settings.depth, blend=settings.blend)}
        )
        for name in rerankers
    }
    systems["no re-ranking"] = first
    searcher = scoring.with_setup(job, rerankers=rerankers)
    return Measured(scoring.score_systems(searcher, systems, data.held_out, PRIMARY))
