"""Re-rankers: each scores a query against passages. The checkpoint's architecture chooses one.

A language model scores sensibly only with the prompt that it was trained on, which its files seldom
hold. So it is known by its name, or refused.
"""

import re
from functools import partial
from itertools import groupby
from pathlib import PurePath
from typing import Any, Protocol

from passagework.errors import InputError
from passagework.models import checkpoints, server, server_routes
from passagework.models.cross_encoder import OnnxCrossEncoder, Pairs, TorchCrossEncoder, role
from passagework.models.runtime import Runtime, in_batches, precision, quiet_transformers
from passagework.models.window import Window
from passagework.workspace.manifest import Model

_MAX_TOKENS = 512
_QUERY_CHARS = 1000
_PASSAGE_CHARS = 8000
RANK1_REASONING_TOKENS = 2048
_END_OF_REASONING = "</think>"
# The format that Qwen3-Reranker was trained on, with its card's instruction for search.
_QWEN3_FRAME = (
    "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query and "
    'the Instruct provided. Note that the answer can only be "yes" or "no".<|im_end|>\n'
    "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n\n"
)
_QWEN3_PAIR = (
    "<Instruct>: Given a web search query, retrieve relevant passages that answer the query\n"
    "<Query>: {}\n<Document>: {}"
)


class Reranker(Protocol):
    def score(self, pairs: Pairs) -> list[float]: ...


class MonoT5:
    """The log-odds of "true" against "false" as the first word of the answer."""

    def __init__(self, model: Model, runtime: Runtime, device: str) -> None:
        self._model, self._tokenizer = checkpoints.load(
            "AutoModelForSeq2SeqLM", model, runtime, device
        )
        self._answers = [self._ids(word)[0] for word in ("true", "false")]
        self._ending = [*self._ids("Relevant:"), self._tokenizer.eos_token_id]
        self._window = Window.of(self._tokenizer, _MAX_TOKENS - len(self._ending) + 1)

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def score(self, pairs: Pairs) -> list[float]:
        def run(batch: list[list[int]]) -> list[float]:
            inputs = checkpoints.padded(self._tokenizer, batch, self._model.device)
            start = inputs["input_ids"].new_full((len(batch), 1), self._tokenizer.pad_token_id)
            logits = self._model(**inputs, decoder_input_ids=start).logits[:, 0, self._answers]
            return list((logits[:, 0].float() - logits[:, 1].float()).tolist())

        prompts = [f"Query: {query[:_QUERY_CHARS]} Document: {passage}" for query, passage in pairs]
        # The passage is what gets cut, never the closing question.
        ids = [encoding.ids[:-1] + self._ending for encoding in self._window.encode(prompts)[0]]
        return in_batches(run, ids, 32)


class RankLlama:
    """A decoder with a one-label head on its last token, usually as a LoRA adapter."""

    def __init__(self, model: Model, runtime: Runtime, device: str) -> None:
        self._model, self._tokenizer = checkpoints.load(
            "AutoModelForSequenceClassification", model, runtime, device, num_labels=1
        )
        self._model.config.pad_token_id = self._tokenizer.pad_token_id
        self._window = Window.of(self._tokenizer, _MAX_TOKENS)

    def score(self, pairs: Pairs) -> list[float]:
        def run(batch: list[list[int]]) -> list[float]:
            inputs = checkpoints.padded(self._tokenizer, batch, self._model.device)
            return list(self._model(**inputs).logits[:, 0].float().tolist())

        prompts = [(f"query: {query}", f"document: {passage}") for query, passage in pairs]
        return in_batches(run, [pair.ids for pair in self._window.encode_pairs(prompts)], 16)


def rank1_prompt(query: str, passage: str) -> str:
    """The format that Rank1 was trained on."""
    return (
        "Determine if the following passage is relevant to the query. "
        "Answer only with 'true' or 'false'.\n"
        f"Query: {query[:_QUERY_CHARS]}\nPassage: {passage[:_PASSAGE_CHARS]}\n<think>"
    )


