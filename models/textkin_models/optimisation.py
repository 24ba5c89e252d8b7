"""Gives both networks their dropout, their margin loss and a check for divergence."""

import numpy as np
import torch
from torch import Tensor

from textkin_schema.errors import InputError

_HIGH_MARGIN, _LOW_MARGIN = 0.9, 0.1
# The paper's Eq. 13 leaves this weight out, but its code has it: most classes are absent.
_ABSENT_WEIGHT = 0.25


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
