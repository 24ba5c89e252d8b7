"""Makes the parameters of a PathWalk to be trained. `equations.py` says how they are used."""

from __future__ import annotations

from typing import TYPE_CHECKING

import torch
from torch import nn

from textkin_models.backends.on_torch import TorchBackend
from textkin_models.pathwalk.equations import WalkEquations

if TYPE_CHECKING:
    from textkin_schema.options.pathwalk import WalkNetworkOptions


class PathWalk(nn.Module):
    """The network without its tables of word and edge embeddings, which are updated by rows."""

    def __init__(self, classes: int, options: WalkNetworkOptions, start: torch.Generator) -> None:
        super().__init__()
        self.options, d, hidden = options, options.width, options.hidden
        # Layers made on a real device would draw on torch's global generator.
        with torch.device("meta"):
            # W_e of Eq. 2, by blocks
            self.edge_own, self.edge_difference = nn.Linear(d, d), nn.Linear(d, d, bias=False)
            # W_v of Eq. 2
            self.word, self.word_norm = nn.Linear(2 * d, d), nn.LayerNorm(d)
            # W_o of Eq. 3, by blocks
            self.departure, self.arrival = (nn.Linear(d, d, bias=False) for _ in range(2))
            self.neighbour, self.neighbour_norm = nn.Linear(d, d), nn.LayerNorm(d)
            #: The placeholder stands for the edge that a 1-simplex lacks.
            self.placeholder = nn.Parameter(torch.empty(1, d))
            # W_1 and W_2 of Eq. 4
            self.attention, self.score = nn.Linear(d, d), nn.Linear(2 * d, 1)
            # Eq. 5: both directions of both layers
            self.lstms = nn.ModuleList(nn.LSTM(n, hidden) for n in (d, d, 2 * hidden, 2 * hidden))
            self.classifier = nn.Linear(2 * hidden, classes)
            if options.label_counts:
                self.leaning = nn.Linear((2 + options.ngrams) * classes, d, bias=False)
        self.to_empty(device="cpu")
        self._initialise(start)

    @torch.no_grad()
    def _initialise(self, start: torch.Generator) -> None:
        """Initialise the layers as torch would if they were not split into blocks."""

        def fill(layer: nn.Module, inputs: int) -> None:
            for parameter in layer.parameters():
                parameter.uniform_(-(inputs**-0.5), inputs**-0.5, generator=start)

        blocks = {self.edge_own: 2, self.edge_difference: 2}
        blocks |= dict.fromkeys([self.departure, self.neighbour, self.arrival], 3)
        self.placeholder.zero_()
        for layer in self.modules():
            if isinstance(layer, nn.LayerNorm):
                layer.reset_parameters()
            elif isinstance(layer, nn.Linear):
                fill(layer, layer.in_features * blocks.get(layer, 1))
            elif isinstance(layer, nn.LSTM):
                fill(layer, layer.hidden_size)

    @property
    def device(self) -> torch.device:
        return self.placeholder.device

    def equations(self) -> WalkEquations:
        """Return the equations on these very parameters, so that gradients reach them."""
        return WalkEquations(dict(self.named_parameters()), self.options, TorchBackend(self.device))
