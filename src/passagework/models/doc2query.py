"""Doc2query: sampling the queries that a passage answers."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from passagework.hashing import digest
from passagework.machine import cores
from passagework.models import checkpoints, server
from passagework.models.degenerate import Watch
from passagework.models.onnx_model import TOKENIZER
from passagework.models.replies import query_in
from passagework.models.runtime import Runtime, in_batches, precision, quiet_transformers
from passagework.models.t5_sampler import DECODER, QUERY_TOKENS, TOP_K, T5Sampler
from passagework.models.window import Window
from passagework.workers import bounded_map, process_pool
from passagework.workspace.manifest import Model, Stored

INPUT_TOKENS = 512
ROLE = "query-generator"
# Samples in one core's batch. More would take memory and gain little.
_SAMPLES = 320
_QUESTION_PROMPT = "Write a question that this text answers: "


class GeneratorSpec(Stored, frozen=True):
    model: Model
    prompt: str
    queries: int
    seed: int


class Expansion(NamedTuple):
    queries: list[str]
    truncated: bool


def default_prompt(model: Model) -> str:
    """Instruction-tuned models must be asked. Doc2query checkpoints take the bare passage."""
    return _QUESTION_PROMPT if model.endpoint or "flan" in Path(model.name).name.lower() else ""


def _seed(spec: GeneratorSpec, *texts: str) -> int:
    return int(digest(spec.seed, *texts)[:7], 16)


def _tidy(queries: Sequence[str]) -> list[str]:
    return [query.strip() for query in queries if query.strip()]


class T5Generator:
    """Each core samples for a batch of passages of about the same length."""

    def __init__(self, spec: GeneratorSpec, folder: Path) -> None:
        self._spec, self._sampler, self._window = spec, T5Sampler(folder), _window(folder)
        self._pool = ThreadPoolExecutor(cores())

    def generate(self, texts: Sequence[str]) -> Iterator[Expansion]:
        spec = self._spec
        encodings, truncated = self._window.encode([spec.prompt + text for text in texts])

        def sample(batch: np.ndarray) -> list[list[list[int]]]:
            seeds = [_seed(spec, texts[place]) for place in batch]
            return self._sampler.sample([encodings[n].ids for n in batch], seeds, spec.queries)

        longest_first = np.argsort([-len(encoding) for encoding in encodings], kind="stable")
        rounds = 1 + (len(texts) * max(spec.queries, 5) - 1) // (_SAMPLES * cores())
        batches = [b for b in np.array_split(longest_first, max(1, rounds) * cores()) if len(b)]
        sampled: dict[int, list[list[int]]] = {}
        for batch, outputs in zip(batches, self._pool.map(sample, batches), strict=True):
            sampled.update(zip(batch, outputs, strict=True))
        for place, cut in enumerate(truncated):
            yield Expansion(_tidy(self._window.tokenizer.decode_batch(sampled[place])), cut)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


class Ct2Generator:
    """For what `t5_export` cannot convert. CTranslate2 has one seed, so each core has a process."""

    def __init__(self, spec: GeneratorSpec, folder: Path) -> None:
        self._sample = partial(_sample, folder, spec)
        self._pool = process_pool(cores())

    def generate(self, texts: Sequence[str]) -> Iterator[Expansion]:
        return bounded_map(self._pool, self._sample, texts, ahead=2 * cores())

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


class TorchGenerator:
    """Seeded by batch, so the same passages in the same order give the same queries."""

    def __init__(self, spec: GeneratorSpec, runtime: Runtime, device: str) -> None:
        from transformers import AutoModelForSeq2SeqLM

        quiet_transformers()
        checkpoint = runtime.checkpoint(spec.model)
        self._spec = spec
        self._tokenizer = checkpoints.tokenizer(checkpoint)
        self._window = Window.of(self._tokenizer, INPUT_TOKENS)
        model = AutoModelForSeq2SeqLM.from_pretrained(checkpoint, dtype=precision(device))
        self._model = model.to(device).eval()

    def generate(self, texts: Sequence[str]) -> Iterator[Expansion]:
        yield from in_batches(self._run, list(texts), 64)

    def _run(self, texts: list[str]) -> list[Expansion]:
        import torch

        encodings, truncated = self._window.encode([self._spec.prompt + text for text in texts])
        padded = self._tokenizer.pad({"input_ids": [e.ids for e in encodings]}, return_tensors="pt")
        count = self._spec.queries
        torch.manual_seed(_seed(self._spec, *texts))
        sampled = self._model.generate(
            **padded.to(self._model.device),
            do_sample=True,
            num_beams=1,
            top_k=TOP_K,
            max_new_tokens=QUERY_TOKENS,
            num_return_sequences=count,
        )
        queries = self._tokenizer.batch_decode(sampled, skip_special_tokens=True)
        return [
            Expansion(_tidy(queries[i * count : (i + 1) * count]), cut)
            for i, cut in enumerate(truncated)
        ]

    def close(self) -> None:
        del self._model


class ServedGenerator:
    """A chat model behind a server. Each choice gives at most one query."""

    def __init__(self, spec: GeneratorSpec) -> None:
        self._spec, self._most_choices = spec, spec.queries

    def generate(self, texts: Sequence[str]) -> Iterator[Expansion]:
        return server.concurrently(lambda text: Expansion(*server.fitted(self._ask, text)), texts)

    def _ask(self, text: str) -> list[str]:
        spec, replies = self._spec, list[str]()
        for _ in range(spec.queries):  # Some servers give one choice whatever `n` is.
            if missing := spec.queries - len(replies):
                count, seed = min(missing, self._most_choices), _seed(spec, text) + len(replies)
                replies += self._choices(text, count, seed)[:missing]
        return list(filter(None, map(query_in, replies)))

    def _choices(self, text: str, count: int, seed: int) -> list[str]:
        options: Any = {"seed": seed, "temperature": 1, "max_tokens": QUERY_TOKENS}
        ask = partial(server.chat, self._spec.model, self._spec.prompt + text, **options)
        if count == 1:
            return ask()
        try:
            return ask(n=count)
        except server.RefusedError:  # llama.cpp gives no more choices than it has slots.
            replies, self._most_choices = ask(), 1
            return replies

    def close(self) -> None:
        pass


type Generator = T5Generator | Ct2Generator | TorchGenerator | ServedGenerator


def load_generator(spec: GeneratorSpec, runtime: Runtime) -> Generator:
    if spec.model.endpoint:
        return ServedGenerator(spec)
    if runtime.has_cuda():
        return TorchGenerator(spec, runtime, "cuda")
    folder = runtime.converted(spec.model, ROLE, _convert)
    return (T5Generator if (folder / DECODER).exists() else Ct2Generator)(spec, folder)


def watched(generator: Generator, model: Model) -> Callable[[Sequence[str]], Iterator[Expansion]]:
    """Its `generate`, which raises if the queries are missing or all the same."""

    def said(expansion: Expansion) -> str:
        return " ".join(sorted(set(expansion.queries)))

    watch = Watch(model, "query", lambda texts: map(said, generator.generate(texts)))
    return lambda texts: watch.passed(generator.generate(texts), said)


def _window(folder: Path) -> Window:
    return Window((folder / TOKENIZER).read_text("utf-8"), INPUT_TOKENS)


@cache
def _translator(folder: Path) -> tuple[Any, Window]:
    import ctranslate2

    return ctranslate2.Translator(str(folder), compute_type="int8", intra_threads=1), _window(
        folder
    )


def _sample(folder: Path, spec: GeneratorSpec, text: str) -> Expansion:
    import ctranslate2

    translator, window = _translator(folder)
    tokenizer = window.tokenizer
    (encoding,), (truncated,) = window.encode([spec.prompt + text])
    ctranslate2.set_random_seed(_seed(spec, text))
    (result,) = translator.translate_batch(
        [[tokenizer.id_to_token(token) for token in encoding.ids]],
        beam_size=1,
        sampling_topk=TOP_K,
        num_hypotheses=spec.queries,
        max_decoding_length=QUERY_TOKENS,
        disable_unk=True,
    )
    ids = [[tokenizer.token_to_id(token) for token in tokens] for tokens in result.hypotheses]
    queries = [tokenizer.decode([i for i in query if i is not None]) for query in ids]
    return Expansion(_tidy(queries), truncated)


def _convert(checkpoint: Path, folder: Path) -> None:
    from transformers import AutoConfig

    from passagework.models import t5_export

    quiet_transformers()
    if not AutoConfig.from_pretrained(checkpoint).is_encoder_decoder:
        raise ValueError("it is not a sequence-to-sequence model such as T5")
    tokenizer = checkpoints.tokenizer(checkpoint)
    window = Window.of(tokenizer, INPUT_TOKENS)
    if not t5_export.export(checkpoint, window, tokenizer.unk_token_id, folder):
        from ctranslate2.converters import TransformersConverter

        TransformersConverter(str(checkpoint)).convert(str(folder), quantization="int8", force=True)
    tokenizer.backend_tokenizer.save(str(folder / TOKENIZER))
