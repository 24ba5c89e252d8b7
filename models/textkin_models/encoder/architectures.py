"""Writes BERT, MPNet and ModernBERT as ONNX graphs, from their weights.

Between the layers, the tokens of all the texts are the rows of one matrix: [rows, width].
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from textkin_models.encoder.blueprint import BertShape, ModernBertShape, Shape
from textkin_models.encoder.onnx_graph import IDS, Graph, Value
from textkin_schema.arrays import Floats

Weights = Mapping[str, NDArray[Any]]

# These name the query, key, value, output and norm of a layer's attention.
_ATTENTION = {
    "bert": ("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm"),
    "mpnet": ("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"),
}
_MPNET_PADDING, _MPNET_BUCKETS, _MPNET_FARTHEST = 1, 32, 128


class _Network:
    """What the architectures share."""

    def __init__(self, graph: Graph, weights: Weights, shape: Shape) -> None:
        self.graph, self._weights = graph, weights
        self.width, self.heads = shape.hidden_size, shape.num_attention_heads
        self.length = graph("Squeeze", graph("Shape", IDS, start=1))
        self.positions = graph("Range", 0, self.length, 1)
        self._by_text = graph("Concat", graph("Shape", IDS), [self.width], axis=0)

    def __getitem__(self, name: str) -> Floats:
        return np.asarray(self._weights[name], np.float32)

    def look_up(self, table: str, ids: Value) -> Value:
        """A table stays in the format that it came in, since it can be most of an encoder."""
        rows = self.graph("Gather", self._weights[f"embeddings.{table}.weight"], ids)
        return self.graph("Cast", rows, to=TensorProto.FLOAT)

    def by_text(self, rows: Value) -> Value:
        return self.graph("Reshape", rows, self._by_text)

    def as_rows(self, tokens: Value) -> Value:
        return self.graph("Reshape", tokens, [-1, self.width])

    def attend(self, query: Value, key: Value, value: Value, bias: Value | None = None) -> Value:
        """The inputs and the result are [texts, tokens, width]."""
        optional = ["", "", bias] if bias else []
        return self.graph("MultiHeadAttention", query, key, value, *optional, num_heads=self.heads)


def bert(graph: Graph, weights: Weights, shape: BertShape) -> Value:
    """Return the tokens' vectors under BERT or MPNet: [texts, tokens, width]."""
    net = _Network(graph, weights, shape)

    def norm(rows: Value, name: str) -> Value:
        scale, shift = net[f"{name}.weight"], net[f"{name}.bias"]
        return graph("LayerNormalization", rows, scale, shift, epsilon=shape.layer_norm_eps)

    tokens, bias, positions = net.look_up("word_embeddings", IDS), None, net.positions
    if shape.model_type == "mpnet":
        bias, positions = _distance_bias(net), _mpnet_positions(graph)
    else:
        tokens = graph("Add", tokens, net["embeddings.token_type_embeddings.weight"][0])
    tokens = graph("Add", tokens, net.look_up("position_embeddings", positions))
    rows = norm(net.as_rows(tokens), "embeddings.LayerNorm")
    for number in range(shape.num_hidden_layers):
        layer = f"encoder.layer.{number}"
        q, k, v, out, after = (f"{layer}.attention.{n}" for n in _ATTENTION[shape.model_type])
        matrices = (net[f"{name}.weight"] for name in (q, k, v))
        query, key, value = graph.products(rows, *matrices, kind="outliers")
        # Softmax cancels the keys' bias, and passes the values' bias on as it is.
        query = graph("Add", query, net[f"{q}.bias"])
        shift = net[f"{out}.bias"] + net[f"{out}.weight"] @ net[f"{v}.bias"].astype(np.float64)
        mixed = net.attend(net.by_text(query), net.by_text(key), net.by_text(value), bias)
        [mixed] = graph.products(net.as_rows(mixed), net[f"{out}.weight"], kind="plain")
        rows = norm(graph("Add", graph("Add", mixed, shift), rows), after)

        [wide] = graph.products(rows, net[f"{layer}.intermediate.dense.weight"], kind="outliers")
        wide = graph("Gelu", graph("Add", wide, net[f"{layer}.intermediate.dense.bias"]))
        [narrow] = graph.products(wide, net[f"{layer}.output.dense.weight"], kind="gelu")
        narrow = graph("Add", narrow, net[f"{layer}.output.dense.bias"])
        rows = norm(graph("Add", narrow, rows), f"{layer}.output.LayerNorm")
    return net.by_text(rows)


def _mpnet_positions(graph: Graph) -> Value:
    """MPNet counts from after its padding token, and skips that token if a text spells it."""
    real = graph("Cast", graph("Not", graph("Equal", IDS, _MPNET_PADDING)), to=TensorProto.INT64)
    return graph("Add", graph("Mul", graph("CumSum", real, 1), real), _MPNET_PADDING)


