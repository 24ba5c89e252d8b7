"""Fits a few parameters to yes-or-no outcomes, and says how uncertain they are."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from textkin_schema.arrays import Floats

NEAR_CERTAIN = 1e-6
_STEP, _FARTHEST = 1e-4, 8


class Posterior(NamedTuple):
    """Laplace's approximation: a normal distribution around the likeliest parameters."""

    mean: Floats
    covariance: Floats

    def draws(self, count: int, seed: int) -> Floats:
        random = np.random.default_rng(seed)
        return random.multivariate_normal(self.mean, self.covariance, count, method="cholesky")


def effective(weights: Floats) -> Floats:
    """Scale weights to sum to Kish's effective number, since uneven ones tell less."""
    scaled: Floats = weights * weights.sum() / (weights @ weights)
    return scaled


def fit_posterior(
    chances: Callable[[Floats], Floats],
    outcomes: NDArray[np.bool_],
    weights: Floats,
    prior_mean: ArrayLike,
    prior_spread: ArrayLike,
) -> Posterior:
    """`chances` gives each outcome's chance under some parameters, whose priors are normal."""
    # The optimiser is slow to import, and classifying never needs it.
    from scipy.optimize import minimize

    mean, spread = np.broadcast_arrays(np.asarray(prior_mean, float), prior_spread)

    def given(standard: Floats) -> Floats:
        return chances(mean + spread * standard).clip(NEAR_CERTAIN, 1 - NEAR_CERTAIN)

    def loss(standard: Floats) -> float:
        found = given(standard)
        surprise = -np.log(np.where(outcomes, found, 1 - found))
        return float(weights @ surprise + standard @ standard / 2)

    size = len(mean)
    best = minimize(loss, np.zeros(size), bounds=[(-_FARTHEST, _FARTHEST)] * size).x
    found = given(best)
    slopes = np.array([given(best + step) - found for step in _STEP * np.eye(size)]) / _STEP
    information = slopes * (weights / (found * (1 - found))) @ slopes.T + np.eye(size)
    return Posterior(mean + spread * best, np.linalg.inv(information) * np.outer(spread, spread))
