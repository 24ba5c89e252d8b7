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

from textkin.models.blocks import Block, Inputs, SparseRows
from textkin.models.sparse import group_softmax, group_sum, weighted_sum
from textkin.schema.arrays import Floats, Ints, NodeType
from textkin.schema.errors import InputError

if TYPE_CHECKING:
    from textkin.schema.hgat_options import NetworkOptions

SLOPE = 0.2
# Where type-level attention starts, when it scales the messages.
_SELF_WEIGHT = 0.35
_TYPE_WEIGHTS = {"Text": 0.5, "Word": 0.15}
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
            if isinstance(rows, SparseRows):
                parts.append(weighted_sum(rows.entries, rows.values, matrix))
            else:
                parts.append(rows @ matrix)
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
            start = [_TYPE_WEIGHTS.get(kind.name, _OTHER_TYPE_WEIGHT) for kind in node_types]
            self.register_buffer("prior", torch.tensor([*start, _SELF_WEIGHT]).log())
            self.shift = nn.Parameter(torch.zeros(channels))

    def forward(self, h: Tensor, block: Block) -> Tensor:
        return weighted_sum(block.edges, self.edge_weights(h, block), h)

    def edge_weights(self, h: Tensor, block: Block) -> Tensor:
        group, groups = block.receiver_channel, block.row_sums.numel()
        own = h.index_select(0, block.own)  # [R, width]
        alpha = self.type_attention(h, own, block).flatten().index_select(0, group)  # [E]

        # Eq. 5: b = σ(ν · α [h_v || h_v'])
        pair = (own @ self.nu[0]).index_select(0, block.edges.rows)
        pair = pair + (h @ self.nu[1]).index_select(0, block.edges.columns)
        # Eq. 6, within each type, as section 4.2.9 has it and as Eq. 8 needs
        beta = group_softmax(leaky_relu(alpha * pair, SLOPE), group, groups)

        # Eq. 8: (1 - λ) Ã + λ diag(Ã · 1) B
        fusion = self.options.fusion
        row_sums = block.row_sums.flatten().index_select(0, group)
        weights = (1 - fusion) * block.weights + fusion * row_sums * beta
        return alpha * weights if self.options.weigh_types else weights

    def type_attention(self, h: Tensor, own: Tensor, block: Block) -> Tensor:
        # Eq. 3: a = σ(μ · [h_v || Σ Ã h_v']). μ goes inside the sum, so an edge carries one number.
        sent = (h @ self.mu[1]).flatten().index_select(0, block.sender_channel)
        summed = group_sum(block.weights * sent, block.receiver_channel, block.row_sums.numel())
        scores = leaky_relu(own @ self.mu[0] + summed.view_as(block.row_sums), SLOPE)  # [R, K]
        if self.options.weigh_types:
            # A type with nothing to send would only shrink the others' messages.
            scores = (scores + self.prior + self.shift).masked_fill(block.row_sums == 0, -1e9)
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
    ) -> None:
        super().__init__()
        self.options = options
        self.classes = classes
        self.type_count = len(node_types)
        # Section 3.3: an orphan class for each type that is not a text.
        self.outputs = classes + options.orphans * (len(node_types) - 1)
        hidden, shared = options.hidden, options.shared_projection
        self.project1 = Projection([kind.width for kind in node_types], hidden, shared, generator)
        self.attend1 = DualAttention(hidden, node_types, options)
        self.project2 = Projection([hidden] * len(node_types), self.outputs, shared, generator)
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
        """Logits of the second block's receivers. `noise` turns dropout on."""
        return self.logits(self.relay(self.embed(inputs), first, second.types, noise), second)

    def embed(self, inputs: Inputs) -> Tensor:
        projected: Tensor = self.project1(inputs)
        return self.options.input_scale * projected

    def relay(
        self, embedded: Tensor, block: Block, types: Ints, noise: np.random.Generator | None = None
    ) -> Tensor:
        """What the block's receivers, which have these types, send in the second layer."""
        hidden = (self.attend1(embedded, block) + self.bias1).relu()  # Eq. 9
        if noise is not None and self.options.dropout:
            hidden = _dropout(hidden, self.options.dropout, noise)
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
        """Eq. 10, over the real classes alone."""
        return logits[:, : self.classes].softmax(1)


def _dropout(values: Tensor, rate: float, noise: np.random.Generator) -> Tensor:
    # numpy's bytes are the same on every device, leave torch's global state alone, and are quicker.
    dropped = min(math.floor(rate * 256), 255)
    draws = np.frombuffer(noise.bytes(values.numel()), np.uint8).reshape(values.shape)
    kept = torch.as_tensor(draws >= dropped, device=values.device)
    return values * (kept * (256 / (256 - dropped)))