def _distance_bias(net: _Network) -> Value:
    """Return MPNet's bias for each head, query and key. Far distances share their buckets."""
    graph, half, exact = net.graph, _MPNET_BUCKETS // 2, _MPNET_BUCKETS // 4
    offsets = np.arange(-_MPNET_FARTHEST, _MPNET_FARTHEST + 1)
    far = np.log2(np.maximum(abs(offsets), exact) / exact) / np.log2(_MPNET_FARTHEST / exact)
    buckets = np.minimum(abs(offsets), exact) + (far * exact).astype(int).clip(max=exact - 1)
    table = net["encoder.relative_attention_bias.weight"][buckets + half * (offsets > 0)]
    ahead = graph("Sub", net.positions, graph("Unsqueeze", net.positions, [1]))
    places = graph("Clip", graph("Add", ahead, _MPNET_FARTHEST), 0, 2 * _MPNET_FARTHEST)
    return graph("Gather", table.T[None], places, axis=2)


def modern_bert(graph: Graph, weights: Weights, shape: ModernBertShape) -> Value:
    """Return the tokens' vectors under ModernBERT: [texts, tokens, width]."""
    net = _Network(graph, weights, shape)
    windows = _Windows(net, shape.local_attention // 2)

    def norm(rows: Value, name: str) -> Value:
        return graph("LayerNormalization", rows, net[f"{name}.weight"], epsilon=shape.norm_eps)

    @cache
    def turns(theta: float) -> tuple[Value, Value]:
        size = net.width // net.heads
        places = graph("Cast", graph("Unsqueeze", net.positions, [1]), to=TensorProto.FLOAT)
        angles = graph("Mul", places, theta ** -(np.arange(0, size, 2) / size))
        return graph("Cos", angles), graph("Sin", angles)

    rows = norm(net.as_rows(net.look_up("tok_embeddings", IDS)), "embeddings.norm")
    for number in range(shape.num_hidden_layers):
        layer, local = f"layers.{number}", shape.is_local(number)
        normed = norm(rows, f"{layer}.attn_norm") if number else rows
        matrices = np.split(net[f"{layer}.attn.Wqkv.weight"], 3)
        query, key, value = map(net.by_text, graph.products(normed, *matrices, kind="outliers"))
        query, key = (
            graph("RotaryEmbedding", one, [0], *turns(shape.rope_theta(local)))
            for one in (query, key)
        )
        mixed = (windows if local else net).attend(query, key, value)
        [mixed] = graph.products(net.as_rows(mixed), net[f"{layer}.attn.Wo.weight"], kind="plain")
        rows = graph("Add", mixed, rows)

        matrices = np.split(net[f"{layer}.mlp.Wi.weight"], 2)
        wide, gate = graph.products(norm(rows, f"{layer}.mlp_norm"), *matrices, kind="outliers")
        is_gelu = shape.hidden_activation == "gelu"
        wide = graph("Gelu", wide) if is_gelu else graph("QuickGelu", wide, alpha=1.0)
        gated = graph("Mul", wide, gate)
        [narrow] = graph.products(gated, net[f"{layer}.mlp.Wo.weight"], kind="outliers")
        rows = graph("Add", narrow, rows)
    return net.by_text(norm(rows, "final_norm"))


class _Windows:
    """Attention to the tokens within `reach`, in blocks, so that memory is linear in the length."""

    def __init__(self, net: _Network, reach: int) -> None:
        graph, length, self._net = net.graph, net.length, net
        block, span = graph("Min", length, 2 * reach), graph("Min", length, 4 * reach)
        starts = graph("Unsqueeze", graph("Range", 0, length, block), [1])
        # The last block repeats the last token: [blocks, block].
        queries = graph("Add", starts, graph("Range", 0, block, 1))
        self._queries = graph("Min", queries, graph("Sub", length, 1))
        first = graph("Clip", graph("Sub", starts, reach), 0, graph("Sub", length, span))
        self._keys = graph("Add", first, graph("Range", 0, span, 1))
        apart = graph(
            "Sub", graph("Unsqueeze", self._queries, [1, 3]), graph("Unsqueeze", self._keys, [1, 2])
        )
        bias = graph("Where", graph("Greater", graph("Abs", apart), reach), -np.inf, 0.0)
        texts = graph("Shape", IDS, end=1)
        self._bias = graph("Tile", bias, graph("Concat", texts, [1, 1, 1], axis=0))
        self._by_text = graph("Concat", texts, [-1, net.width], axis=0)

    def attend(self, query: Value, key: Value, value: Value) -> Value:
        graph = self._net.graph

        def blocks(tokens: Value, places: Value) -> Value:
            shape = graph(
                "Concat", [-1], graph("Shape", places, start=1), [self._net.width], axis=0
            )
            return graph("Reshape", graph("Gather", tokens, places, axis=1), shape)

        keys, values = blocks(key, self._keys), blocks(value, self._keys)
        mixed = self._net.attend(blocks(query, self._queries), keys, values, self._bias)
        return graph("Gather", graph("Reshape", mixed, self._by_text), self._net.positions, axis=1)
