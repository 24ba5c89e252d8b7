"""Finds the thresholds at which a precision can be promised, with junk counted."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from textkin_models.evaluation.logits import logits_of
from textkin_models.evaluation.posterior import fit_posterior
from textkin_schema.arrays import Floats, Ints
from textkin_schema.errors import InputError
from textkin_schema.options.abstain import AbstainOptions

FEWEST_HELD_OUT = 10
DRAWS = 200
NO_CURVES: Floats = np.empty((2, 0))

_POINTS = 200
#: The promised precision is this quantile of the posterior.
_RISK = 0.05
# These are the priors of Platt's log slope and offset, and the log odds that a sure label is wrong.
_PRIOR_MEAN, _PRIOR_SPREAD = (0.1, 0, -6), (0.15, 0.4, 1)
# A class's own mistakes count as much as the other classes' once this many are expected of it.
_MISTAKES_FOR_HALF_TRUST = 2
#: A class's threshold is raised if its expected precision is this far under the target.
_CLASS_SLACK = 0.05


class Given(NamedTuple):
    """Labels that a model gave, with their scores among the texts that fit a label."""

    scores: Floats
    columns: Ints


class Thresholds(NamedTuple):
    """The score that any label needs, and that each class needs, which may be higher."""

    common: float
    by_class: Floats


def precision_curves(
    tried: Given,
    right: NDArray[np.bool_],
    weights: Floats,
    given: Given,
    fitting: Floats,
    classes: int,
) -> Floats:
    """Return rising thresholds, the precision promised at each, and each class's expected one.

    `tried` are held-out texts' labels, and `given` those of a sample of the unlabelled texts.
    `fitting` has the chances that the latter are not junk: at best guess, and then for each draw.
    """

    def chances(values: Floats, scores: Floats = tried.scores) -> Floats:
        slope, offset, wrong = values
        found: Floats = expit(np.exp(slope) * logits_of(scores, True) + offset) * expit(-wrong)
        return found

    posterior = fit_posterior(chances, right, weights, _PRIOR_MEAN, _PRIOR_SPREAD)
    # A model is surer of itself than its folds were, and not always more often right. So a label
    # is trusted no more than the held-out ones that ranked as high.
    alike = np.minimum(given.scores, at_same_rank(given.scores, tried.scores, weights))
    scores = given.scores * fitting[0]
    order = np.argsort(-scores, kind="stable")
    thresholds = np.unique(np.quantile(scores, np.linspace(0, 1, _POINTS), method="lower"))
    last = np.searchsorted(-scores[order], -thresholds, side="right") - 1

    def above(values: Floats) -> Floats:
        sums: Floats = values[..., order].cumsum(axis=-1)[..., last]
        return sums

    drawn = np.array([chances(values, alike) for values in posterior.draws(DRAWS, seed=0)])
    promised = np.quantile(above(drawn * fitting[1:]) / (last + 1), _RISK, axis=0)

    made, expected = (
        np.bincount(tried.columns, mistakes, classes) + _MISTAKES_FOR_HALF_TRUST
        for mistakes in (~right, 1 - chances(posterior.mean))
    )
    wrong = (1 - chances(posterior.mean, alike)) * (made / expected)[given.columns]
    members = (given.columns == np.arange(classes)[:, None]).astype(np.float32)
    sizes = above(members)
    by_class = above(members * (1 - wrong).clip(0) * fitting[0]) / np.maximum(sizes, 1)
    # Above a class's surest label in the sample, nothing is known but the score itself.
    return np.vstack([thresholds, promised, np.where(sizes > 0, by_class, thresholds)])


def thresholds_for(
    abstain: AbstainOptions, curves: Floats, held_out: int, classes: int
) -> Thresholds | None:
    """Return the scores that labels need. The curves were fitted on `held_out` texts."""
    least, target = abstain.min_score, abstain.target_precision
    if target is None:
        return None if least is None else Thresholds(least, np.full(classes, least))
    if not curves.size:
        raise InputError(
            "--target-precision needs calibrated scores, and this model has none. They come from "
            f"cross-validation: label {FEWEST_HELD_OUT} texts or more, two or more of each class, "
            "and train without --no-evaluate. Or set the line yourself with --min-score."
        )
    thresholds, promised, by_class = np.append(0, curves[0, 1:]), curves[1], curves[2:]
    if promised.max() < target:
        raise InputError(_out_of_reach(target, float(promised.max()), held_out))
    first = int(np.argmax(promised >= target))
    common = max(float(thresholds[first]), least or 0)
    reaching = by_class[:, first:] >= target - _CLASS_SLACK
    own = np.where(reaching.any(axis=1), thresholds[first:][reaching.argmax(axis=1)], 1)
    # A model of format 1 has no curves for its classes.
    return Thresholds(common, np.maximum(own if len(own) else np.zeros(classes), common))


def at_same_rank(scores: Floats, others: Floats, weights: Floats) -> Floats:
    """Return, for each score, the value of the same quantile among the weighted `others`."""
    order = np.argsort(others, kind="stable")
    ranks = (np.argsort(np.argsort(scores, kind="stable")) + 0.5) / len(scores)
    shares = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    return np.interp(ranks, shares, others[order])


def _out_of_reach(target: float, best: float, held_out: int) -> str:
    fault = (
        f"This model cannot promise a precision of {target:g}. The most that it can promise is "
        f"{math.floor(best * 1000) / 1000:g}. Ask for less"
    )
    if target == 1:
        return f"{fault}."
    # The bound on the share of mistakes falls about as the square root of the labels.
    more = held_out * (((1 - best) / (1 - target)) ** 2 - 1)
    return f"{fault}, or label about {float(f'{max(more, 10):.1g}'):,.0f} more texts."
