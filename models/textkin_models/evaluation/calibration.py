"""Turns a network's scores into chances of being right."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from textkin_schema.arrays import Floats, Ints
from textkin_schema.records.reports import Calibration

_TINY = 1e-30
_NEAR_CERTAIN = 1e-6
# Later rounds add little where the shares differ, and amplify a model's bias where they do not.
_SHARE_ROUNDS = 3
# A few unlabelled texts say little, so each class starts with this many at its labelled share.
_PRIOR_TEXTS_PER_CLASS = 10
_LARGEST_CORRECTION = 10
# With even classes of this many labels each, the estimated log ratios varied by up to this much.
_MANY_LABELS, _VARIANCE_OF_BIAS = 40, 0.1
# As many texts as hold a fit at "no change". Without it, a fold with no mistake would give 100%.
_RESTRAINT = 2.0


def calibrated(scores: Floats, calibration: Calibration | None, multi_label: bool) -> Floats:
    if calibration is None:
        return scores
    logits = calibration.scale * (logits_of(scores, multi_label) + calibration.offsets)
    return _sigmoid(logits) if multi_label else _softmax(logits)


def share_ratios(unlabelled: Floats, sizes: Ints) -> Floats:
    """Each class's share of these texts, over its share of the labels, which `sizes` counts.

    This is the expectation-maximisation of Saerens, Latinne and Decaestecker (2002), cut short.
    """
    learnt = sizes / sizes.sum()
    prior, ratios = _PRIOR_TEXTS_PER_CLASS * len(learnt), np.ones(len(learnt))
    for _ in range(_SHARE_ROUNDS):
        found = _softmax(logits_of(unlabelled, False) + np.log(ratios)).sum(axis=0)
        ratios = (found / learnt + prior) / (len(unlabelled) + prior)
        ratios = ratios.clip(1 / _LARGEST_CORRECTION, _LARGEST_CORRECTION)
    return ratios


def offsets_for(ratios: Floats, sizes: Ints) -> Floats:
    """The correction for these ratios, less what a model's own bias could have caused."""
    offsets = np.log(ratios)
    # Half the labels give about twice the variance, and a weak class then looks like a rare one.
    bias = _VARIANCE_OF_BIAS * max(1, _MANY_LABELS / float(np.median(sizes)))
    shrunk: Floats = offsets * (1 - bias / max(offsets.var(), bias))
    return shrunk


def fit_scale(
    scores: Floats, classes: NDArray[np.bool_], offsets: Floats, weights: Floats
) -> float:
    """The temperature at which the top label's score best foretells whether it is right."""
    logits = logits_of(scores, False) + offsets
    right = classes[np.arange(len(classes)), logits.argmax(axis=1)]

    def top_score(values: Floats) -> Floats:
        best: Floats = _softmax(np.exp(values[0]) * logits).max(axis=1)
        return best

    return float(np.exp(_fit(top_score, 1, right, weights)[0]))


def fit_sigmoid(scores: Floats, right: NDArray[np.bool_], weights: Floats) -> Calibration:
    """Platt's scaling, of scores that each stand alone. It has one offset for them all."""
    logits = logits_of(scores, True)
    found = _fit(lambda v: _sigmoid(np.exp(v[0]) * (logits + v[1])), 2, right, weights)
    return Calibration(scale=np.exp(found[0]), offsets=[found[1]], texts=len(scores))


def at_same_rank(scores: Floats, others: Floats, weights: Floats) -> Floats:
    """For each score, the one that stands as high among the weighted `others`."""
    order = np.argsort(others, kind="stable")
    ranks = (np.argsort(np.argsort(scores, kind="stable")) + 0.5) / len(scores)
    shares = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    return np.interp(ranks, shares, others[order])


def precision_by_threshold(scores: Floats, chances: Floats, points: int = 200) -> Floats:
    """[2, lines]: rising lines, and the mean chance of the labels that score at least that."""
    order = np.argsort(scores, kind="stable")
    thresholds = np.unique(scores[order[np.linspace(0, len(order) - 1, points).astype(int)]])
    first = np.searchsorted(scores[order], thresholds)
    above = np.cumsum(chances[order][::-1])[::-1]
    return np.stack([thresholds, above[first] / (len(order) - first)])


def _fit(
    chances: Callable[[Floats], Floats], size: int, right: NDArray[np.bool_], weights: Floats
) -> Floats:
    # It is slow to import, and classifying never needs it.
    from scipy.optimize import minimize

    weights = weights / weights.mean()

    def loss(values: Floats) -> float:
        given = chances(values).clip(_NEAR_CERTAIN, 1 - _NEAR_CERTAIN)
        surprise = -np.log(np.where(right, given, 1 - given))
        return float(weights @ surprise + _RESTRAINT * values @ values)

    found: Floats = minimize(loss, np.zeros(size), bounds=[(-4, 4)] * size).x
    return found


def logits_of(scores: Floats, multi_label: bool) -> Floats:
    scores = scores.astype(np.float64)
    if multi_label:
        scores = scores.clip(_NEAR_CERTAIN, 1 - _NEAR_CERTAIN)
        scores /= 1 - scores
    logits: Floats = np.log(np.maximum(scores, _TINY))
    return logits


def _softmax(logits: Floats) -> Floats:
    raised: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
    raised /= raised.sum(axis=1, keepdims=True)
    return raised


def _sigmoid(logits: Floats) -> Floats:
    scores: Floats = np.exp(-np.logaddexp(0, -logits))
    return scores
