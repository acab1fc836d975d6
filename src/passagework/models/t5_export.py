"""Writing a T5 model as the two int8 ONNX graphs that `t5_sampler` runs.

The graphs are put together by hand, since no exporter lets many rows share one text's keys and
values, or gives each token its own int8 scale. T5's few huge activations need that.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from transformers import AutoConfig, AutoModelForSeq2SeqLM

from passagework.models.onnx_model import PROBES, SETTINGS
from passagework.models.t5_sampler import DECODER, ENCODER, QUERY_TOKENS, TOP_K, T5Sampler
from passagework.models.window import Window

_ACTIVATIONS = {"relu": "Relu", "gelu_new": "FastGelu"}
_CONTRIBUTED = {"FastGelu", "FusedMatMul", "MatMulIntegerToFloat"}
_TEXT = TensorProto.INT8, TensorProto.INT8, TensorProto.FLOAT, TensorProto.FLOAT
_ZERO, _ONE, _TINY = np.uint8(128), np.float32(1), np.float32(1e-12)
# The share of the next token's probability that int8 may give to other tokens than torch does.
_MOST_MISPLACED = 0.1
# A graph is built as one Protobuf message, which holds 2 GB.
_MOST_PARAMETERS = 10**9


def export(checkpoint: Path, window: Window, unknown: int | None, folder: Path) -> bool:
    """False unless it is a T5 whose graphs, on this processor, give torch's probabilities.

    The token `unknown` is never sampled.
    """
    config = AutoConfig.from_pretrained(checkpoint)
    if config.model_type not in ("t5", "mt5") or config.dense_act_fn not in _ACTIVATIONS:
        return False
    model = AutoModelForSeq2SeqLM.from_pretrained(checkpoint, dtype=torch.float32).eval()
    size = min(window.tokenizer.get_vocab_size(), config.vocab_size)
    allowed = np.array([token for token in range(size) if token != unknown])
    if model.num_parameters() > _MOST_PARAMETERS or len(allowed) < TOP_K:
        return False
    start = getattr(config, "decoder_start_token_id", config.pad_token_id)
    (folder / SETTINGS).write_text(json.dumps({"start": start, "end": config.eos_token_id}))
    with torch.no_grad():
        for levels in (127, 63):  # Without VNNI, products of 8-bit numbers can overflow.
            _encoder(_Graph(config, levels), model, window.length).save(folder / ENCODER)
            _decoder(_Graph(config, levels), model, allowed).save(folder / DECODER)
            if _misplaced(model, T5Sampler(folder), window, allowed) <= _MOST_MISPLACED:
                return True
    return False


def _misplaced(model: Any, sampler: T5Sampler, window: Window, allowed: np.ndarray) -> float:
    """The mean total variation between the two, as each is made to write the probes' openings."""
    distances = []
    for probe in window.encode(PROBES)[0]:
        written = [sampler.start, *probe.ids[:12]]
        output = model(torch.tensor([probe.ids]), decoder_input_ids=torch.tensor([written]))
        decoding, only = sampler.begin([probe.ids]), np.zeros(1, np.int64)
        for token, logits in zip(written, output.logits[0], strict=True):
            (tokens,), (ours,) = decoding.step(np.array([token]), only, only)
            theirs = (
                (logits[tokens] - logits[allowed].topk(TOP_K).values.logsumexp(0)).exp().numpy()
            )
            distances.append(1 - np.minimum(ours, theirs).sum())
    return float(np.mean(distances))


