"""Early stopping for HGAT."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

import numpy as np

from textkin_models.hgat.network import Hgat
from textkin_models.hgat.scoring import Scorer
from textkin_schema.arrays import Hin, Labelled

if TYPE_CHECKING:
    from textkin_schema.options.hgat import FitOptions

# Scoring the dev texts costs about half as much as a step.
_STEPS_PER_LOOK = 5
_LOSS_LEFT_WHEN_LEARNT = 0.25


class BestStep:
    """Keeps the weights that score dev texts best.

    The measure is the squared error of the scores. On a few dozen texts accuracy moves in jumps,
    and cross-entropy turns up long before the answers get worse. On a hard task the error favours a
    network that is unsure of everything, so steps count only once the labels have been learnt.
    """

    def __init__(self, network: Hgat, graph: Hin, dev: Labelled, options: FitOptions) -> None:
        self._network, self._graph, self._dev, self._options = network, graph, dev, options
        self._error, self._step = np.inf, 0
        self._first_loss, self._learnt = 0.0, False
        self._weights = copy.deepcopy(network.state_dict())

    def should_stop(self, step: int, last: int, loss: float) -> bool:
        self._first_loss = self._first_loss or loss
        self._learnt |= loss < _LOSS_LEFT_WHEN_LEARNT * self._first_loss
        if step < last and (step % _STEPS_PER_LOOK or not self._learnt):
            return False
        scores = Scorer(self._network, self._graph, self._options.smoothing).stored(self._dev.nodes)
        error = np.square(scores - self._dev.classes).sum()
        if error < self._error:
            self._error, self._step = error, step
            self._weights = copy.deepcopy(self._network.state_dict())
        return step - self._step >= self._options.patience

    def restore(self) -> None:
        self._network.load_state_dict(self._weights)
        self._step = 0
