"""Re-rankers: each scores a query against passages. The checkpoint's architecture chooses one."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, Protocol

from passagework.models import checkpoints, server
from passagework.models.cross_encoder import OnnxCrossEncoder, Pairs, TorchCrossEncoder, role
from passagework.models.runtime import Runtime, in_batches
from passagework.models.window import Window
from passagework.workspace.manifest import Model

_MAX_TOKENS = 512
_QUERY_CHARS = 1000
_RANK1_PASSAGE_CHARS = 8000
RANK1_REASONING_TOKENS = 2048
_END_OF_REASONING = "</think>"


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
        f"Query: {query[:_QUERY_CHARS]}\nPassage: {passage[:_RANK1_PASSAGE_CHARS]}\n<think>"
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


class ServedRank1:
    """Rank1 through a server's completions route."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def score(self, pairs: Pairs) -> list[float]:
        return list(server.concurrently(self._one, [rank1_prompt(*pair) for pair in pairs]))

    def _one(self, prompt: str) -> float:
        with server.calling(self._model) as client:

            def complete(text: str, **options: Any) -> Any:
                name = self._model.name
                return client.completions.create(model=name, prompt=text, temperature=0, **options)

            thought = complete(prompt, max_tokens=RANK1_REASONING_TOKENS, stop=[_END_OF_REASONING])
            closed = prompt + thought.choices[0].text + _END_OF_REASONING
            odds = complete(closed, max_tokens=1, logprobs=20).choices[0].logprobs.top_logprobs[0]
            unlisted = min(odds.values())  # An answer outside the top is at most this likely.
            return float(odds.get(" true", unlisted) - odds.get(" false", unlisted))


class ServedReranker:
    """Through the /rerank route that vLLM, llama.cpp and others add to the OpenAI API."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def score(self, pairs: Pairs) -> list[float]:
        groups = [list(group) for _, group in groupby(pairs, lambda pair: pair[0])]
        return [score for scores in server.concurrently(self._group, groups) for score in scores]

    def _group(self, pairs: Pairs) -> list[float]:
        query, passages = pairs[0][0][:_QUERY_CHARS], [passage for _, passage in pairs]
        try:
            return self._ask(query, passages)
        except server.TooLongError:
            return [server.fitted(lambda text: self._ask(query, [text])[0], p)[0] for p in passages]

    def _ask(self, query: str, passages: Sequence[str]) -> list[float]:
        body = {"model": self._model.name, "query": query, "documents": list(passages)}
        with server.calling(self._model) as client:
            results = client.post("/rerank", body=body, cast_to=object)["results"]
            scores = {result["index"]: result["relevance_score"] for result in results}
            return [float(scores[n]) for n in range(len(passages))]


def load_reranker(model: Model, runtime: Runtime) -> Reranker:
    if model.endpoint:
        return ServedRank1(model) if "rank1" in model.name.lower() else ServedReranker(model)
    device = runtime.torch_device()
    if device == "cpu" and runtime.is_converted(model, role(runtime)):
        return OnnxCrossEncoder(model, runtime)
    config = checkpoints.config(model, runtime)
    if config.get("is_encoder_decoder"):
        return MonoT5(model, runtime, device)
    if checkpoints.is_decoder(model, runtime):
        has_head = model.base or "Classification" in str(config.get("architectures"))
        return (RankLlama if has_head else Rank1)(model, runtime, device)
    if device == "cuda":
        return TorchCrossEncoder(model, runtime, device)
    return OnnxCrossEncoder(model, runtime)
