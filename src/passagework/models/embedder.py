"""Dense embeddings, with each checkpoint's own pooling and prefixes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from passagework.models import checkpoints, prefixes, server, server_routes, static
from passagework.models.onnx_model import PROBES, OnnxModel
from passagework.models.runtime import Runtime, in_batches, precision, quiet_transformers
from passagework.models.window import CHARS_PER_TOKEN, Window
from passagework.workspace.manifest import Model, Stored

_MAX_TOKENS = 8192
# The exported graph holds all of a layer's attention at once: 3 GB for each core at 8,192 tokens.
_MODERNBERT_CPU_TOKENS = 2048
_ADAPTER_TOKENS = 512
# In place of a converted copy, for a checkpoint that no one graph can stand in for.
_NEEDS_TORCH = "needs-torch"

type Encoded = tuple[list[np.ndarray], list[bool]]


class EmbedderSpec(Stored, frozen=True):
    model: Model
    query_prefix: str | None
    passage_prefix: str | None


def embedder_spec(
    model: Model, query: str | None = None, passage: str | None = None
) -> EmbedderSpec:
    """Prefixes come from the recipe, else the model card, else (None) the checkpoint."""
    card = prefixes.known(model)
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
        vectors, truncated = self._encode_as("query" if queries else "document", prefix, texts)
        matrix = np.array(vectors, dtype=np.float32)
        return matrix / np.linalg.norm(matrix, axis=1, keepdims=True), truncated

    @abstractmethod
    def _encode_as(self, task: str, prefix: str, texts: Sequence[str]) -> Encoded: ...


class _OneTower(Embedder):
    """Only its prefix tells a query from a passage."""

    def _encode_as(self, task: str, prefix: str, texts: Sequence[str]) -> Encoded:
        return self._encode([prefix + text for text in texts])

    @abstractmethod
    def _encode(self, texts: list[str]) -> Encoded: ...


class OnnxEmbedder(_OneTower):
    def __init__(self, spec: EmbedderSpec, runtime: Runtime) -> None:
        self._model = OnnxModel(_converted(spec.model, runtime))
        super().__init__(spec, self._model.settings["prompts"])

    def _encode(self, texts: list[str]) -> Encoded:
        encodings, truncated = self._model.window.encode(texts)
        return self._model.run(encodings), truncated


class StaticEmbedder(_OneTower):
    def __init__(self, spec: EmbedderSpec, runtime: Runtime) -> None:
        self._table = static.Table(spec.model, runtime)
        super().__init__(spec, self._table.prompts)

    def _encode(self, texts: list[str]) -> Encoded:
        return self._table.encode(texts)


class TorchEmbedder(Embedder):
    """sentence-transformers itself, so towers and pooling are as the checkpoint has them."""

    def __init__(self, spec: EmbedderSpec, runtime: Runtime, device: str) -> None:
        self._model = _load(runtime.checkpoint(spec.model), device)
        super().__init__(spec, self._model.prompts)

    def _encode_as(self, task: str, prefix: str, texts: Sequence[str]) -> Encoded:
        def run(batch: list[str]) -> list[np.ndarray]:
            options = {"batch_size": len(batch), "show_progress_bar": False}
            return list(self._model.encode(batch, prompt=prefix, task=task, **options))

        def tokens(text: str) -> int:
            return int(
                self._model.preprocess([text], prompt=prefix, task=task)["input_ids"].numel()
            )

        window = min(self._model.max_seq_length or _MAX_TOKENS, _MAX_TOKENS)
        clipped = [text[: window * CHARS_PER_TOKEN] for text in texts]
        # Each tower has a window of its own, which is full if more text adds no token.
        full = [tokens(text) == tokens(f"{text} and more") for text in clipped]
        cut = [is_full or a != b for is_full, a, b in zip(full, clipped, texts, strict=True)]
        return in_batches(run, clipped, 256), cut


class AdapterEmbedder(_OneTower):
    """RepLLaMA's kind: a decoder with a LoRA adapter, read at an appended end token."""

    def __init__(self, spec: EmbedderSpec, runtime: Runtime, device: str) -> None:
        self._model, self._tokenizer = checkpoints.load("AutoModel", spec.model, runtime, device)
        self._window = Window.of(self._tokenizer, _ADAPTER_TOKENS - 1)
        super().__init__(spec, {})

    def _encode(self, texts: list[str]) -> Encoded:
        def run(batch: list[list[int]]) -> list[np.ndarray]:
            inputs = checkpoints.padded(self._tokenizer, batch, self._model.device)
            states = self._model(**inputs).last_hidden_state
            return [states[n, len(ids) - 1].float().cpu().numpy() for n, ids in enumerate(batch)]

        encodings, truncated = self._window.encode(texts)
        end = self._tokenizer.eos_token_id
        return in_batches(run, [[*encoding.ids, end] for encoding in encodings], 32), truncated


