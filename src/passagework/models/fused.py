"""Hand-written graphs of BERT, RoBERTa and ModernBERT, which run much faster than traced ones.

Attention and rotation are one operator each, and nothing is reshaped or transposed between them.
If only the first token's state is read, the last layer computes no other.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from passagework.models.onnx_graph import INPUTS, Graph

type Writer = Callable[[Graph], str]  # Adds a model's operators, and returns its output.

_IDS, _TYPES = INPUTS
_BERTS = ("BertModel", "RobertaModel", "XLMRobertaModel")


def embedder(model: Any, length: int) -> Writer | None:
    """For a SentenceTransformer that reads `length` tokens. None if it is of another kind."""
    kinds = [type(module).__name__ for module in model]
    if kinds not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        return None
    network, pooling = model[0].auto_model, model[1].pooling_mode
    if pooling not in ("cls", "mean") or not _is_known(network):
        return None

    def write(graph: Graph) -> str:
        states = _encode(graph, network, length, only_first=pooling == "cls")
        return graph.op("ReduceMean", states, [1], keepdims=0)

    return write


def cross_encoder(model: Any, length: int, *, typed: bool) -> Writer | None:
    """For a sequence classifier. `typed` says whether it is told which text a token is of."""
    network = model.base_model
    if type(network).__name__ not in _BERTS or not _is_known(network):
        return None
    if isinstance(model.classifier, torch.nn.Linear):
        hidden, last = network.pooler.dense, model.classifier
    else:
        hidden, last = model.classifier.dense, model.classifier.out_proj

    def write(graph: Graph) -> str:
        first = graph.op("Squeeze", _bert(graph, network, length, True, typed), [1])
        return graph.exact(last, graph.op("Tanh", graph.exact(hidden, first)))

    return write


def _is_known(network: Any) -> bool:
    config, kind = network.config, type(network).__name__
    if kind == "ModernBertModel":
        plain = set(network.rotary_emb.rope_type.values()) == {"default"}
        return plain and config.hidden_activation in ("gelu", "silu")
    return kind in _BERTS and config.hidden_act == "gelu" and not config.is_decoder


def _encode(graph: Graph, network: Any, length: int, *, only_first: bool) -> str:
    if type(network).__name__ in _BERTS:
        return _bert(graph, network, length, only_first, False)
    return _modernbert(graph, network, length, only_first)


def _first(graph: Graph, states: str, axis: int = 1) -> str:
    return graph.op("Slice", states, [0], [1], [axis])


def _positions(graph: Graph) -> str:
    count = graph.op("Squeeze", graph.op("Shape", _IDS, start=1))
    return graph.op("Range", 0, count, 1)


def _attend(graph: Graph, config: Any, *inputs: str) -> str:
    heads = config.num_attention_heads
    return graph.op("Attention", *inputs, q_num_heads=heads, kv_num_heads=heads)


def _bert(graph: Graph, network: Any, length: int, only_first: bool, typed: bool) -> str:
    tables, layers = network.embeddings, network.encoder.layer
    # RoBERTa's positions start after the number of its padding token.
    start = getattr(tables, "padding_idx", -1) + 1
    places, types = tables.position_embeddings.weight[start:], tables.token_type_embeddings.weight
    states = graph.op("Gather", tables.word_embeddings.weight, _IDS)
    states = graph.op("Add", states, graph.op("Gather", types, _TYPES) if typed else types[0])
    states = graph.op("Add", states, graph.op("Gather", places[:length], _positions(graph)))
    states = graph.norm(tables.LayerNorm, states)

    def added(part: Any, inner: str, states: str) -> str:
        return graph.norm(part.LayerNorm, graph.op("Add", graph.linear(part.dense, inner), states))

    for layer in layers:
        own = layer.attention.self
        keys, values = graph.linear(own.key, states), graph.linear(own.value, states)
        if only_first and layer is layers[-1]:
            states = _first(graph, states)
        attended = _attend(graph, network.config, graph.linear(own.query, states), keys, values)
        states = added(layer.attention.output, attended, states)
        inner = graph.op("Gelu", graph.linear(layer.intermediate.dense, states))
        states = added(layer.output, inner, states)
    return states


def _modernbert(graph: Graph, network: Any, length: int, only_first: bool) -> str:
    config, tables, places = network.config, network.embeddings, _positions(graph)
    states = graph.norm(tables.norm, graph.op("Gather", tables.tok_embeddings.weight, _IDS))
    distances = graph.op("Abs", graph.op("Sub", graph.op("Unsqueeze", places, [1]), places))
    near = graph.op("LessOrEqual", distances, config.sliding_window)
    window = graph.op("Where", near, np.float32(0), np.float32(-1e9))
    angles = {
        kind: [
            graph.constant(table[0].chunk(2, dim=-1)[0])
            for table in network.rotary_emb(torch.zeros(1), torch.arange(length)[None], kind)
        ]
        for kind in sorted(set(config.layer_types))
    }

    def rotated(heads: str, kind: str) -> str:
        options = {"num_heads": config.num_attention_heads, "domain": "com.microsoft"}
        return graph.op("RotaryEmbedding", heads, [0], *angles[kind], **options)

    for layer, kind in zip(network.layers, config.layer_types, strict=True):
        given = states if layer is network.layers[0] else graph.norm(layer.attn_norm, states)
        keys, values = (graph.linear(layer.attn.Wqkv, given, part, 3) for part in (1, 2))
        masks = [window] * (kind == "sliding_attention")
        if only_first and layer is network.layers[-1]:
            states, given = _first(graph, states), _first(graph, given)
            masks = [_first(graph, mask, axis=0) for mask in masks]
        queries = rotated(graph.linear(layer.attn.Wqkv, given, 0, 3), kind)
        attended = _attend(graph, config, queries, rotated(keys, kind), values, *masks)
        states = graph.op("Add", states, graph.linear(layer.attn.Wo, attended))
        given = graph.norm(layer.mlp_norm, states)
        inner, gate = (graph.linear(layer.mlp.Wi, given, part, 2) for part in (0, 1))
        if config.hidden_activation == "gelu":
            inner = graph.op("Gelu", inner)
        else:
            inner = graph.op("QuickGelu", inner, alpha=1.0, domain="com.microsoft")  # SiLU.
        states = graph.op("Add", states, graph.linear(layer.mlp.Wo, graph.op("Mul", inner, gate)))
    return graph.norm(network.final_norm, states)
