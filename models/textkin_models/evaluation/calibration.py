"""Turns a network's scores into chances of being right, and finds a precision's threshold."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from textkin_models.evaluation.multilabel import decide
from textkin_schema.arrays import Floats, Ints
from textkin_schema.errors import InputError
from textkin_schema.options.abstain import AbstainOptions
from textkin_schema.records.reports import Calibration

_CURVE_POINTS = 200
_TINY = 1e-30
_NEAR_CERTAIN = 1e-6
# Later rounds add little where the shares differ, and amplify a model's bias where they do not.
_SHARE_ROUNDS = 3
# A few unlabelled texts say little, so each class starts with this many at its labelled share.
_PRIOR_TEXTS_PER_CLASS = 10
_LARGEST_CORRECTION = 10
# With even classes of this many labels each, the estimated log ratios varied by up to this much.
_MANY_LABELS, _VARIANCE_OF_BIAS = 40, 0.1
# The prior on "no change" weighs this many texts, or a fold with no mistake would give 100%.
_RESTRAINT = 2.0

#: This many unlabelled texts show the classes' shares, and how many labels pass each threshold.
SAMPLE = 4000
_FEWEST_SAMPLED = 100
_FEWEST_HELD_OUT = 10


class HeldOut(NamedTuple):
    """Scores of labelled texts, from a network that has not learnt from them."""

    scores: Floats
    classes: NDArray[np.bool_]


class Calibrated(NamedTuple):
    """A model's calibration, with its thresholds and its precision curve."""

    calibration: Calibration | None
    #: The thresholds are on the calibrated scale, and choose the same labels as before.
    thresholds: Floats | None
    #: This is the curve that `precision_by_threshold` gives. It is empty if nothing was held out.
    precisions: Floats