class _Graph:
    """Calling it adds an operator, and returns the name of the result."""

    def __init__(self, config: Any, levels: int) -> None:
        self.config, self._levels = config, levels
        self._proto = helper.make_graph([], "t5", [], [])

    def __call__(self, operator: str, *inputs: Any, results: int = 1, **attributes: Any) -> Any:
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        made = [f"v{len(self._proto.node)}.{number}" for number in range(results)]
        domain = "com.microsoft" if operator in _CONTRIBUTED else ""
        self._proto.node.append(
            helper.make_node(operator, names, made, domain=domain, **attributes)
        )
        return made[0] if results == 1 else made

    def _constant(self, value: Any) -> str:
        name = f"c{len(self._proto.initializer)}"
        self._proto.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def given(self, name: str, kind: int = TensorProto.FLOAT) -> str:
        self._proto.input.append(helper.make_tensor_value_info(name, kind, None))
        return name

    def gives(self, *names: str, kind: int = TensorProto.FLOAT) -> None:
        self._proto.output.extend(helper.make_tensor_value_info(one, kind, None) for one in names)

    def save(self, path: Path) -> None:
        versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        model = helper.make_model(self._proto, opset_imports=versions, ir_version=8)
        (weights := path.with_suffix(".weights")).unlink(missing_ok=True)
        onnx.save(model, path, save_as_external_data=True, location=weights.name)

    def embedded(self, embedding: Any) -> str:
        tokens = self.given("tokens", TensorProto.INT64)
        rows = self("Gather", embedding.weight.detach().numpy(), tokens)
        self._zeros = self("Expand", _ZERO, self("Shape", tokens))
        return str(rows)

    def normed(self, states: str, norm: Any) -> tuple[str, str]:
        weight, epsilon = norm.weight.detach().numpy(), self.config.layer_norm_epsilon
        return self.quantised(self("SimplifiedLayerNormalization", states, weight, epsilon=epsilon))

    def scales(self, sizes: str, axis: int, levels: int) -> str:
        largest = self("ReduceMax", sizes, axes=[axis])
        return str(self("Add", self("Div", largest, np.float32(levels)), _TINY))

    def quantised(self, states: str) -> tuple[str, str]:
        """Rows as bytes, and the scale of each."""
        scales = self.scales(self("Abs", states), 1, 127)
        flat = self("Reshape", scales, [-1])
        return self("QuantizeLinear", states, flat, self._zeros, axis=0), scales

    def stored(self, states: str) -> tuple[str, str]:
        """Keys or values as bytes, and the scale of each feature."""
        scales = self.scales(self("Abs", states), 1, self._levels)
        return self("QuantizeLinear", self("Div", states, scales), _ONE, np.int8(0)), scales

    def times_stored(self, rows: str, stored: str, *, signed: bool) -> str:
        scales = self.scales(self("Abs", rows) if signed else rows, -1, 127 if signed else 255)
        zero = _ZERO if signed else np.uint8(0)
        rounded = self("QuantizeLinear", self("Div", rows, scales), _ONE, zero)
        product = self("MatMulIntegerToFloat", rounded, stored, _ONE, _ONE, zero)
        return str(self("Mul", product, scales))

    def product(self, rows: str, weight: Any) -> str:
        """Without the rows' scales."""
        matrix = weight.detach().numpy().T
        scales = np.abs(matrix).max(axis=0) / np.float32(self._levels) + _TINY
        rounded = np.rint(matrix / scales).astype(np.int8)
        return str(self("MatMulIntegerToFloat", rows, rounded, _ONE, scales, _ZERO))

    def linear(self, quantised: tuple[str, str], layer: Any) -> str:
        return str(self("Mul", self.product(quantised[0], layer.weight), quantised[1]))

    def heads(self, states: str, *shape: int) -> str:
        return str(self("Reshape", states, [*shape, self.config.d_kv]))

    def attended(self, queries: str, keys: str, values: str, bias: str) -> str:
        scores = self("Add", self("FusedMatMul", queries, keys, transB=1), bias)
        return str(self("MatMul", self("Softmax", scores), values))

    def added(self, states: str, attended: str, attention: Any) -> str:
        rows = self("Reshape", attended, [-1, attention.inner_dim])
        return str(self("Add", states, self.linear(self.quantised(rows), attention.o)))

    def fed_forward(self, states: str, layer: Any) -> str:
        dense, normed = layer.DenseReluDense, self.normed(states, layer.layer_norm)
        gated = self.config.is_gated_act
        first = self.linear(normed, dense.wi_0 if gated else dense.wi)
        hidden = self(_ACTIVATIONS[self.config.dense_act_fn], first)
        hidden = self("Mul", hidden, self.linear(normed, dense.wi_1)) if gated else hidden
        return str(self("Add", states, self.linear(self.quantised(hidden), dense.wo)))


