"""Exporting a torch encoder to ONNX with int8 weights.

Optimum does this only for transformers 4, and does not check its result on the processor. So this
calls torch's older, TorchScript exporter, which is why pyproject.toml has an upper bound for torch.
"""

import json
import logging
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from passagework.models.onnx_model import EXPECTED, GRAPH, PROBES, SETTINGS, TOKENIZER, agrees
from passagework.models.window import Window
from passagework.workspace.files import fresh_folder, remove_tree

type Forward = Callable[[Any, Any], Any]

# A layer is scaled by token if one token's input is this many times as large as the median token's.
_UNEVEN = 6


def export(
    model: Any,
    forward: Forward,
    window: Window,
    folder: Path,
    settings: dict[str, Any],
    min_cosine: float = 0.98,
) -> None:
    """Write the graph of `forward(input_ids, token_type_ids)` on one unpadded text.

    The int8 graph is kept if, on this processor, its outputs have a mean cosine of `min_cosine`
    to torch's. Otherwise the float one is.
    """

    class Graph(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, input_ids: Any, token_type_ids: Any) -> Any:
            return forward(input_ids, token_type_ids)

    (folder / TOKENIZER).write_text(window.tokenizer.to_str(), encoding="utf-8")
    (folder / SETTINGS).write_text(json.dumps(settings | {"length": window.length}))
    probes, _ = window.encode(PROBES)
    inputs = [(torch.tensor([probe.ids]), torch.tensor([probe.type_ids])) for probe in probes]
    graph, graphs = Graph().eval(), folder / Path(GRAPH).parent
    with torch.no_grad():
        expected = [graph(*pair)[0].numpy() for pair in inputs]
    if is_modernbert(model):
        _scale_uneven_layers(graph, max(inputs, key=lambda pair: pair[0].numel()))
    np.savez(folder / EXPECTED, *expected, min_cosine=min_cosine)

    names = ["input_ids", "token_type_ids"]
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    floats = fresh_folder(folder / "float")
    torch.onnx.export(
        graph,
        inputs[0],
        str(floats / Path(GRAPH).name),
        input_names=names,
        dynamic_axes={name: {1: "tokens"} for name in names},
        opset_version=17,
        dynamo=False,
    )
    for seven_bits in (False, True):  # Without VNNI, products of 8-bit numbers can overflow.
        quantize_dynamic(
            floats / Path(GRAPH).name,
            fresh_folder(graphs) / Path(GRAPH).name,
            weight_type=QuantType.QInt8,
            per_channel=True,
            reduce_range=seven_bits,
            op_types_to_quantize=["MatMul"],
            use_external_data_format=True,
        )
        if agrees(folder):
            break
    else:
        remove_tree(graphs)
        floats.rename(graphs)
        if not agrees(folder):
            raise ValueError("its ONNX export does not reproduce its outputs")
    remove_tree(floats)


def is_modernbert(model: Any) -> bool:
    return any(type(part).__name__ == "ModernBertModel" for part in model.modules())


def _scale_uneven_layers(graph: torch.nn.Module, probe: tuple[Any, Any]) -> None:
    """Give each token its own int8 scale, in the layers where a few tokens dwarf the rest.

    ONNX Runtime takes one scale for a whole text, and ModernBERT's largest activations would leave
    few levels for the other tokens. In floats the result is the same.
    """
    uneven = []

    def measure(layer: torch.nn.Module, given: tuple[Any, ...]) -> None:
        sizes = given[0].abs().amax(-1)
        if sizes.max() > _UNEVEN * sizes.median():
            uneven.append(layer)

    linear = [one for one in graph.modules() if isinstance(one, torch.nn.Linear)]
    hooks = [one.register_forward_pre_hook(measure) for one in linear if one.bias is None]
    with torch.no_grad():
        graph(*probe)
    for hook in hooks:
        hook.remove()
    for layer in uneven:
        layer.forward = partial(_by_token, layer.forward)


def _by_token(linear: Callable[[Any], Any], states: Any) -> Any:
    sizes = states.abs().amax(-1, keepdim=True) + 1e-9
    return linear(states * sizes.reciprocal()) * sizes