class Rank1:
    """Reasons greedily, then gives the log-odds of " true" against " false"."""

    def __init__(self, model: Model, runtime: Runtime, device: str) -> None:
        self._model, self._tokenizer = checkpoints.load(
            "AutoModelForCausalLM", model, runtime, device
        )
        words = (" true", " false")
        self._answers = [self._tokenizer.encode(w, add_special_tokens=False)[0] for w in words]

    def score(self, pairs: Pairs) -> list[float]:
        return in_batches(self._run, [rank1_prompt(*pair) for pair in pairs], 16)

    def _generate(self, prompts: list[str], **options: Any) -> tuple[Any, int]:
        ids = self._tokenizer(prompts)["input_ids"]
        inputs = checkpoints.padded(self._tokenizer, ids, self._model.device, side="left")
        pad = self._tokenizer.pad_token_id
        output = self._model.generate(
            **inputs, do_sample=False, pad_token_id=pad, return_dict_in_generate=True, **options
        )
        return output, inputs["input_ids"].shape[1]

    def _run(self, prompts: list[str]) -> list[float]:
        def closed_reasoning(ids: Any, *_: Any, **__: Any) -> Any:
            endings = self._tokenizer.batch_decode(ids[:, -len(_END_OF_REASONING) :])
            return ids.new_tensor([_END_OF_REASONING in ending for ending in endings]).bool()

        output, start = self._generate(
            prompts,
            max_new_tokens=RANK1_REASONING_TOKENS,
            stopping_criteria=[closed_reasoning],
        )
        thoughts = self._tokenizer.batch_decode(
            output.sequences[:, start:], skip_special_tokens=True
        )
        closed = [
            prompt + thought.partition(_END_OF_REASONING)[0] + _END_OF_REASONING
            for prompt, thought in zip(prompts, thoughts, strict=True)
        ]
        output, _ = self._generate(closed, max_new_tokens=1, output_logits=True)
        logits = output.logits[0][:, self._answers].float()
        return list((logits[:, 0] - logits[:, 1]).tolist())


class Qwen3Reranker:
    """The log-odds of "yes" against "no", or the head that was made of those two rows."""

    def __init__(self, model: Model, runtime: Runtime, device: str) -> None:
        has_head = _has_head(model, runtime)
        auto_class = "AutoModelForSequenceClassification" if has_head else "AutoModelForCausalLM"
        self._model, self._tokenizer = checkpoints.load(auto_class, model, runtime, device)
        self._model.config.pad_token_id = self._tokenizer.pad_token_id
        self._answers = None if has_head else self._tokenizer.convert_tokens_to_ids(["yes", "no"])
        self._before, self._after = self._ids(_QWEN3_FRAME.split("{}"))

    def _ids(self, texts: list[str]) -> list[list[int]]:
        return list(self._tokenizer(texts, add_special_tokens=False)["input_ids"])

    def score(self, pairs: Pairs) -> list[float]:
        def run(batch: list[list[int]]) -> list[float]:
            inputs = checkpoints.padded(self._tokenizer, batch, self._model.device, side="left")
            if self._answers is None:
                return list(self._model(**inputs).logits[:, 0].float().tolist())
            logits = self._model(**inputs, logits_to_keep=1).logits[:, 0, self._answers].float()
            return list((logits[:, 0] - logits[:, 1]).tolist())

        asked = [_QWEN3_PAIR.format(q[:_QUERY_CHARS], p[:_PASSAGE_CHARS]) for q, p in pairs]
        return in_batches(run, [self._before + ids + self._after for ids in self._ids(asked)], 8)


class Templated:
    """A checkpoint for sentence-transformers that holds its own prompt and answer words."""

    def __init__(self, model: Model, runtime: Runtime, device: str) -> None:
        from sentence_transformers import CrossEncoder

        quiet_transformers()
        options = {"dtype": precision(device)}
        self._model = CrossEncoder(
            str(runtime.checkpoint(model)), device=device, model_kwargs=options
        )

    def score(self, pairs: Pairs) -> list[float]:
        def run(batch: list[tuple[str, str]]) -> list[float]:
            scores = self._model.predict(batch, activation_fn=lambda x: x, show_progress_bar=False)
            return list(scores.tolist())

        return in_batches(run, [(q[:_QUERY_CHARS], p[:_PASSAGE_CHARS]) for q, p in pairs], 8)


