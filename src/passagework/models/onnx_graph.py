"""Writing an ONNX graph operator by operator, with torch's layers as int8 products."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

INPUTS = ("input_ids", "token_type_ids")
_OPSETS = {"": 23, "com.microsoft": 1}
_MIDDLE = np.uint8(128)


class Graph:
    """A value in the graph is its name. An array or a tensor given in its place is a constant."""

    def __init__(self, bits: int, uneven: Collection[Any]) -> None:
        """Weights have this many `bits`. The `uneven` layers take a scale for each token."""
        self._largest, self._uneven = 2 ** (bits - 1) - 1, uneven
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._quantised: dict[str, list[str]] = {}

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        return self._add(kind, inputs, 1, attributes)[0]

    def constant(self, value: Any) -> str:
        name = f"constant{len(self._constants)}"
        array = value.detach().numpy() if hasattr(value, "detach") else np.asarray(value)
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def norm(self, layer: Any, states: str) -> str:
        shift = [] if layer.bias is None else [layer.bias]
        return self.op("LayerNormalization", states, layer.weight, *shift, epsilon=layer.eps)

    def exact(self, layer: Any, states: str) -> str:
        """A linear layer in floats."""
        return self._biased(self.op("MatMul", states, layer.weight.T), layer.bias)

    def linear(self, layer: Any, states: str, part: int = 0, parts: int = 1) -> str:
        """A linear layer in int8, or one of equal `parts` of its outputs."""
        weight = np.split(layer.weight.detach().numpy(), parts)[part].T
        bias = None if layer.bias is None else layer.bias.chunk(parts)[part]
        steps = np.abs(weight).max(axis=0).clip(min=1e-12) / np.float32(self._largest)
        levels = np.rint(weight / steps).astype(np.int8)

        def product(given: str, step: Any, zero: Any, *rest: Any) -> str:
            inputs = given, levels, step, steps, zero, *rest
            return self.op("MatMulIntegerToFloat", *inputs, domain="com.microsoft")

        if layer in self._uneven:
            largest = self.op("ReduceMax", self.op("Abs", states), [-1])
            step = self.op("Add", self.op("Div", largest, np.float32(127)), np.float32(1e-12))
            flat = self.op("Reshape", step, [-1])
            zeros = self.op("Expand", _MIDDLE, self.op("Shape", flat))
            given = self.op("QuantizeLinear", states, flat, zeros, axis=1)
            return self._biased(self.op("Mul", product(given, np.float32(1), _MIDDLE), step), bias)
        if states not in self._quantised:
            self._quantised[states] = self._add("DynamicQuantizeLinear", [states], 3, {})
        given, step, zero = self._quantised[states]
        return product(given, step, zero, *([] if bias is None else ["", bias]))

    def save(self, output: str, path: Path) -> None:
        read = {name for node in self._nodes for name in node.input}
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in INPUTS
            if name in read
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "encoder", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid(*pair) for pair in _OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=11)
        onnx.save(model, path, save_as_external_data=True, location=f"{path.name}.data")

    def _biased(self, states: str, bias: Any) -> str:
        return states if bias is None else self.op("Add", states, bias)

    def _add(self, kind: str, inputs: Any, outputs: int, attributes: dict[str, Any]) -> list[str]:
        given = [one if isinstance(one, str) else self.constant(one) for one in inputs]
        names = [f"{kind}{len(self._nodes)}.{n}" for n in range(outputs)]
        self._nodes.append(helper.make_node(kind, given, names, **attributes))
        return names
