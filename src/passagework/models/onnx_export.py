"""Exporting a torch encoder to ONNX with int8 weights.

Optimum does this only for transformers 4, and does not check its result on the processor. So this
calls torch's older, TorchScript exporter, which is why pyproject.toml has an upper bound for torch.
"""

import json
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from passagework.models.fused import Writer
from passagework.models.onnx_graph import INPUTS, Graph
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
    fused: Writer | None = None,
) -> None:
    """Write the graph of `forward(input_ids, token_type_ids)` on one unpadded text.

    The int8 graph is kept if, on this processor, its outputs have a mean cosine of `min_cosine`
    to torch's. Otherwise the float one is. A `fused` graph is tried before any is traced.
    """

    class Network(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, input_ids: Any, token_type_ids: Any) -> Any:
            return forward(input_ids, token_type_ids)

    (folder / TOKENIZER).write_text(window.tokenizer.to_str(), encoding="utf-8")
    settings = settings | {"length": window.length}
    probes, _ = window.encode(PROBES)
    inputs = [(torch.tensor([probe.ids]), torch.tensor([probe.type_ids])) for probe in probes]
    network = Network().eval()
    with torch.no_grad():
        expected = [network(*pair)[0].numpy() for pair in inputs]
    np.savez(folder / EXPECTED, *expected, min_cosine=min_cosine)
    longest = max(inputs, key=lambda pair: pair[0].numel())
    uneven = _uneven_layers(network, longest) if is_modernbert(model) else []

    (folder / SETTINGS).write_text(json.dumps(settings | {"fused": True}))
    if fused and _write(fused, uneven, folder):
        return
    (folder / SETTINGS).write_text(json.dumps(settings))
    for layer in uneven:
        if layer.bias is None:
            layer.forward = partial(_by_token, layer.forward)
    with _quietly():
        _trace(network, inputs[0], folder)


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter's complaints are no use to anyone, but the caller's own logging must go on."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


def _write(fused: Writer, uneven: list[Any], folder: Path) -> bool:
    for bits in (8, 7):  # Without VNNI, products of 8-bit numbers can overflow.
        graph = Graph(bits, uneven)
        graph.save(fused(graph), fresh_folder(folder / Path(GRAPH).parent) / Path(GRAPH).name)
        if agrees(folder):
            return True
    return False


def _trace(network: torch.nn.Module, probe: tuple[Any, Any], folder: Path) -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    graphs = folder / Path(GRAPH).parent
    floats = fresh_folder(folder / "float")
    torch.onnx.export(
        network,
        probe,
        str(floats / Path(GRAPH).name),
        input_names=list(INPUTS),
        dynamic_axes={name: {1: "tokens"} for name in INPUTS},
        opset_version=17,
        dynamo=False,
    )
    for seven_bits in (False, True):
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


def _uneven_layers(network: torch.nn.Module, probe: tuple[Any, Any]) -> list[Any]:
    """The layers where a few tokens dwarf the rest, so that each token needs its own int8 scale.

    ONNX Runtime takes one scale for a whole text, and ModernBERT's largest activations would leave
    few levels for the other tokens.
    """
    uneven = []

    def measure(layer: torch.nn.Module, given: tuple[Any, ...]) -> None:
        sizes = given[0].abs().amax(-1)
        if sizes.max() > _UNEVEN * sizes.median():
            uneven.append(layer)

    linear = [one for one in network.modules() if isinstance(one, torch.nn.Linear)]
    hooks = [one.register_forward_pre_hook(measure) for one in linear]
    with torch.no_grad():
        network(*probe)
    for hook in hooks:
        hook.remove()
    return uneven


def _by_token(linear: Callable[[Any], Any], states: Any) -> Any:
    sizes = states.abs().amax(-1, keepdim=True) + 1e-9
    return linear(states * sizes.reciprocal()) * sizes