class ServedEmbedder(_OneTower):
    """A server pools, but adds no prefix. A text that it refuses is halved until it fits."""

    def __init__(self, spec: EmbedderSpec) -> None:
        self._model = spec.model
        super().__init__(spec, {})

    def _encode(self, texts: list[str]) -> Encoded:
        fit = partial(server.each_fitted, partial(server_routes.embed, self._model))
        done = [one for batch in server.concurrently(fit, batched(texts, 32)) for one in batch]
        return [vector for vector, _ in done], [truncated for _, truncated in done]


def load_embedder(spec: EmbedderSpec, runtime: Runtime) -> Embedder:
    if spec.model.endpoint:
        return ServedEmbedder(spec)
    if _is_static(spec.model, runtime):
        return StaticEmbedder(spec, runtime)
    device = runtime.torch_device()
    if spec.model.base:
        return AdapterEmbedder(spec, runtime, device)
    is_converted = runtime.is_converted(spec.model, _role(runtime))
    converts = device == "cpu" and (is_converted or not checkpoints.is_decoder(spec.model, runtime))
    if converts and not (_converted(spec.model, runtime) / _NEEDS_TORCH).exists():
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


def _converted(model: Model, runtime: Runtime) -> Path:
    return runtime.converted(model, _role(runtime), partial(_convert, runtime.fused))


def _load(checkpoint: Path, device: str, **options: Any) -> Any:
    from sentence_transformers import SentenceTransformer
    from transformers import PreTrainedTokenizerBase

    quiet_transformers()
    model = SentenceTransformer(
        str(checkpoint), device=device, model_kwargs={"dtype": precision(device), **options}
    )
    for module in model.modules():
        if isinstance(getattr(module, "processor", None), PreTrainedTokenizerBase):
            checkpoints.with_vocabulary(module.processor)
            module.max_seq_length = min(module.max_seq_length, _MAX_TOKENS)
    return model


def _is_one_graph(model: Any, forward: Callable[[Any, Any], Any]) -> bool:
    """Whether `forward` on prefix and text gives what encode_query and encode_document do."""
    import torch

    first = model[0]
    if type(first).__name__ != "Transformer" or first.query_length or first.document_length:
        return False
    prefix, text = "query: ", PROBES[0]
    (encoding,), _ = Window.of(model.tokenizer, model.max_seq_length).encode([prefix + text])
    with torch.no_grad():
        ours = forward(torch.tensor([encoding.ids]), None)[0].numpy()
    stock = [encode(text, prompt=prefix) for encode in (model.encode_query, model.encode_document)]
    return all(one.shape == ours.shape and np.allclose(one, ours, atol=1e-4) for one in stock)


def _convert(fuse: bool, checkpoint: Path, folder: Path) -> None:
    import torch

    from passagework.models import fused
    from passagework.models.onnx_export import export, is_modernbert

    model = _load(checkpoint, "cpu", attn_implementation="eager").eval()

    def forward(input_ids: Any, _: Any) -> Any:
        features = {"input_ids": input_ids, "attention_mask": torch.ones_like(input_ids)}
        return model(features)["sentence_embedding"]

    if not _is_one_graph(model, forward):
        (folder / _NEEDS_TORCH).touch()
        return
    limit = _MODERNBERT_CPU_TOKENS if is_modernbert(model) else _MAX_TOKENS
    window = Window.of(model.tokenizer, min(model.max_seq_length, limit))
    writer = fused.embedder(model, window.length) if fuse else None
    export(model, forward, window, folder, {"prompts": model.prompts}, fused=writer)
