"""Doc2query's speed beside transformers and CTranslate2, and whether its queries are as good.

    python -m benchmarks.expansion [speed] [quality]

All write ten queries for each of Cranfield's passages, with one model, on all cores.
"""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np

from benchmarks import stock
from benchmarks.common import WORK, report, with_interval
from benchmarks.sides import Data
from passagework.machine import cores
from passagework.models import doc2query, hub
from passagework.models.runtime import Runtime, quiet_transformers
from passagework.models.t5_sampler import QUERY_TOKENS, TOP_K
from passagework.workspace.files import install_once

MODEL, QUERIES = "google/flan-t5-small", 10
RUNTIME = Runtime(WORK, "cpu")
# What a build gives a model at once.
PASSAGES = 256

type Generate = Callable[[Sequence[str]], list[list[str]]]


def _spec() -> doc2query.GeneratorSpec:
    model = hub.pin([MODEL], WORK, save=False)[MODEL]
    prompt = doc2query.default_prompt(model)
    return doc2query.GeneratorSpec(model=model, prompt=prompt, queries=QUERIES, seed=0)


class Peers:
    """Each sorts the passages by length, as a careful user would."""

    def __init__(self, spec: doc2query.GeneratorSpec) -> None:
        import ctranslate2
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

        self.prompt, checkpoint = spec.prompt, RUNTIME.checkpoint(spec.model)
        self.tokenizer = AutoTokenizer.from_pretrained(checkpoint)
        self.model = AutoModelForSeq2SeqLM.from_pretrained(checkpoint)
        convert = partial(stock.convert_generator, checkpoint)
        self.converted = install_once(WORK / "peer-models" / Path(MODEL).name, convert)
        threads = {"inter_threads": cores(), "intra_threads": 1}
        self._translator = ctranslate2.Translator(
            str(self.converted), compute_type="int8", **threads
        )

    def transformers(self, size: int, texts: Sequence[str]) -> list[list[str]]:
        sampling = {"do_sample": True, "top_k": TOP_K, "num_return_sequences": QUERIES}
        written: dict[str, list[str]] = {}
        for batch in batched(sorted(texts, key=len), size):
            prompts = [self.prompt + text for text in batch]
            inputs = self.tokenizer(prompts, padding=True, truncation=True, return_tensors="pt")
            sampled = self.model.generate(**inputs, **sampling, max_new_tokens=QUERY_TOKENS)
            queries = self.tokenizer.batch_decode(sampled, skip_special_tokens=True)
            written.update(zip(batch, map(list, batched(queries, QUERIES)), strict=True))
        return [written[text] for text in texts]

    def ctranslate2(self, size: int, texts: Sequence[str]) -> list[list[str]]:
        tokenizer = self.tokenizer
        ids = tokenizer([self.prompt + text for text in texts], truncation=True)["input_ids"]
        results = self._translator.translate_batch(
            list(map(tokenizer.convert_ids_to_tokens, ids)),
            max_batch_size=size,
            beam_size=1,
            sampling_topk=TOP_K,
            num_hypotheses=QUERIES,
            max_decoding_length=QUERY_TOKENS,
            disable_unk=True,
        )
        return [list(map(tokenizer.convert_tokens_to_string, one.hypotheses)) for one in results]

    def surprise(self, text: str, queries: list[str]) -> float:
        """The float model's mean negative log-likelihood of the queries' tokens."""
        import torch

        given = self.tokenizer(self.prompt + text, truncation=True, return_tensors="pt")
        labels = self.tokenizer(queries, padding=True, return_tensors="pt")["input_ids"]
        labels[labels == self.tokenizer.pad_token_id] = -100
        with torch.inference_mode():
            encoded = self.model.encoder(**given)[0].expand(len(queries), -1, -1)
            return float(self.model(encoder_outputs=(encoded,), labels=labels).loss)


def _with(generator: doc2query.Generator, texts: Sequence[str]) -> list[list[str]]:
    return [one.queries for some in batched(texts, PASSAGES) for one in generator.generate(some)]


def _rate(generate: Generate, texts: Sequence[str]) -> float:
    began = time.perf_counter()
    generate(texts)
    return len(texts) / (time.perf_counter() - began)


def speed() -> None:
    """The peers get an even sample by length of the same passages. Loading is not timed."""
    spec, passages = _spec(), list(Data("cranfield").passages().values())
    peers, texts = Peers(spec), sorted(passages[::6][:PASSAGES], key=len)
    with closing(doc2query.load_generator(spec, RUNTIME)) as generator:
        _with(generator, texts[:2])
        ours = _rate(partial(_with, generator), texts)
    for peer, sizes, step, aim in (
        (peers.ctranslate2, (1, 4, 16), 4, 2),
        (peers.transformers, (1, 4), 16, 10),
    ):
        peer(1, texts[:2])
        rates = {size: _rate(partial(peer, size), texts[step // 2 :: step]) for size in sizes}
        tried = ", ".join(f"{rate:.3g} in batches of {size}" for size, rate in rates.items())
        ratio = ours / max(rates.values())
        what = f"Doc2query: {ours:.3g} passages/s against {peer.__name__}'s {tried}"
        report(what, f"{ratio:.1f} times", f"at least {aim}", ratio >= aim)


def quality() -> None:
    """Against CTranslate2 on one passage at a time, for 140 documents."""
    spec, cranfield = _spec(), Data("cranfield", 140)
    peers, passages = Peers(spec), cranfield.passages()
    texts, written = list(passages.values()), []
    for generator in (
        doc2query.load_generator(spec, RUNTIME),
        doc2query.Ct2Generator(spec, peers.converted),
    ):
        with closing(generator):
            written.append(_with(generator, texts))

    def paired(what: str, measure: Callable[[str, list[str]], float], step: int = 1) -> None:
        ours, theirs = (
            np.array(list(map(measure, texts[::step], queries[::step]))) for queries in written
        )
        report(
            f"{what}: {ours.mean():.3f} against {theirs.mean():.3f}", with_interval(ours - theirs)
        )

    paired("Distinct words", lambda _, queries: len(set(" ".join(queries).lower().split())))
    paired("Negative log-likelihood of a token", peers.surprise, 4)
    expanded = (
        {
            key: " ".join([text, *some])
            for (key, text), some in zip(passages.items(), queries, strict=True)
        }
        for queries in written
    )
    cranfield.held("AP", *map(cranfield.bm25, expanded))


if __name__ == "__main__":
    quiet_transformers()
    parts = {part.__name__: part for part in (speed, quality)}
    for name in sys.argv[1:] or parts:
        parts[name]()
