"""Static embedders, such as model2vec's: a text is the mean of its tokens' rows in a table."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from passagework.models.runtime import Runtime
from passagework.workspace.manifest import Model

ROLE = "static-embedder"
_TABLE, _TOKENIZER, _PROMPTS = "table.npy", "tokenizer.json", "prompts.json"


class Table:
    def __init__(self, model: Model, runtime: Runtime) -> None:
        folder = runtime.converted(model, ROLE, _convert)
        self.prompts: dict[str, str] = json.loads((folder / _PROMPTS).read_bytes())
        self._rows = np.asarray(np.load(folder / _TABLE, mmap_mode="r"))
        self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER))

    def encode(self, texts: Sequence[str]) -> tuple[list[np.ndarray], list[bool]]:
        """Each text's direction, and whether the tokenizer's own limit cut the text."""
        encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [self._sum(one.ids) for one in encodings], [bool(e.overflowing) for e in encodings]

    def _sum(self, ids: list[int]) -> np.ndarray:
        distinct, counts = np.unique(np.array(ids, dtype=np.int64), return_counts=True)
        total = np.einsum("t,td->d", counts.astype(np.float32), self._rows[distinct])
        # A text with no known token has no direction, but an index holds unit vectors.
        return total if total.any() else np.ones_like(total)


def is_static(checkpoint: Path) -> bool:
    return any(kind == "StaticEmbedding" for kind, _ in _modules(checkpoint)[:1])


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _modules(checkpoint: Path) -> list[tuple[str, Path]]:
    """Each module's class and folder. Early model2vec checkpoints list none."""
    listed = _read(checkpoint / "modules.json")
    if not listed and _read(checkpoint / "config.json").get("model_type") == "model2vec":
        return [("StaticEmbedding", checkpoint)]
    return [(one["type"].rpartition(".")[2], checkpoint / one["path"]) for one in listed]


def _weights(folder: Path) -> dict[str, np.ndarray]:
    if not (folder / "model.safetensors").exists():
        import torch

        tensors = torch.load(folder / "pytorch_model.bin", map_location="cpu", weights_only=True)
        return {name: tensor.float().numpy() for name, tensor in tensors.items()}
    import onnx  # noqa: F401  It teaches NumPy bfloat16.
    from safetensors.numpy import load_file

    return load_file(folder / "model.safetensors")


def _convert(checkpoint: Path, folder: Path) -> None:
    (_, source), *later = _modules(checkpoint)
    if others := sorted({kind for kind, _ in later} - {"Normalize"}):
        raise ValueError(f"a static embedder cannot be followed by {' or '.join(others)}")
    if not (source / _TOKENIZER).exists():
        raise ValueError(f"it has no {_TOKENIZER}")
    weights = _weights(source)
    rows = weights["embedding.weight" if "embedding.weight" in weights else "embeddings"]
    # model2vec can share a row among tokens, and give each token a weight of its own.
    rows = rows[weights["mapping"].astype(int)] if "mapping" in weights else rows
    rows = rows.astype(np.float32) * weights.get("weights", np.ones(1))[:, None].astype(np.float32)
    tokenizer = Tokenizer.from_file(str(source / _TOKENIZER))
    tokenizer.no_padding()
    if (tokens := tokenizer.get_vocab_size()) > len(rows):
        raise ValueError(f"its tokenizer has {tokens:,} tokens, but its table {len(rows):,} rows")
    settings = _read(checkpoint / "config_sentence_transformers.json")
    prompts = {use: (settings.get("prompts") or {}).get(use) for use in ("query", "document")}
    np.save(folder / _TABLE, rows[:, : settings.get("truncate_dim")])
    tokenizer.save(str(folder / _TOKENIZER))
    (folder / _PROMPTS).write_text(json.dumps(prompts))
