"""The attention of the code that HGAT's authors released, which is not that of their Eq. 3-7.

Node attention comes first, and only in the first layer. Type attention then weighs the finished
messages. Each receiving type has its own weights for both.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from textkin_models.backends.interface import Array, Backend
from textkin_models.hgat.blocks import Block
from textkin_schema.arrays import TEXT

if TYPE_CHECKING:
    from textkin_schema.options.hgat import NetworkOptions

#: Type attention maps each message to this many numbers.
TYPE_WIDTH = 50
_NODE_SLOPE, _TYPE_SLOPE = 0.2, 0.01


@dataclass(frozen=True)
class ReleasedAttention:
    """One layer's weights on its edges and on its bias. Shapes are named in `Block`."""

    #: These are `map` [K, 50, width], `offset` [K, 50] and `mu` [K, 2, 50] for the types, and in
    #: the first layer `nu` [K, 2, width] for the nodes.
    weights: Mapping[str, Array]
    bias: Array
    options: NetworkOptions
    ops: Backend

    def weigh(self, h: Array, block: Block) -> tuple[Array, Array]:
        """Return the edges' weights, [E], and what is added to each receiver's sum, [R, width]."""
        within, alpha = self._both_levels(h, block)
        # Even attention then gives the plain sum of the messages.
        scaled = alpha * alpha.shape[1]
        biases = (scaled * self._has_bias(block)).sum(1)[:, None] * self.bias
        return within * self.ops.take(scaled.flatten(), block.receiver_channel), biases

    def channel_weights(self, h: Array, block: Block) -> Array:
        """Return α, [R, K]."""
        return self._both_levels(h, block)[1]

    def _both_levels(self, h: Array, block: Block) -> tuple[Array, Array]:
        """Return each edge's weight within its type's message, [E], and α, [R, K]."""
        ops, (receivers, channels) = self.ops, block.row_sums.shape
        by_node = "nu" in self.weights and self.options.variant in ("hgat", "node-only")
        within, even = block.weights, ops.xp.ones_like(block.row_sums) / channels
        if self.options.variant == "no-attention":
            return within, even

        # A type's score is linear in the messages, so an edge carries numbers and not embeddings.
        mu, types = self.weights["mu"], ops.indices(block.receiver_types)
        readers = mu @ self.weights["map"]  # [K, 2, width]
        vectors = ops.xp.concat([readers, self.weights["nu"]], axis=1) if by_node else readers
        count = vectors.shape[1]
        products = (h @ vectors.reshape(channels * count, -1).T).flatten()  # [S * K * count]
        sender = (block.edges.columns * channels + ops.take(types, block.edges.rows)) * count
        if by_node:
            own = ops.take(products, (block.own * channels + types) * count + 2)
            pair = ops.take(own, block.edges.rows) + ops.take(products, sender + 3)
            scores, group = ops.leaky_relu(pair, _NODE_SLOPE), block.receiver_channel
            beta = ops.group_softmax(scores, group, receivers * channels)
            row_sums, fusion = ops.take(block.row_sums.flatten(), group), self.options.fusion
            within = (1 - fusion) * within + fusion * row_sums * beta  # Eq. 8
        if self.options.variant == "node-only":
            return within, even

        has_bias = self._has_bias(block)
        constants = (mu * self.weights["offset"][:, None]).sum(2)  # [K, 2]
        keys, queries = (
            block.by_channel(within * ops.take(products, sender + half), ops)
            + has_bias * ops.take(readers[:, half] @ self.bias, types)[:, None]
            + ops.take(constants[:, half], types)[:, None]
            for half in range(2)
        )
        # The query is the message of the receiver's own type. A type that sends nothing competes.
        query = ops.take(queries.flatten(), ops.indices(np.arange(receivers)) * channels + types)
        return within, ops.softmax(ops.leaky_relu(keys + query[:, None], _TYPE_SLOPE).T, 0).T

    def _has_bias(self, block: Block) -> Array:
        """Return 1 for each message that has the bias, [R, K]: those between types with edges."""
        own, other = block.receiver_types[:, None], np.arange(block.row_sums.shape[1])
        return self.ops.floats((own == other) | (own == TEXT) | (other == TEXT))
