"""Networks of one hidden layer. The same lines run in torch to train and in NumPy to search."""

from collections.abc import Mapping
from typing import Any

from passagework.models.runtime import Runtime
from passagework.workspace.manifest import Model

WEIGHTS = "model.safetensors"

type Weights = Mapping[str, Any]


def forward(weights: Weights, name: str, inputs: Any) -> Any:
    """The network `name`'s score for each row of `inputs`."""
    hidden = (inputs @ weights[f"{name}_in"] + weights[f"{name}_bias"]).clip(min=0)
    return hidden @ weights[f"{name}_out"] + weights[f"{name}_offset"]


def load_weights(model: Model, runtime: Runtime) -> dict[str, Any]:
    from safetensors.numpy import load_file

    return load_file(runtime.checkpoint(model) / WEIGHTS)
