"""The heterogeneous graph attention network of Yang et al., ACM TOIS 39(3), 2021.

Equation numbers are the paper's. Attention reads embeddings after W_τ has brought them into one
space, since the raw features of two types need not have the same width.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from textkin_models.hgat.blocks import (
    Block,
    Inputs,
    SparseRows,
    group_softmax,
    group_sum,
    weighted_sum,
)
from textkin_models.optimisation import dropout
from textkin_schema.arrays import Floats, Ints, NodeType
from textkin_schema.errors import InputError

if TYPE_CHECKING:
    from textkin_schema.options.hgat import NetworkOptions

SLOPE = 0.2
# Type-level attention starts at these weights, when it scales the messages.
_SELF_WEIGHT = 0.35
_TYPE_WEIGHTS = {"Text": 0.5, "Word": 0.15, "Attribute": 0.05}
_OTHER_TYPE_WEIGHT = 0.02


class Projection(nn.Module):
    """H_τ · W_τ of Eq. 2, with one W for all types or one for each."""

    def __init__(
        self, widths: Sequence[int], out: int, shared: bool, generator: torch.Generator
    ) -> None:
        super().__init__()
        if shared and len(set(widths)) > 1:
            raise InputError(
                "shared_projection needs node types with features of one width, "
                f"but theirs are {list(widths)}. Set shared_projection=false."
            )
        self.shared = shared
        self.matrices = nn.ParameterList(
            nn.init.xavier_uniform_(torch.empty(width, out), generator=generator)
            for width in (widths[:1] if shared else widths)
        )

    def forward(self, inputs: Inputs) -> Tensor:
        parts = []
        for node_type, rows in enumerate(inputs.by_type):
            matrix = self.matrices[0 if self.shared else node_type]
            if not isinstance(rows, SparseRows):
                parts.append(rows @ matrix)
            elif rows.dense is None:
                parts.append(weighted_sum(rows.entries, rows.values, matrix))
            else:
                first, rest = matrix.split([rows.dense.shape[1], rows.entries.width])
                parts.append(weighted_sum(rows.entries, rows.values, rest).addmm(rows.dense, first))
        projected = torch.cat(parts)
        if (np.diff(inputs.types) >= 0).all():
            return projected
        place = np.argsort(np.argsort(inputs.types, kind="stable"))
        return projected.index_select(0, torch.as_tensor(place, device=projected.device))


class DualAttention(nn.Module):
    """Eq. 3-9: each receiver's weighted sum over its neighbours. Shapes are named in `Block`."""

    prior: Tensor

    def __init__(self, width: int, node_types: Sequence[NodeType], options: NetworkOptions) -> None:
        super().__init__()
        self.options = options
        channels = len(node_types) + options.weigh_types
        # The first half of each vector reads the receiver, and the second half the sender.
        self.mu = nn.Parameter(torch.zeros(2, width, channels))
        self.nu = nn.Parameter(torch.zeros(2, width))
        if options.weigh_types:
            start = [_TYPE_WEIGHTS.get(kind.label, _OTHER_TYPE_WEIGHT) for kind in node_types]
            self.register_buffer("prior", torch.tensor([*start, _SELF_WEIGHT]).log())
            self.shift = nn.Parameter(torch.zeros(channels))

    def forward(self, h: Tensor, block: Block) -> Tensor:
        return weighted_sum(block.edges, self.edge_weights(h, block), h)

    def edge_weights(self, h: Tensor, block: Block) -> Tensor:
        group, (_, channels) = block.receiver_channel, block.row_sums.shape
        variant, fusion = self.options.variant, self.options.fusion
        scaled = self.options.weigh_types
        if variant in ("no-attention", "gcn-hin"):
            return block.weights * self._fixed_type_weights(block) if scaled else block.weights

        # One pass over the embeddings gives every product of a node with an attention vector.
        products = h @ torch.cat([self.mu[0], self.mu[1], self.nu.T], dim=1)  # [S, 2K + 2]
        own = products.index_select(0, block.own)
        pair = own[:, -2].index_select(0, block.edges.rows)
        pair = pair + products[:, -1].index_select(0, block.edges.columns)  # [E] ν · [h_v || h_v']
        if variant == "gat-hin":
            return group_softmax(leaky_relu(pair, SLOPE), block.edges.rows, len(own))

        if variant == "node-only":
            alpha = self._fixed_type_weights(block) if scaled else torch.ones_like(pair)
        else:
            by_type = self.type_attention(own[:, :channels], products[:, channels:-2], block)
            alpha = by_type.flatten().index_select(0, group)  # [E]
        if variant == "type-only":
            # With no Eq. 5 for it to enter, α takes B's place in Eq. 8.
            return block.weights * (alpha if scaled else 1 - fusion + fusion * channels * alpha)

        # Eq. 5, and Eq. 6 within each type, as section 4.2.9 has it and as Eq. 8 needs
        beta = group_softmax(leaky_relu(alpha * pair, SLOPE), group, block.row_sums.numel())
        # Eq. 8: (1 - λ) Ã + λ diag(Ã · 1) B
        row_sums = block.row_sums.flatten().index_select(0, group)
        weights = (1 - fusion) * block.weights + fusion * row_sums * beta
        return alpha * weights if scaled else weights

    def type_attention(self, received: Tensor, sent: Tensor, block: Block) -> Tensor:
        """Return α from μ's halves times the receivers, [R, K], and times the senders, [S, K]."""
        # Eq. 3: a = σ(μ · [h_v || Σ Ã h_v']). μ goes inside the sum, so an edge carries one number.
        carried = block.weights * sent.flatten().index_select(0, block.sender_channel)
        summed = group_sum(carried, block.receiver_channel, block.row_sums.numel())
        scores = leaky_relu(received + summed.view_as(block.row_sums), SLOPE)
        return self._over_types(scores + self.shift if self.options.weigh_types else scores, block)

    def channel_weights(self, h: Tensor, block: Block) -> Tensor:
        """Return α, [R, K]. A variant that has none gives the shares of its edges' weights."""
        channels = block.row_sums.shape[1]
        if self.options.variant in ("hgat", "type-only"):
            own = (h @ self.mu[0]).index_select(0, block.own)
            return self.type_attention(own, h @ self.mu[1], block)
        sums = group_sum(
            self.edge_weights(h, block), block.receiver_channel, block.row_sums.numel()
        )
        return sums.view(-1, channels) / sums.view(-1, channels).sum(1, keepdim=True)

    def _fixed_type_weights(self, block: Block) -> Tensor:
        weights = self._over_types(torch.zeros_like(block.row_sums), block)
        return weights.flatten().index_select(0, block.receiver_channel)

    def _over_types(self, scores: Tensor, block: Block) -> Tensor:
        if self.options.weigh_types:
            # A type with nothing to send would only shrink the others' messages.
            scores = (scores + self.prior).masked_fill(block.row_sums == 0, -1e9)
        # Eq. 4. On a CPU, softmax is slow along a short last dimension.
        return scores.T.contiguous().softmax(0).T


