"""Dense embeddings, with each checkpoint's own pooling and prefixes."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from itertools import batched
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from passagework.models import checkpoints, server, static
from passagework.models.onnx_model import OnnxModel
from passagework.models.runtime import Runtime, in_batches, precision, quiet_transformers
from passagework.models.window import Window
from passagework.workspace.manifest import Model, Stored

# Query and passage prefixes that a family's model cards give but its checkpoints do not declare.
_CARD_PREFIXES = {
    r"(multilingual-)?e5-(small|base|large)(-v2|-unsupervised)?": ("query: ", "passage: "),
    r"repllama-.*": ("query: ", "passage: "),
    r"bge-(small|base|large)-en(-v1\.5)?": (
        "Represent this sentence for searching relevant passages: ",
        "",
    ),
}
_MAX_TOKENS = 8192
# The exported graph holds all of a layer's attention at once: 3 GB for each core at 8,192 tokens.
_MODERNBERT_CPU_TOKENS = 2048
_ADAPTER_TOKENS = 512


class EmbedderSpec(Stored, frozen=True):
    model: Model
    query_prefix: str | None
    passage_prefix: str | None


def embedder_spec(
    model: Model, query: str | None = None, passage: str | None = None
) -> EmbedderSpec:
    """Prefixes come from the recipe, else the model card, else (None) the checkpoint."""
    label = PurePath(model.name.partition("@")[0]).name
    cards = (p for name, p in _CARD_PREFIXES.items() if re.fullmatch(name, label, re.I))
    card = next(cards, (None, None))
    return EmbedderSpec(
        model=model,
        query_prefix=card[0] if query is None else query,
        passage_prefix=card[1] if passage is None else passage,
    )


class Embedder(ABC):
    def __init__(self, spec: EmbedderSpec, prompts: dict[str, str]) -> None:
        own_passage = prompts.get("document") or prompts.get("passage") or ""
        own_query = prompts.get("query") or ""
        self._query_prefix = own_query if spec.query_prefix is None else spec.query_prefix
        self._passage_prefix = own_passage if spec.passage_prefix is None else spec.passage_prefix

    def embed(self, texts: Sequence[str], *, queries: bool) -> tuple[np.ndarray, list[bool]]:
        """A unit vector for each text, and whether the text was truncated."""
        prefix = self._query_prefix if queries else self._passage_prefix
        vectors, truncated = self._encode([prefix + text for text in texts])
        matrix = np.array(vectors, dtype=np.float32)
        return matrix / np.linalg.norm(matrix, axis=1, keepdims=True), truncated

    @abstractmethod
    def _encode(self, texts: list[str]) -> tuple[list[np.ndarray], list[bool]]: ...


class OnnxEmbedder(Embedder):
    def __init__(self, spec: EmbedderSpec, runtime: Runtime) -> None:
        convert = partial(_convert, runtime.fused)
        self._model = OnnxModel(runtime.converted(spec.model, _role(runtime), convert))
        super().__init__(spec, self._model.settings["prompts"])

    def _encode(self, texts: list[str]) -> tuple[list[np.ndarray], list[bool]]:
        encodings, truncated = self._model.window.encode(texts)
        return self._model.run(encodings), truncated


class StaticEmbedder(Embedder):
    def __init__(self, spec: EmbedderSpec, runtime: Runtime) -> None:
        self._table = static.Table(spec.model, runtime)
        super().__init__(spec, self._table.prompts)

    def _encode(self, texts: list[str]) -> tuple[list[np.ndarray], list[bool]]:
        return self._table.encode(texts)


class TorchEmbedder(Embedder):
    def __init__(self, spec: EmbedderSpec, runtime: Runtime, device: str) -> None:
        self._model, self._window = _load(runtime.checkpoint(spec.model), device)
        super().__init__(spec, self._model.prompts)

    def _encode(self, texts: list[str]) -> tuple[list[np.ndarray], list[bool]]:
        def run(batch: list[str]) -> list[np.ndarray]:
            return list(
                self._model.encode(batch, prompt="", batch_size=len(batch), show_progress_bar=False)
            )

        clipped = [self._window.clip(text) for text in texts]
        return in_batches(run, clipped, 256), self._window.encode(texts)[1]


class AdapterEmbedder(Embedder):
    """RepLLaMA's kind: a decoder with a LoRA adapter, read at an appended end token."""

    def __init__(self, spec: EmbedderSpec, runtime: Runtime, device: str) -> None:
        self._model, self._tokenizer = checkpoints.load("AutoModel", spec.model, runtime, device)
        self._window = Window.of(self._tokenizer, _ADAPTER_TOKENS - 1)
        super().__init__(spec, {})

    def _encode(self, texts: list[str]) -> tuple[list[np.ndarray], list[bool]]:
        def run(batch: list[list[int]]) -> list[np.ndarray]:
            inputs = checkpoints.padded(self._tokenizer, batch, self._model.device)
            states = self._model(**inputs).last_hidden_state
            return [states[n, len(ids) - 1].float().cpu().numpy() for n, ids in enumerate(batch)]

        encodings, truncated = self._window.encode(texts)
        end = self._tokenizer.eos_token_id
        return in_batches(run, [[*encoding.ids, end] for encoding in encodings], 32), truncated


