"""Fine-tuning Doc2query to write a passage's judged queries."""

from pathlib import Path
from typing import Any

import numpy as np

from passagework.errors import InputError
from passagework.evaluation.judgments import Judged
from passagework.models import checkpoints
from passagework.models.t5_sampler import QUERY_TOKENS
from passagework.models.window import Window
from passagework.signals.doc2query import SETTINGS
from passagework.training import loop, queries
from passagework.training.job import Job, Split

# Half of what it reads when it generates, which halves the time to train.
_INPUT_TOKENS = 256
_BATCH = 8
_WATCHED = 48
_IGNORED = -100

type Pair = tuple[int, str]  # A passage's row and its query.

split = queries.split


def train(job: Job, data: Split, output: Path) -> None:
    assert job.base
    if job.base.base or not checkpoints.config(job.base, job.runtime).get("is_encoder_decoder"):
        raise InputError(f"{job.base.name} is not a sequence-to-sequence model such as T5.")
    network, tokenizer = checkpoints.load("AutoModelForSeq2SeqLM", job.base, job.runtime, "cpu")
    network.to(job.device)
    reading, writing = Window.of(tokenizer, _INPUT_TOKENS), Window.of(tokenizer, QUERY_TOKENS)
    # A trained model gets no prompt of ours, so it must learn to do without.
    prompt = SETTINGS.of(job.recipe).prompt or ""

    def pairs(judged: list[Judged]) -> list[Pair]:
        return [(row, one.query) for one in judged for row in queries.evidence(job.searcher, one)]

    def losses(batch: list[Pair], _: object = None) -> Any:
        for some in loop.passes(job, batch):
            texts = job.searcher.lucene.contents(np.array([row for row, _ in some]))
            inputs, targets = (
                checkpoints.padded(tokenizer, [e.ids for e in window.encode(them)[0]], job.device)
                for window, them in (
                    (reading, [prompt + text for text in texts]),
                    (writing, [query for _, query in some]),
                )
            )
            labels = targets["input_ids"].masked_fill(targets["attention_mask"] == 0, _IGNORED)
            yield network(**inputs, labels=labels, use_cache=False).loss * len(some) / len(batch)

    examples, watched = pairs(data.training), pairs(data.watched)[:_WATCHED]
    job.documents.update(job.searcher.catalog.document_of[[row for row, _ in examples]].tolist())
    lesson = loop.Lesson(
        "doc2query", examples, _BATCH, losses, "loss", lambda: sum(losses(watched))
    )
    loop.fit(job, dict(network.named_parameters()), lesson)
    network.cpu().save_pretrained(output)
    tokenizer.save_pretrained(output)
