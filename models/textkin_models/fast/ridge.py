"""Fits ridge regression to a model's own scores, for the student and for word smoothing."""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

from textkin_schema.arrays import Floats

RIDGE = 1.0

# Below this, one small score is as good as another, and not worth fitting.
_FLOOR = 0.1
_TOLERANCE, _MOST_ROUNDS = 0.003, 100


def damped_logits(scores: Floats, multi_label: bool) -> Floats:
    logits: Floats = np.log(scores + _FLOOR)
    logits -= np.log(1 - scores + _FLOOR) if multi_label else logits.mean(1, keepdims=True)
    return logits


def solve_dual(kernel: Callable[[Floats], Floats], targets: Floats) -> Floats:
    """Return a dual weight for each text and class. `kernel` multiplies such weights by X Xᵀ.

    This form needs no matrix of all the texts' features. It leaves the bias free.
    """
    # These solvers are slow to import, and classifying never needs them.
    from scipy.sparse.linalg import LinearOperator, cg

    def times(flat: Floats) -> Floats:
        duals = flat.reshape(targets.shape)
        fitted = kernel(duals)
        product: Floats = (fitted - fitted.mean(axis=0) + RIDGE * duals).ravel()
        return product

    operator = LinearOperator((targets.size, targets.size), times, dtype=np.float32)
    wanted = (targets - targets.mean(axis=0)).ravel().astype(np.float32)
    duals: Floats = cg(operator, wanted, rtol=_TOLERANCE, maxiter=_MOST_ROUNDS)[0]
    return duals.reshape(targets.shape)


def sharpness(logits: Floats, scores: Floats, multi_label: bool) -> float:
    """Return the factor that makes fitted logits as sure as the scores, after the damping."""
    from scipy.optimize import minimize_scalar

    def cross_entropy(scale: float) -> float:
        scaled = scale * logits
        total = np.logaddexp(0, scaled) if multi_label else logsumexp(scaled, axis=1)
        return float(total.sum(dtype=np.float64) - (scores * scaled).sum(dtype=np.float64))

    return float(minimize_scalar(cross_entropy, bounds=(0.5, 10), options={"xatol": 0.01}).x)
