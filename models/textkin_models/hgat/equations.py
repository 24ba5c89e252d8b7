"""The heterogeneous graph attention network of Yang et al., ACM TOIS 39(3), 2021.

Equation numbers are the paper's. Attention reads embeddings after W_τ has brought them into one
space, since the raw features of two types need not have the same width.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from textkin_models.backends.interface import Array, Backend, Dropout, no_dropout
from textkin_models.hgat.blocks import Block, Inputs, SparseRows, block_for
from textkin_models.hgat.released import ReleasedAttention
from textkin_models.hgat.text_sums import TextSums, Unprojected
from textkin_schema.arrays import TEXT, Hin, Ints

if TYPE_CHECKING:
    from textkin_schema.options.hgat import NetworkOptions

SLOPE = 0.2
#: The factor on the agreement of an edge's ends starts at this, and weight decay draws it back.
AGREEMENT = 3.0
_EPSILON = 1e-9
#: Among a model's arrays, the network's weights have names that start with these.
_WEIGHT_NAMES = "project", "attend", "bias"
#: These variants treat the graph as one of a single type, so they have no dual attention.
HOMOGENEOUS = "gcn-hin", "gat-hin"


@dataclass(frozen=True)
class DualAttention:
    """Eq. 3-9: each receiver's weighted sum over its neighbours. Shapes are named in `Block`."""

    #: These are one layer's weights. The first half of μ and of ν reads the receiver.
    weights: Mapping[str, Array]
    bias: Array
    fusion: float
    options: NetworkOptions
    ops: Backend

    def weigh(self, h: Array, block: Block) -> tuple[Array, Array]:
        """Return the edges' weights, [E], and what is added to each receiver's sum."""
        return self._edge_weights(h, block), self.bias

    def _edge_weights(self, h: Array, block: Block) -> Array:
        ops, group, (receivers, channels) = self.ops, block.receiver_channel, block.row_sums.shape
        variant, fusion = self.options.variant, self.fusion
        scaled = self.options.weigh_types
        if variant in ("no-attention", "gcn-hin"):
            return block.weights * self._fixed_type_weights(block) if scaled else block.weights

        # One pass over the embeddings gives every product of a node with an attention vector.
        mu, nu = self.weights["mu"], self.weights["nu"]
        products = h @ ops.xp.concat([mu[0], mu[1], nu.T], axis=1)  # [S, 2K + 2]
        own = ops.take(products, block.own)
        pair = ops.take(own[:, -2], block.edges.rows)
        pair = pair + ops.take(products[:, -1], block.edges.columns)  # [E] ν · [h_v || h_v']
        if variant == "gat-hin":
            return ops.group_softmax(ops.leaky_relu(pair, SLOPE), block.edges.rows, receivers)

        if variant == "node-only":
            alpha = self._fixed_type_weights(block) if scaled else ops.xp.ones_like(pair)
        else:
            by_type = self.type_attention(own[:, :channels], products[:, channels:-2], block)
            alpha = ops.take(by_type.flatten(), group)  # [E]
        if variant == "type-only":
            # With no Eq. 5 for it to enter, α takes B's place in Eq. 8.
            return block.weights * (alpha if scaled else 1 - fusion + fusion * channels * alpha)

        scores = ops.leaky_relu(alpha * pair, SLOPE)  # Eq. 5
        if "gamma" in self.weights:
            scores = scores + self._edge_scores(h, block)
        # Eq. 6 within each type, as section 4.2.9 has it and as Eq. 8 needs
        beta = ops.group_softmax(scores, group, receivers * channels)
        # Eq. 8: (1 - λ) Ã + λ diag(Ã · 1) B
        row_sums = ops.take(block.row_sums.flatten(), group)
        weights = (1 - fusion) * block.weights + fusion * row_sums * beta
        return alpha * weights if scaled else weights

    def type_attention(self, received: Array, sent: Array, block: Block) -> Array:
        """Return α from μ's halves times the receivers, [R, K], and times the senders, [S, K]."""
        # Eq. 3: a = σ(μ · [h_v || Σ Ã h_v']). μ goes inside the sum, so an edge carries one number.
        carried = block.weights * self.ops.take(sent.flatten(), block.sender_channel)
        scores = self.ops.leaky_relu(received + block.by_channel(carried, self.ops), SLOPE)
        if self.options.weigh_types:
            scores = scores + self.weights["shift"]
        return self._over_types(scores, block)

    def channel_weights(self, h: Array, block: Block) -> Array:
        """Return α, [R, K]. A variant that has none gives the shares of its edges' weights."""
        if self.options.variant in ("hgat", "type-only"):
            mu = self.weights["mu"]
            return self.type_attention(self.ops.take(h @ mu[0], block.own), h @ mu[1], block)
        sums = block.by_channel(self._edge_weights(h, block), self.ops)
        return sums / sums.sum(1)[:, None]

    def _edge_scores(self, h: Array, block: Block) -> Array:
        """Score each edge by its own weight, and by the cosine of its two ends' embeddings.

        Eq. 5 adds a term for each end, so it ranks the senders alike for every receiver.
        """
        ops, gamma = self.ops, self.weights["gamma"]
        unit = h / ops.xp.sqrt((h * h).sum(1) + _EPSILON)[:, None]
        agreement = ops.dot_products(block.edges, ops.take(unit, block.own), unit)
        by_weight = (1 + gamma[0]) * ops.xp.log(block.weights + _EPSILON)
        return by_weight + (AGREEMENT + gamma[1]) * agreement

    def _fixed_type_weights(self, block: Block) -> Array:
        weights = self._over_types(self.ops.xp.zeros_like(block.row_sums), block)
        return self.ops.take(weights.flatten(), block.receiver_channel)

    def _over_types(self, scores: Array, block: Block) -> Array:
        if self.options.weigh_types:
            # A type with nothing to send would only shrink the others' messages.
            scores = self.ops.xp.where(block.row_sums == 0, -1e9, scores + self.weights["prior"])
        # Eq. 4. On a CPU, softmax is slow along a short last dimension.
        return self.ops.softmax(scores.T, 0).T