def _encoder(graph: _Graph, model: Any, length: int) -> _Graph:
    """From one text's tokens to the keys and values that each layer of the decoder attends to."""
    encoder, heads = model.encoder, model.config.num_heads

    def by_head(normed: tuple[str, str], layer: Any) -> str:
        return str(
            graph("Transpose", graph.heads(graph.linear(normed, layer), -1, heads), perm=(1, 0, 2))
        )

    states = graph.embedded(encoder.embed_tokens)
    biases = encoder.block[0].layer[0].SelfAttention.compute_bias(length, length)[0].numpy()
    bias = graph("Slice", biases, [0, 0], graph("Tile", graph("Shape", "tokens"), [2]), [1, 2])
    for own, forward in (block.layer for block in encoder.block):
        attention, normed = own.SelfAttention, graph.normed(states, own.layer_norm)
        q, k, v = (by_head(normed, layer) for layer in (attention.q, attention.k, attention.v))
        attended = graph("Transpose", graph.attended(q, k, v, bias), perm=(1, 0, 2))
        states = graph.fed_forward(graph.added(states, attended, attention), forward)
    normed = graph.normed(states, encoder.final_layer_norm)
    for attention in (block.layer[1].EncDecAttention for block in model.decoder.block):
        keys = by_head(normed, attention.k)
        # What all keys have in common changes no attention, and would use up levels.
        keys, key_scales = graph.stored(graph("Sub", keys, graph("ReduceMean", keys, axes=[1])))
        values, value_scales = graph.stored(by_head(normed, attention.v))
        graph.gives(graph("Transpose", keys, perm=(0, 2, 1)), values, kind=TensorProto.INT8)
        graph.gives(key_scales, value_scales)
    return graph


def _decoder(graph: _Graph, model: Any, allowed: np.ndarray) -> _Graph:
    """One step, as `Decoding.step` describes it."""
    decoder, config, heads = model.decoder, model.config, model.config.num_heads
    states, padding = graph.embedded(decoder.embed_tokens), graph.given("padding")
    parents, seats, seated, step = (
        graph.given(name, TensorProto.INT64) for name in ("parents", "seats", "seated", "step")
    )
    biases = decoder.block[0].layer[0].SelfAttention.compute_bias(QUERY_TOKENS, QUERY_TOKENS)
    bias = graph("Slice", biases[:, :, -1:].numpy(), graph("Sub", [-1], step), [QUERY_TOKENS], [3])
    for number, (own, cross, forward) in enumerate(block.layer for block in decoder.block):
        attention, normed = own.SelfAttention, graph.normed(states, own.layer_norm)
        query, *latest = (
            graph.heads(graph.linear(normed, layer), -1, heads, 1)
            for layer in (attention.q, attention.k, attention.v)
        )
        keys, values = (
            graph("Concat", graph("Gather", graph.given(f"past{place}"), parents), new, axis=2)
            for place, new in enumerate(latest, 2 * number)
        )
        graph.gives(keys, values)
        states = graph.added(states, graph.attended(query, keys, values, bias), attention)

        attention, normed = cross.EncDecAttention, graph.normed(states, cross.layer_norm)
        query = graph("Gather", graph.heads(graph.linear(normed, attention.q), -1, heads), seated)
        keys, values, key_scales, value_scales = (
            graph.given(f"text{place}", kind) for place, kind in enumerate(_TEXT, 4 * number)
        )
        query = graph("Mul", graph("Transpose", query, perm=(0, 2, 1, 3)), key_scales)
        shares = graph(
            "Softmax", graph("Add", graph.times_stored(query, keys, signed=True), padding)
        )
        attended = graph("Mul", graph.times_stored(shares, values, signed=False), value_scales)
        by_seat = graph.heads(graph("Transpose", attended, perm=(0, 2, 1, 3)), -1, heads)
        states = graph.added(states, graph("Gather", by_seat, seats), attention)
        states = graph.fed_forward(states, forward)
    rows, scales = graph.normed(states, decoder.final_layer_norm)
    scaled = getattr(config, "scale_decoder_outputs", False)
    weight = model.lm_head.weight[allowed] * (config.d_model**-0.5 if scaled else 1)
    logits, columns = graph("TopK", graph.product(rows, weight), [TOP_K], results=2)
    graph.gives(graph("Gather", allowed, columns), kind=TensorProto.INT64)
    graph.gives(graph("Softmax", graph("Mul", logits, scales)))
    return graph
