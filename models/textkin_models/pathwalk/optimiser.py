"""Adam for PathWalk. Of the embeddings, a step touches only the rows that its batch used."""

from __future__ import annotations

import math
from collections.abc import Mapping

import torch
from torch import Tensor

from textkin_schema.arrays import Ints

_BETAS, _EPSILON = (0.9, 0.999), 1e-8


class RowAdam:
    """`torch.optim.SparseAdam`'s rule, without sparse tensors and with its state in plain view."""

    def __init__(self, weights: Mapping[str, Tensor], rate: float, clip: float) -> None:
        self._weights, self._rate, self._clip = weights, rate, clip
        self.means = {name: torch.zeros_like(value) for name, value in weights.items()}
        self.squares = {name: torch.zeros_like(value) for name, value in weights.items()}
        self.steps = 0

    @torch.no_grad()
    def step(self, gradients: Mapping[str, Tensor], rows: Mapping[str, Ints]) -> None:
        """A weight named in `rows` has a gradient for only those rows, which must be distinct."""
        self.steps += 1
        first, second = (1 - beta**self.steps for beta in _BETAS)
        size = self._rate * math.sqrt(second) / first
        for name, gradient in gradients.items():
            weight, means, squares = self._weights[name], self.means[name], self.squares[name]
            gradient = gradient.clamp(-self._clip, self._clip)
            if name in rows:
                index = torch.as_tensor(rows[name], device=weight.device)
                mean, square = means.index_select(0, index), squares.index_select(0, index)
                weight.index_add_(0, index, _direction(mean, square, gradient), alpha=-size)
                means.index_copy_(0, index, mean)
                squares.index_copy_(0, index, square)
            else:
                weight.add_(_direction(means, squares, gradient), alpha=-size)


def _direction(mean: Tensor, square: Tensor, gradient: Tensor) -> Tensor:
    """Also brings the two moments up to date."""
    mean.lerp_(gradient, 1 - _BETAS[0])
    square.mul_(_BETAS[1]).addcmul_(gradient, gradient, value=1 - _BETAS[1])
    return mean / square.sqrt().add_(_EPSILON)