class HgatEquations(ABC):
    """The layers, in stages so that a scorer can keep each stage's result for a node."""

    options: NetworkOptions
    classes: int
    multi_label: bool
    #: The network reads this many of a text's similar texts, or with None all of them.
    limit: int | None

    @property
    @abstractmethod
    def backend(self) -> Backend: ...

    @property
    @abstractmethod
    def weights(self) -> Mapping[str, Array]:
        """Return the weights, under the names that they are saved by."""

    @property
    def outputs(self) -> int:
        """Return the number of classes, with the orphan classes."""
        return len(self.weights[f"bias{self.options.layers}"])

    @property
    def as_released(self) -> bool:
        return self.options.form == "released" and self.options.variant not in HOMOGENEOUS

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays = {name: self.backend.to_numpy(value) for name, value in self.weights.items()}
        return arrays | ({"similar_read": np.array([self.limit])} if self.limit else {})

    def block(self, graph: Hin, receivers: Ints) -> Block:
        return block_for(graph, receivers, self.options.weigh_types, self.backend, self.limit)

    def matrices(self, layer: int) -> dict[str, Array]:
        """Return the layer's W_τ by the numbers of the types, or under "0" one for all."""
        return self._under(f"project{layer}.matrices.")

    def attention(self, layer: int) -> DualAttention | ReleasedAttention:
        options, ops = self.options, self.backend
        weights, bias = self._under(f"attend{layer}."), self.weights[f"bias{layer}"]
        if self.as_released:
            return ReleasedAttention(weights, bias, options, ops)
        fusion = (
            options.fusion if layer == 1 or options.later_fusion is None else options.later_fusion
        )
        return DualAttention(weights, bias, fusion, options, ops)

    def project(self, layer: int, inputs: Inputs) -> Array:
        """Return H_τ · W_τ of Eq. 2, with one W for all types or one for each."""
        ops, matrices, parts = self.backend, self.matrices(layer), []
        for node_type, rows in enumerate(inputs.by_type):
            matrix = matrices[str(node_type if len(matrices) > 1 else 0)]
            if not isinstance(rows, SparseRows):
                parts.append(rows @ matrix)
            elif rows.dense is None:
                parts.append(ops.weighted_sum(rows.entries, rows.values, matrix))
            else:
                first, rest = matrix[: rows.dense.shape[1]], matrix[rows.dense.shape[1] :]
                parts.append(ops.weighted_sum(rows.entries, rows.values, rest) + rows.dense @ first)
        projected = ops.xp.concat(parts)
        if (np.diff(inputs.types) >= 0).all():
            return projected
        return ops.take(projected, np.argsort(np.argsort(inputs.types, kind="stable")))

    def embed(self, inputs: Inputs | TextSums) -> Array:
        if isinstance(inputs, TextSums):
            matrix = self._scaled(self.matrices(1)[str(TEXT)])
            return Unprojected(inputs, matrix, self.embed(inputs.others), self.backend)
        return self._scaled(self.project(1, inputs))

    def hidden(self, sent: Array, block: Block, layer: int = 1) -> Array:
        return self.backend.relu(self._received(layer, sent, block))  # Eq. 9

    def relay(self, layer: int, sent: Array, block: Block, drop: Dropout = no_dropout) -> Array:
        """Return what the receivers of this layer's block send in the next layer."""
        hidden, matrices = drop(self.hidden(sent, block, layer)), self.matrices(layer + 1)
        if len(matrices) == 1:
            return hidden @ matrices["0"]
        types = block.receiver_types
        rows = (np.flatnonzero(types == kind) for kind in range(len(matrices)))
        by_type = [self.backend.take(hidden, own) for own in rows]
        return self.project(layer + 1, Inputs(by_type, types))

    def logits(self, relayed: Array, block: Block) -> Array:
        return self._received(self.options.layers, relayed, block)

    def scores(self, logits: Array) -> Array:
        """Turn logits into scores by Eq. 10 or 11, over the real classes alone."""
        real = logits[:, : self.classes]
        return self.backend.sigmoid(real) if self.multi_label else self.backend.softmax(real, 1)

    def _scaled(self, values: Array) -> Array:
        return values if self.options.input_scale == 1 else self.options.input_scale * values

    def _received(self, layer: int, sent: Array, block: Block) -> Array:
        weights, bias = self.attention(layer).weigh(sent, block)
        if isinstance(sent, Unprojected):
            return sent.summed(weights) + bias
        return self.backend.weighted_sum(block.edges, weights, sent) + bias

    def _under(self, prefix: str) -> dict[str, Array]:
        named = self.weights.items()
        return {name[len(prefix) :]: value for name, value in named if name.startswith(prefix)}


class LoadedHgat(HgatEquations):
    """The equations, with the weights that a training has saved."""

    def __init__(
        self,
        arrays: Mapping[str, NDArray[Any]],
        classes: int,
        options: NetworkOptions,
        backend: Backend,
        multi_label: bool = False,
    ) -> None:
        self.options, self.classes, self.multi_label = options, classes, multi_label
        self._backend = backend
        self.limit = int(arrays["similar_read"][0]) if "similar_read" in arrays else None
        names = (name for name in arrays if name.startswith(_WEIGHT_NAMES))
        self._weights = {name: backend.floats(arrays[name]) for name in names}

    @property
    def backend(self) -> Backend:
        return self._backend

    @property
    def weights(self) -> Mapping[str, Array]:
        return self._weights
