"""Gives the networks an optimiser, dropout, a margin loss and a check for divergence."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from textkin_schema.errors import InputError

_HIGH_MARGIN, _LOW_MARGIN = 0.9, 0.1
# The paper's Eq. 13 leaves this weight out, but its code has it: most classes are absent.
_ABSENT_WEIGHT = 0.25


class Adam:
    """Adam takes the steps of `torch.optim.Adam`, whose class spends a second on importing Dynamo.

    Each group is some weights, and their weight decay.
    """

    def __init__(self, groups: Iterable[tuple[Iterable[Tensor], float]], rate: float) -> None:
        self._rate = rate
        self._groups = [
            ([(w, torch.zeros_like(w), torch.zeros_like(w), _count_for(w)) for w in weights], decay)
            for weights, decay in groups
        ]

    def zero_grad(self) -> None:
        for states, _ in self._groups:
            for weight, *_ in states:
                weight.grad = None

    @torch.no_grad()
    def step(self) -> None:
        for states, decay in self._groups:
            if used := [(w.grad, w, *rest) for w, *rest in states if w.grad is not None]:
                gradients, weights, means, squares, counts = map(list, zip(*used, strict=True))
                adam(
                    *(weights, gradients, means, squares, [], counts),
                    fused=True,
                    amsgrad=False,
                    beta1=0.9,
                    beta2=0.999,
                    lr=self._rate,
                    weight_decay=decay,
                    eps=1e-8,
                    maximize=False,
                )


def _count_for(weight: Tensor) -> Tensor:
    return torch.zeros((), dtype=torch.float32, device=weight.device)


def dropout(values: Tensor, in_256: int, noise: np.random.Generator) -> Tensor:
    """Drop about `in_256` of every 256 values, and scale the others up."""
    # numpy's bytes are the same on every device, leave torch's global state alone, and are quicker.
    dropped = min(in_256, 255)
    draws = np.frombuffer(noise.bytes(values.numel()), np.uint8).reshape(values.shape)
    kept = torch.as_tensor(draws >= dropped, device=values.device)
    return values * (kept * (256 / (256 - dropped)))


def margin_loss(logits: Tensor, present: Tensor) -> Tensor:
    """Return each text's loss by HGAT's Eq. 11 and 13. `present` is [texts, classes] of 0 or 1."""
    scores = logits.sigmoid()
    missed, stray = (_HIGH_MARGIN - scores).relu(), (scores - _LOW_MARGIN).relu()
    return (present * missed.square() + _ABSENT_WEIGHT * (1 - present) * stray.square()).sum(1)


def require_finite(loss: Tensor) -> None:
    if not loss.isfinite():
        raise InputError(
            "Training diverged: the loss is not a number, so no model was saved. "
            "Try a lower learning_rate."
        )
