"""Gives a training step its dropout, its learning rate and its update of the weights."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.adamax import adamax

if TYPE_CHECKING:
    from textkin_schema.options.pathwalk import WalkFitOptions

# The authors' code warms up from this share of the rate, and halves it after these epochs.
_WARM_START, _HALVINGS = 0.2, (3, 7, 13, 17, 31, 37, 41, 47)
_CONSTANTS: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0}
_MASK_STARTS = 1 << 20


def learning_rate(options: WalkFitOptions, epochs: float) -> float:
    """Return the rate for a step that comes after so many epochs."""
    if options.schedule == "constant":
        return options.learning_rate
    warmth = min(1, _WARM_START + (1 - _WARM_START) * epochs)
    return options.learning_rate * warmth * 0.5 ** bisect(_HALVINGS, epochs)


class Masks:
    """Cuts each dropout mask out of one long random mask, since drawing it anew is slow."""

    def __init__(self, rate: float, seed: int, device: torch.device) -> None:
        self._rate, self._seed, self._mask = rate, seed, torch.empty(0, device=device)

    def drop(self, values: Tensor, random: np.random.Generator) -> Tensor:
        start, size = int(random.integers(_MASK_STARTS)), values.numel()
        if start + size > len(self._mask):
            # A longer mask begins as the shorter did, so a resumed training gets the same masks.
            draws = np.random.default_rng(self._seed).random(_MASK_STARTS + 2 * size, np.float32)
            self._mask = torch.as_tensor(draws >= self._rate).to(self._mask) / (1 - self._rate)
        return values * self._mask[start : start + size].view(values.shape)


class Optimiser:
    """Adam or Adamax, which can update some rows of a table and leave the others as they are."""

    def __init__(self, weights: Mapping[str, Tensor], options: WalkFitOptions) -> None:
        self._weights, self._options, self.steps = weights, options, 0
        #: Adamax keeps the gradients' decaying maximum in place of their mean square.
        self.means, self.squares = (
            {name: torch.zeros_like(weight) for name, weight in weights.items()} for _ in range(2)
        )

    @torch.no_grad()
    def step(
        self, gradients: Mapping[str, Tensor], rows: Mapping[str, Tensor], rate: float
    ) -> None:
        """Update the weights. A table's gradient is for the distinct rows that `rows` gives it."""
        groups, clip = (self._weights, self.means, self.squares), self._options.clip
        weights, means, squares = taken = [
            [group[n].index_select(0, rows[n]) if n in rows else group[n] for n in gradients]
            for group in groups
        ]
        clipped = [gradient.clamp(-clip, clip).contiguous() for gradient in gradients.values()]
        steps = list(weights[0].new_full([len(weights)], self.steps))
        if self._options.optimiser == "adamax":
            adamax(weights, clipped, means, squares, steps, False, lr=rate, **_CONSTANTS)
        else:
            plain: dict[str, Any] = _CONSTANTS | {"amsgrad": False, "maximize": False}
            adam(weights, clipped, means, squares, [], steps, fused=True, lr=rate, **plain)
        for group, parts in zip(groups, taken, strict=True):
            for name, part in zip(gradients, parts, strict=True):
                if name in rows:
                    group[name].index_copy_(0, rows[name], part)
        self.steps += 1