class Hgat(nn.Module):
    """Two layers, in three stages so that a scorer can keep each stage's result for a node."""

    def __init__(
        self,
        node_types: Sequence[NodeType],
        classes: int,
        options: NetworkOptions,
        generator: torch.Generator,
        multi_label: bool = False,
    ) -> None:
        super().__init__()
        self.options = options
        self.classes, self.multi_label = classes, multi_label
        # One matrix over the types' features side by side is the same as one for each type. So
        # these two variants differ from the others only from the second layer on.
        homogeneous = options.variant in ("gcn-hin", "gat-hin")
        self.type_count = len(node_types)
        # Section 3.3: an orphan class for each type that is not a text.
        self.outputs = classes + (options.orphans and not homogeneous) * (len(node_types) - 1)
        hidden, shared = options.hidden, options.shared_projection
        self.project1 = Projection([kind.width for kind in node_types], hidden, shared, generator)
        self.attend1 = DualAttention(hidden, node_types, options)
        self.project2 = Projection(
            [hidden] * len(node_types), self.outputs, shared or homogeneous, generator
        )
        self.attend2 = DualAttention(self.outputs, node_types, options)
        self.bias1 = nn.Parameter(torch.zeros(hidden))
        self.bias2 = nn.Parameter(torch.zeros(self.outputs))

    @property
    def device(self) -> torch.device:
        return self.bias1.device

    def to_arrays(self) -> dict[str, Floats]:
        return {name: value.cpu().numpy() for name, value in self.state_dict().items()}

    def load_arrays(self, arrays: Mapping[str, Floats]) -> None:
        self.load_state_dict({name: torch.from_numpy(arrays[name]) for name in self.state_dict()})

    def forward(
        self, inputs: Inputs, first: Block, second: Block, noise: np.random.Generator | None = None
    ) -> Tensor:
        """Return logits of the second block's receivers. `noise` turns dropout on."""
        return self.logits(self.relay(self.embed(inputs), first, second.types, noise), second)

    def embed(self, inputs: Inputs) -> Tensor:
        projected: Tensor = self.project1(inputs)
        scale = self.options.input_scale
        return projected if scale == 1 else scale * projected

    def hidden(self, embedded: Tensor, block: Block) -> Tensor:
        result: Tensor = (self.attend1(embedded, block) + self.bias1).relu()  # Eq. 9
        return result

    def relay(
        self, embedded: Tensor, block: Block, types: Ints, noise: np.random.Generator | None = None
    ) -> Tensor:
        """Return what the block's receivers, which have these types, send in the second layer."""
        hidden = self.hidden(embedded, block)
        if noise is not None and self.options.dropout:
            hidden = dropout(hidden, math.floor(self.options.dropout * 256), noise)
        if self.project2.shared:
            result: Tensor = hidden @ self.project2.matrices[0]
            return result
        rows = (np.flatnonzero(types == kind) for kind in range(self.type_count))
        by_type = [hidden.index_select(0, torch.as_tensor(r, device=self.device)) for r in rows]
        relayed: Tensor = self.project2(Inputs([*by_type], types))
        return relayed

    def logits(self, relayed: Tensor, block: Block) -> Tensor:
        result: Tensor = self.attend2(relayed, block) + self.bias2
        return result

    def scores(self, logits: Tensor) -> Tensor:
        """Turn logits into scores by Eq. 10 or 11, over the real classes alone."""
        real = logits[:, : self.classes]
        return real.sigmoid() if self.multi_label else real.softmax(1)
