"""ColBERT: a vector for each token of a query or passage."""

import string
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from passagework.models import checkpoints
from passagework.models.checkpoints import with_vocabulary
from passagework.models.onnx_model import OnnxModel, Tokens
from passagework.models.runtime import Runtime, in_batches, precision, quiet_transformers
from passagework.models.window import Window
from passagework.workspace.manifest import Model

# As in ColBERTv2's evaluation on BEIR. A passage of 250 words is about this long.
_PASSAGE_TOKENS = 300
_QUERY_TOKENS = 32
# The cache holds each component as a signed byte.
_SCALE = 127
# Single tokens vary more under int8 than pooled vectors do, and the index is coarser than this.
_MIN_COSINE = 0.95
_ROLE = "colbert"


def unpack(packed: bytes, tokens: int) -> np.ndarray:
    return np.frombuffer(packed, np.int8).reshape(tokens, -1).astype(np.float32) / _SCALE


class Colbert(ABC):
    _window: Window

    @abstractmethod
    def encode_query(self, text: str) -> np.ndarray: ...

    @abstractmethod
    def _encode(self, texts: Sequence[str]) -> list[np.ndarray]: ...

    def encode_passages(self, texts: Sequence[str]) -> list[dict[str, object]]:
        """Rows for the cache."""
        return [
            {
                "vectors": np.rint(np.nan_to_num(vectors) * _SCALE).astype(np.int8).tobytes(),
                "tokens": len(vectors),
                "finite": bool(np.isfinite(vectors).all()),
                "truncated": truncated,
            }
            for vectors, truncated in zip(
                self._encode(texts), self._window.encode(texts)[1], strict=True
            )
        ]


class TorchColbert(Colbert):
    """Any checkpoint that sentence-transformers knows."""

    def __init__(self, model: Model, runtime: Runtime, device: str) -> None:
        self._model, self._window = _load(runtime.checkpoint(model), device)

    def encode_query(self, text: str) -> np.ndarray:
        return _array(self._model.encode_query(self._window.clip(text), show_progress_bar=False))

    def _encode(self, texts: Sequence[str]) -> list[np.ndarray]:
        def run(batch: list[str]) -> list[np.ndarray]:
            options = {"batch_size": len(batch), "show_progress_bar": False}
            return [_array(vectors) for vectors in self._model.encode_document(batch, **options)]

        return in_batches(run, [self._window.clip(text) for text in texts], 64)


class OnnxColbert(Colbert):
    """Checkpoints in Stanford's own format, with its markers and its padding of queries."""

    def __init__(self, model: Model, runtime: Runtime) -> None:
        self._model = OnnxModel(runtime.converted(model, _ROLE, _convert))
        self._window = self._model.window
        self._id: Any = self._window.tokenizer.token_to_id
        self._punctuation = np.array([self._id(mark) for mark in string.punctuation])

    def encode_query(self, text: str) -> np.ndarray:
        first, *words, last = self._window.encode([text])[0][0].ids
        ids = [first, self._id("[unused0]"), *words[: _QUERY_TOKENS - 3], last]
        masks = _QUERY_TOKENS - len(ids)
        padded = Tokens(ids + [self._id("[MASK]")] * masks, [0] * len(ids) + [1] * masks)
        return self._model.run([padded])[0]

    def _encode(self, texts: Sequence[str]) -> list[np.ndarray]:
        marker = self._id("[unused1]")
        unmarked = (encoding.ids for encoding in self._window.encode(texts)[0])
        marked: list[list[int]] = [[first, marker, *rest] for first, *rest in unmarked]
        encoded = self._model.run([Tokens(ids, [0] * len(ids)) for ids in marked])
        pairs = zip(marked, encoded, strict=True)
        return [vectors[~np.isin(ids, self._punctuation)] for ids, vectors in pairs]


def load_colbert(model: Model, runtime: Runtime) -> Colbert:
    device = runtime.torch_device()
    if device == "cpu" and (runtime.is_converted(model, _ROLE) or _is_stanford(model, runtime)):
        return OnnxColbert(model, runtime)
    return TorchColbert(model, runtime, device)


def _is_stanford(model: Model, runtime: Runtime) -> bool:
    config = checkpoints.config(model, runtime)
    return (config.get("architectures"), config.get("model_type")) == (["HF_ColBERT"], "bert")


def _array(vectors: Any) -> np.ndarray:
    import torch

    return np.asarray(torch.as_tensor(vectors).float().cpu().numpy())


def _load(checkpoint: Path, device: str, **options: Any) -> tuple[Any, Window]:
    from sentence_transformers import MultiVectorEncoder

    quiet_transformers()
    arguments = {"dtype": precision(device), **options}
    model = MultiVectorEncoder(str(checkpoint), device=device, model_kwargs=arguments)
    model[0].document_length = _PASSAGE_TOKENS
    # One token is the marker.
    return model, Window.of(with_vocabulary(model.tokenizer), _PASSAGE_TOKENS - 1)


def _convert(checkpoint: Path, folder: Path) -> None:
    import torch

    from passagework.models.onnx_export import export

    model, window = _load(checkpoint, "cpu", attn_implementation="eager")

    def forward(input_ids: Any, unattended: Any) -> Any:
        features = model[0]({"input_ids": input_ids, "attention_mask": 1 - unattended})
        return torch.nn.functional.normalize(model[1](features)["token_embeddings"], dim=-1)

    export(model, forward, window, folder, {}, _MIN_COSINE)