class ServedEmbedder(Embedder):
    """A server pools, but adds no prefix. A text that it refuses is halved until it fits."""

    def __init__(self, spec: EmbedderSpec) -> None:
        self._model = spec.model
        super().__init__(spec, {})

    def _encode(self, texts: list[str]) -> tuple[list[np.ndarray], list[bool]]:
        done = [
            one for batch in server.concurrently(self._fit, batched(texts, 32)) for one in batch
        ]
        return [vector for vector, _ in done], [truncated for _, truncated in done]

    def _fit(self, texts: Sequence[str]) -> list[tuple[np.ndarray, bool]]:
        try:
            return [(vector, False) for vector in self._ask(texts)]
        except server.TooLongError:
            return [server.fitted(lambda cut: self._ask([cut])[0], text) for text in texts]

    def _ask(self, texts: Sequence[str]) -> list[np.ndarray]:
        with server.calling(self._model) as client:
            reply = client.embeddings.create(model=self._model.name, input=list(texts))
            vectors = {one.index: one.embedding for one in reply.data}
            return [np.array(vectors[n]) for n in range(len(texts))]


def load_embedder(spec: EmbedderSpec, runtime: Runtime) -> Embedder:
    if spec.model.endpoint:
        return ServedEmbedder(spec)
    if _is_static(spec.model, runtime):
        return StaticEmbedder(spec, runtime)
    device = runtime.torch_device()
    if spec.model.base:
        return AdapterEmbedder(spec, runtime, device)
    if device == "cpu" and (
        runtime.is_converted(spec.model, _role(runtime))
        or not checkpoints.is_decoder(spec.model, runtime)
    ):
        return OnnxEmbedder(spec, runtime)
    return TorchEmbedder(spec, runtime, device)


def _is_static(model: Model, runtime: Runtime) -> bool:
    """A converted copy tells without the hub."""
    if model.base or runtime.is_converted(model, _role(runtime)):
        return False
    return runtime.is_converted(model, static.ROLE) or static.is_static(
        runtime.checkpoint(model, weights=False)
    )


def _role(runtime: Runtime) -> str:
    return "fused-embedder" if runtime.fused else "embedder"


def _load(checkpoint: Path, device: str, **options: Any) -> tuple[Any, Window]:
    from sentence_transformers import SentenceTransformer

    quiet_transformers()
    model = SentenceTransformer(
        str(checkpoint), device=device, model_kwargs={"dtype": precision(device), **options}
    )
    model.max_seq_length = min(model.max_seq_length, _MAX_TOKENS)
    return model, Window.of(model.tokenizer, model.max_seq_length)


def _convert(fuse: bool, checkpoint: Path, folder: Path) -> None:
    import torch

    from passagework.models import fused
    from passagework.models.onnx_export import export, is_modernbert

    model, window = _load(checkpoint, "cpu", attn_implementation="eager")
    if is_modernbert(model):
        window = Window.of(model.tokenizer, min(window.length, _MODERNBERT_CPU_TOKENS))

    def forward(input_ids: Any, _: Any) -> Any:
        features = {"input_ids": input_ids, "attention_mask": torch.ones_like(input_ids)}
        return model(features)["sentence_embedding"]

    writer = fused.embedder(model, window.length) if fuse else None
    export(model, forward, window, folder, {"prompts": model.prompts}, fused=writer)