def calibrate(
    held: HeldOut | None,
    unlabelled: Floats,
    names: Sequence[str],
    sizes: Ints | None,
    thresholds: Floats | None = None,
) -> Calibrated:
    """Fit a calibration. With `sizes`, each class's number of labels, correct for its share."""
    offsets: Floats = np.zeros(len(names))
    several, found = thresholds is not None, None
    if sizes is not None and not several and len(unlabelled) >= _FEWEST_SAMPLED:
        ratios = share_ratios(unlabelled, sizes)
        shares = dict(zip(names, (sizes * ratios / (sizes @ ratios)).tolist(), strict=True))
        offsets = offsets_for(ratios, sizes)
        found = Calibration(offsets=offsets.tolist(), shares=shares)
    if held is None or len(held.scores) < _FEWEST_HELD_OUT:
        return Calibrated(found, thresholds, np.empty((2, 0)))

    # A held-out text stands for more of the others if its class is commoner among them.
    weights: Floats = np.ones(len(held.scores)) if several else np.exp(offsets) @ held.classes.T
    if thresholds is None:
        found = found or Calibration(offsets=offsets.tolist())
        found.scale = fit_scale(held.scores, held.classes, offsets, weights)
    else:
        found = fit_sigmoid(held.scores.ravel(), held.classes.ravel(), np.ones(held.scores.size))
        found.offsets *= len(names)
        thresholds = calibrated(thresholds[None], found, True)[0]
    found.texts = len(held.scores)

    def given(raw: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        scores = calibrated(raw, found, several)
        chosen = decide(scores, thresholds, at_least_one=True)
        return scores[chosen], chosen

    tried, chosen = given(held.scores)
    weights = weights[np.nonzero(chosen)[0]]
    scores = given(unlabelled)[0] if len(unlabelled) >= _FEWEST_SAMPLED else tried
    # A model is surer of itself than its folds were, and not always more often right. So a label
    # is trusted no more than the held-out ones that ranked as high.
    by_score = fit_sigmoid(tried, held.classes[chosen], weights)
    by_rank = calibrated(at_same_rank(scores, tried, weights), by_score, True)
    chances = np.minimum(scores, by_rank)
    return Calibrated(found, thresholds, precision_by_threshold(scores, chances))


def threshold_for(abstain: AbstainOptions, precisions: Floats) -> float | None:
    """Return the score that a label needs."""
    if abstain.target_precision is None:
        return abstain.min_score
    if not precisions.size:
        raise InputError(
            "--target-precision needs calibrated scores, and this model has none. They come from "
            f"cross-validation: label {_FEWEST_HELD_OUT} texts or more, two or more of each class, "
            "and train without --no-evaluate. Or set the line yourself with --min-score."
        )
    scores, reached = precisions
    if not (reaching := np.flatnonzero(reached >= abstain.target_precision)).size:
        raise InputError(
            f"This model cannot reach a precision of {abstain.target_precision:g}. Even its surest "
            f"answers are right about {np.floor(reached.max() * 1000) / 1000:g} of the time. "
            "Ask for less, or label more texts."
        )
    return max(float(scores[reaching[0]]) if reaching[0] else 0.0, abstain.min_score or 0)


def calibrated(scores: Floats, calibration: Calibration | None, multi_label: bool) -> Floats:
    if calibration is None:
        return scores
    logits = calibration.scale * (logits_of(scores, multi_label) + calibration.offsets)
    return _sigmoid(logits) if multi_label else _softmax(logits)


def share_ratios(unlabelled: Floats, sizes: Ints) -> Floats:
    """Return each class's share of these texts, over its share of the labels, which `sizes` counts.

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
    """Return the correction for these ratios, less what a model's own bias could have caused."""
    offsets = np.log(ratios)
    # Half the labels give about twice the variance, and a weak class then looks like a rare one.
    bias = _VARIANCE_OF_BIAS * max(1, _MANY_LABELS / float(np.median(sizes)))
    shrunk: Floats = offsets * (1 - bias / max(offsets.var(), bias))
    return shrunk


def fit_scale(
    scores: Floats, classes: NDArray[np.bool_], offsets: Floats, weights: Floats
) -> float:
    """Return the temperature at which the top label's score best foretells whether it is right."""
    logits = logits_of(scores, False) + offsets
    right = classes[np.arange(len(classes)), logits.argmax(axis=1)]

    def top_score(values: Floats) -> Floats:
        best: Floats = _softmax(np.exp(values[0]) * logits).max(axis=1)
        return best

    return float(np.exp(_fit(top_score, 1, right, weights)[0]))


def fit_sigmoid(scores: Floats, right: NDArray[np.bool_], weights: Floats) -> Calibration:
    """Fit Platt's scaling to independent scores, with one offset for them all."""
    logits = logits_of(scores, True)
    found = _fit(lambda v: _sigmoid(np.exp(v[0]) * (logits + v[1])), 2, right, weights)
    return Calibration(scale=np.exp(found[0]), offsets=[found[1]], texts=len(scores))


def at_same_rank(scores: Floats, others: Floats, weights: Floats) -> Floats:
    """Return, for each score, the value of the same quantile among the weighted `others`."""
    order = np.argsort(others, kind="stable")
    ranks = (np.argsort(np.argsort(scores, kind="stable")) + 0.5) / len(scores)
    shares = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    return np.interp(ranks, shares, others[order])


def precision_by_threshold(scores: Floats, chances: Floats) -> Floats:
    """Return rising thresholds, and the mean chance of the labels that reach each: [2, points]."""
    order = np.argsort(scores, kind="stable")
    thresholds = np.unique(scores[order[np.linspace(0, len(order) - 1, _CURVE_POINTS).astype(int)]])
    first = np.searchsorted(scores[order], thresholds)
    above = np.cumsum(chances[order][::-1])[::-1]
    return np.stack([thresholds, above[first] / (len(order) - first)])


def _fit(
    chances: Callable[[Floats], Floats], size: int, right: NDArray[np.bool_], weights: Floats
) -> Floats:
    # The optimiser is slow to import, and classifying never needs it.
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
