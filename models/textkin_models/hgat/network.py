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
from textkin_models.hgat.blocks import Block, Inputs, Neighbourhood
from textkin_models.hgat.equations import HgatEquations
from textkin_models.hgat.sizing import hidden_for
from textkin_models.optimisation import dropout
from textkin_schema.arrays import NodeType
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


class Hgat(nn.Module, HgatEquations):
    """The equations, with weights that have gradients."""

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
        homogeneous = options.variant in ("gcn-hin", "gat-hin")
        # Section 3.3: an orphan class for each type that is not a text.
        outputs = classes + (options.orphans and not homogeneous) * (len(node_types) - 1)
        hidden, shared = options.hidden or hidden_for(classes), options.shared_projection
        self.project1 = Projection([kind.width for kind in node_types], hidden, shared, generator)
        self.attend1 = AttentionVectors(hidden, node_types, options, similar)
        self.project2 = Projection(
            [hidden] * len(node_types), outputs, shared or homogeneous, generator
        )
        self.attend2 = AttentionVectors(outputs, node_types, options, similar)
        self.bias1 = nn.Parameter(torch.zeros(hidden))
        self.bias2 = nn.Parameter(torch.zeros(outputs))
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
        self, inputs: Inputs, first: Block, second: Block, noise: np.random.Generator | None = None
    ) -> Tensor:
        """Return logits of the second block's receivers. `noise` turns dropout on."""
        drop: Dropout = no_dropout
        if noise is not None and self.options.dropout:
            drop = partial(dropout, in_256=math.floor(self.options.dropout * 256), noise=noise)
        relayed = self.relay(self.embed(inputs), first, second.types, drop)
        logits: Tensor = self.logits(relayed, second)
        return logits