class ServedRank1:
    """Rank1 through a server's completions route."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def score(self, pairs: Pairs) -> list[float]:
        def fit(pair: tuple[str, str]) -> float:
            return server.fitted(lambda cut: self._one(rank1_prompt(pair[0], cut)), pair[1])[0]

        return list(server.concurrently(fit, pairs))

    def _one(self, prompt: str) -> float:
        with server.calling(self._model) as client:

            def complete(text: str, **options: Any) -> Any:
                body = server.fields(self._model, temperature=0) | options
                return client.completions.create(
                    model=self._model.name, prompt=text, extra_body=body
                )

            thought = complete(prompt, max_tokens=RANK1_REASONING_TOKENS, stop=[_END_OF_REASONING])
            closed = prompt + thought.choices[0].text + _END_OF_REASONING
            odds = complete(closed, max_tokens=1, logprobs=20).choices[0].logprobs.top_logprobs[0]
            unlisted = min(odds.values())  # An answer outside the top is at most this likely.
            return float(odds.get(" true", unlisted) - odds.get(" false", unlisted))


class ServedReranker:
    """Through a server's /rerank route. The server applies the model's prompt."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def score(self, pairs: Pairs) -> list[float]:
        groups = [list(group) for _, group in groupby(pairs, lambda pair: pair[0])]
        return [score for scores in server.concurrently(self._group, groups) for score in scores]

    def _group(self, pairs: Pairs) -> list[float]:
        ask = partial(server_routes.rerank, self._model)

        def with_query(query: str) -> list[tuple[float, bool]]:
            return server.each_fitted(partial(ask, query), [passage for _, passage in pairs])

        # If the query alone fills the window, no passage is short enough.
        return [score for score, _ in server.fitted(with_query, pairs[0][0][:_QUERY_CHARS])[0]]


_FAMILIES = {"qwen3-?reranker": Qwen3Reranker, "rank-?llama": RankLlama, r"rank1(?!\d)": Rank1}


def _family(model: Model) -> Any:
    """The last two parts are read, so as to know my-rank1/checkpoint-500 too."""
    label = "/".join(PurePath(model.name).parts[-2:]).lower().replace("_", "-")
    return next((one for name, one in _FAMILIES.items() if re.search(name, label)), None)


def prompt_mark(model: Model) -> list[str]:
    """For the keys of cached scores. Format 1 asked Qwen3 with another model's prompt."""
    return ["qwen3"] * (_family(model) is Qwen3Reranker and not model.endpoint)


def _has_head(model: Model, runtime: Runtime) -> bool:
    return "Classification" in str(checkpoints.config(model, runtime).get("architectures"))


def _language_model(model: Model, runtime: Runtime) -> Any:
    modules = runtime.checkpoint(model, weights=False) / "modules.json"
    if modules.exists() and b"LogitScore" in modules.read_bytes():
        return Templated
    if family := _family(model):
        return family
    raise InputError(
        f"{model.name} is a language model whose re-ranking prompt is not known here. Run it on a "
        "server that has /rerank, and list it under `servers`. If it is a copy of Qwen3-Reranker, "
        "RankLLaMA or Rank1, put that in its folder's name."
    )


def load_reranker(model: Model, runtime: Runtime) -> Reranker:
    if model.endpoint:
        return ServedRank1(model) if _family(model) is Rank1 else ServedReranker(model)
    device = runtime.torch_device()
    if device == "cpu" and runtime.is_converted(model, role(runtime)):
        return OnnxCrossEncoder(model, runtime)
    if checkpoints.config(model, runtime).get("is_encoder_decoder"):
        return MonoT5(model, runtime, device)
    if checkpoints.is_decoder(model, runtime):
        return _language_model(model, runtime)(model, runtime, device)
    if device == "cuda":
        return TorchCrossEncoder(model, runtime, device)
    return OnnxCrossEncoder(model, runtime)
