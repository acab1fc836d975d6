"""Scoring a query against passages with a BERT-style cross-encoder."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from passagework.models import checkpoints
from passagework.models.onnx_model import OnnxModel
from passagework.models.runtime import Runtime, in_batches, precision, quiet_transformers
from passagework.models.window import Window
from passagework.workspace.manifest import Model

_MAX_TOKENS = 512

type Pairs = Sequence[tuple[str, str]]  # Of a query and a passage.


def role(runtime: Runtime) -> str:
    return "fused-cross-encoder" if runtime.fused else "cross-encoder"


def _relevance(logits: Any) -> Any:
    """One label is a score. Of two, the second means relevant."""
    return logits[..., 0] if logits.shape[-1] == 1 else logits[..., 1] - logits[..., 0]


def relevances(network: Any, tokenizer: Any, pairs: Sequence[Any]) -> Any:
    """A tensor of the scores of encoded pairs."""
    features = {"input_ids": [pair.ids for pair in pairs]}
    if "token_type_ids" in tokenizer.model_input_names:
        features["token_type_ids"] = [pair.type_ids for pair in pairs]
    padded = tokenizer.pad(features, return_tensors="pt").to(network.device)
    return _relevance(network(**padded).logits)


class OnnxCrossEncoder:
    def __init__(self, model: Model, runtime: Runtime) -> None:
        convert = partial(_convert, runtime.fused)
        self._model = OnnxModel(runtime.converted(model, role(runtime), convert))

    def score(self, pairs: Pairs) -> list[float]:
        encodings = self._model.window.encode_pairs(pairs)
        return [float(_relevance(logits)) for logits in self._model.run(encodings)]


class TorchCrossEncoder:
    def __init__(self, model: Model, runtime: Runtime, device: str) -> None:
        self._model, self._tokenizer, self._window = load(runtime.checkpoint(model), device)

    def score(self, pairs: Pairs) -> list[float]:
        def run(batch: list[Any]) -> list[float]:
            return list(relevances(self._model, self._tokenizer, batch).float().tolist())

        return in_batches(run, self._window.encode_pairs(pairs), 128)


def load(checkpoint: Path, device: str, **options: Any) -> tuple[Any, Any, Window]:
    from transformers import AutoModelForSequenceClassification

    quiet_transformers()
    model, loading = AutoModelForSequenceClassification.from_pretrained(
        checkpoint, dtype=precision(device), output_loading_info=True, **options
    )
    if loading["missing_keys"]:
        raise ValueError("it has no trained classification head")
    tokenizer = checkpoints.tokenizer(checkpoint)
    window = Window.of(tokenizer, min(tokenizer.model_max_length, _MAX_TOKENS))
    return model.to(device).eval(), tokenizer, window


def _convert(fuse: bool, checkpoint: Path, folder: Path) -> None:
    from passagework.models import fused
    from passagework.models.onnx_export import export

    model, tokenizer, window = load(checkpoint, "cpu", attn_implementation="eager")
    typed = "token_type_ids" in tokenizer.model_input_names

    def forward(input_ids: Any, token_type_ids: Any) -> Any:
        types = {"token_type_ids": token_type_ids} if typed else {}
        return model(input_ids=input_ids, **types).logits

    writer = fused.cross_encoder(model, window.length, typed=typed) if fuse else None
    export(model, forward, window, folder, {}, fused=writer)
