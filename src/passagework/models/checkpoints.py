"""Loading checkpoints into torch, with their LoRA adapters merged in."""

import json
from pathlib import Path
from typing import Any

from passagework.errors import InputError, first_line
from passagework.models.runtime import Runtime, precision, quiet_transformers
from passagework.workspace.manifest import Model

_FEWEST_WORDS = 5


def config(model: Model, runtime: Runtime) -> dict[str, Any]:
    path = runtime.checkpoint(model.base or model, weights=False) / "config.json"
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def is_decoder(model: Model, runtime: Runtime) -> bool:
    """Decoder models run in torch on a CPU too: they are large, and int8 harms them."""
    found = config(model, runtime)
    names = " ".join(found.get("architectures") or ())
    return (
        bool(model.base)
        or "num_key_value_heads" in found
        or "CausalLM" in names
        or "LMHead" in names
    )


def load(auto_class: str, model: Model, runtime: Runtime, device: str, **options: Any) -> Any:
    """The network, as one of transformers' Auto classes, and its tokenizer."""
    import transformers

    quiet_transformers()
    folder: Path = runtime.checkpoint(model.base or model)
    try:
        network = getattr(transformers, auto_class).from_pretrained(
            folder, dtype=precision(device), **options
        )
        own = tokenizer(folder)
    except ValueError as error:
        raise InputError(f"Model {model.name} cannot be loaded: {first_line(error)}") from None
    if model.base:
        from peft import PeftModel

        network = PeftModel.from_pretrained(network, runtime.checkpoint(model)).merge_and_unload()
    if own.pad_token is None:
        own.pad_token = own.unk_token or own.eos_token
    return network.to(device).eval(), own


def tokenizer(checkpoint: Path) -> Any:
    from transformers import AutoTokenizer

    return with_vocabulary(AutoTokenizer.from_pretrained(checkpoint))


def with_vocabulary(loaded: Any) -> Any:
    """Without its files, transformers makes up a tokenizer that reads every word as unknown."""
    if loaded.vocab_size - len(set(loaded.all_special_ids)) < _FEWEST_WORDS:
        raise InputError(
            f"{loaded.name_or_path} has no tokenizer files, so every word would be unknown to its "
            "model. Copy in tokenizer.json and tokenizer_config.json from its base model."
        )
    return loaded


def padded(tokenizer: Any, ids: list[list[int]], device: Any, side: str = "right") -> Any:
    return tokenizer.pad({"input_ids": ids}, padding_side=side, return_tensors="pt").to(device)
