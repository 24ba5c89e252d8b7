"""Makes the parameters of an HGAT that is to be trained. `equations.py` says how they are used."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from textkin_models.backends.interface import Backend, Dropout, no_dropout
from textkin_models.backends.on_torch import TorchBackend
from textkin_models.hgat.blocks import Block, Inputs, Neighbourhood, inputs_for
from textkin_models.hgat.equations import HOMOGENEOUS, HgatEquations
from textkin_models.hgat.released import TYPE_WIDTH
from textkin_models.hgat.sizing import hidden_for
from textkin_models.hgat.text_sums import TextSums
from textkin_models.optimisation import dropout
from textkin_schema.arrays import TEXT, Hin, Ints, NodeType
from textkin_schema.errors import InputError

if TYPE_CHECKING:
    from textkin_schema.options.hgat import NetworkOptions

# Type-level attention starts at these weights, when it scales the messages.
_SELF_AND_SIMILAR = 0.85
_TYPE_WEIGHTS = {"Word": 0.15, "Attribute": 0.05}
_OTHER_TYPE_WEIGHT = 0.02
# The logarithm of this is finite, and no training could raise it to matter.
_NO_WEIGHT = 1e-30
_ALL_SIMILAR = Neighbourhood()
_RELEASED_GAIN = 1.414


class Projection(nn.Module):
    """W_τ of Eq. 2: one matrix for all types, or one for each."""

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


class AttentionVectors(nn.Module):
    """The attention vectors of one layer, for Eq. 3-9."""

    prior: Tensor

    def __init__(
        self,
        width: int,
        node_types: Sequence[NodeType],
        options: NetworkOptions,
        similar: Neighbourhood,
    ) -> None:
        super().__init__()
        channels = len(node_types) + options.weigh_types
        # The first half of each vector reads the receiver, and the second half the sender.
        self.mu = nn.Parameter(torch.zeros(2, width, channels))
        self.nu = nn.Parameter(torch.zeros(2, width))
        if options.edge_attention:
            self.gamma = nn.Parameter(torch.zeros(2))
        if options.weigh_types:
            weights = (
                _TYPE_WEIGHTS
                | {"Text": similar.weight}
                | dict.fromkeys(similar.ignored, _NO_WEIGHT)
            )
            start = [weights.get(kind.label, _OTHER_TYPE_WEIGHT) for kind in node_types]
            own = _SELF_AND_SIMILAR - similar.weight
            self.register_buffer("prior", torch.tensor([*start, own]).log())
            self.shift = nn.Parameter(torch.zeros(channels))


class ReleasedVectors(nn.Module):
    """The weights of one layer's `ReleasedAttention`, which start as the authors' do."""

    def __init__(self, width: int, types: int, first: bool, generator: torch.Generator) -> None:
        super().__init__()

        def uniform(bound: float, *shape: int) -> nn.Parameter:
            values = torch.empty(types, *shape).uniform_(-bound, bound, generator=generator)
            return nn.Parameter(values)

        self.map = uniform(width**-0.5, TYPE_WIDTH, width)
        self.offset = uniform(width**-0.5, TYPE_WIDTH)
        self.mu = uniform(1, 2, TYPE_WIDTH)
        if first:
            spread = _RELEASED_GAIN * math.sqrt(2 / (width + 1))
            self.nu = nn.Parameter(spread * torch.randn(types, 2, width, generator=generator))


def _start_as_released(
    projection: Projection, bias: Tensor, first: bool, generator: torch.Generator
) -> None:
    bound = len(bias) ** -0.5
    bias.uniform_(-bound, bound, generator=generator)
    for matrix in projection.matrices:
        if first:
            nn.init.xavier_normal_(matrix, _RELEASED_GAIN, generator)
        else:
            nn.init.uniform_(matrix, -bound, bound, generator)


class Hgat(nn.Module, HgatEquations):
    """The equations, with weights that have gradients."""

    project1: Projection
    bias1: Tensor
    _whitening: Tensor | None

    def __init__(
        self,
        node_types: Sequence[NodeType],
        classes: int,
        options: NetworkOptions,
        generator: torch.Generator,
        multi_label: bool = False,
        similar: Neighbourhood = _ALL_SIMILAR,
    ) -> None:
        super().__init__()
        self.options = options
        self.classes, self.multi_label, self.limit = classes, multi_label, similar.limit
        # One matrix over the types' features side by side is the same as one for each type. So
        # these two variants differ from the others only from the second layer on.
        homogeneous = options.variant in HOMOGENEOUS
        # Section 3.3: an orphan class for each type that is not a text.
        outputs = classes + (options.orphans and not homogeneous) * (len(node_types) - 1)
        hidden, shared = options.hidden or hidden_for(classes), options.shared_projection
        widths = [kind.width for kind in node_types]
        for layer, out in enumerate([hidden] * (options.layers - 1) + [outputs], 1):
            one = shared or (layer > 1 and (homogeneous or options.shared_output))
            projection, bias = Projection(widths, out, one, generator), torch.zeros(out)
            attention: nn.Module
            if self.as_released:
                attention = ReleasedVectors(out, len(node_types), layer == 1, generator)
                _start_as_released(projection, bias, layer == 1, generator)
            else:
                attention = AttentionVectors(out, node_types, options, similar)
            self.add_module(f"project{layer}", projection)
            self.add_module(f"attend{layer}", attention)
            self.register_parameter(f"bias{layer}", nn.Parameter(bias))
            widths = [out] * len(node_types)
        whitening = None if similar.whitening is None else torch.from_numpy(similar.whitening)
        self.register_buffer("_whitening", whitening if shared else None, persistent=False)

    @property
    def device(self) -> torch.device:
        return self.bias1.device

    @property
    def backend(self) -> Backend:
        return TorchBackend(self.device)

    @property
    def weights(self) -> Mapping[str, Tensor]:
        return self.state_dict(keep_vars=True)

    def matrices(self, layer: int) -> dict[str, Tensor]:
        matrices = super().matrices(layer)
        if layer == 1 and self._whitening is not None:
            return {"0": self._whitening @ matrices["0"]}
        return matrices

    def absorb_whitening(self) -> None:
        """Make the whitening part of the first layer's matrix, which is then all that is saved."""
        self.project1.matrices[0].data, self._whitening = self.matrices(1)["0"].detach(), None

    def forward(
        self,
        inputs: Inputs | TextSums,
        blocks: Sequence[Block],
        noise: np.random.Generator | None = None,
    ) -> Tensor:
        """Return the logits of the last layer's receivers. `noise` turns dropout on."""
        drop: Dropout = no_dropout
        if noise is not None and self.options.dropout:
            drop = partial(dropout, in_256=math.floor(self.options.dropout * 256), noise=noise)
        sent = self.embed(inputs)
        for layer, block in enumerate(blocks[:-1], 1):
            sent = self.relay(layer, sent, block, drop)
        logits: Tensor = self.logits(sent, blocks[-1])
        return logits

    def neighbourhood(self, graph: Hin, nodes: Ints) -> tuple[Inputs | TextSums, list[Block]]:
        """Return what `forward` reads to score these nodes: features, and each layer's block."""
        graph.expand(np.unique(nodes), self.options.layers)
        blocks = [self.block(graph, nodes)]
        while len(blocks) < self.options.layers:
            blocks.insert(0, self.block(graph, blocks[0].nodes))
        # Edge attention compares the embeddings themselves.
        embeds = self.options.edge_attention or isinstance(
            graph.features(TEXT, nodes[:0]), np.ndarray
        )
        sums = None if embeds else TextSums.of(graph, blocks[0], self.backend)
        return sums or inputs_for(graph, blocks[0].nodes, self.backend), blocks
