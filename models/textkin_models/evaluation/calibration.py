"""Turns a network's scores into chances of being right, with junk counted."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from textkin_models.evaluation import junk, precision
from textkin_models.evaluation.logits import as_scores, logits_of
from textkin_models.evaluation.multilabel import decide
from textkin_models.evaluation.posterior import Posterior, effective, fit_posterior
from textkin_models.evaluation.precision import Given
from textkin_models.evaluation.shares import FEWEST_SAMPLED, Correction
from textkin_schema.arrays import Floats
from textkin_schema.examples import Scored
from textkin_schema.options.abstain import UNREAD_LANGUAGE
from textkin_schema.records.reports import Calibration, Estimate

# Without this prior on "no change", a fold with no mistake would give scores of 100%.
_PRIOR_SPREAD = 0.5
# What an encoder makes of a language that it cannot read is little better than a guess.
_CHANCE_IF_UNREAD = 0.2


class HeldOut(NamedTuple):
    """Scores of labelled texts and of unlabelled ones, from networks that learnt from neither."""

    scores: Floats
    novelty: Floats
    classes: NDArray[np.bool_]
    #: A text stands for more of the unlabelled ones if its class is commoner among them.
    weights: Floats
    #: These are [networks, texts, classes] and [networks, texts].
    unlabelled_scores: Floats
    unlabelled_novelty: Floats

    @classmethod
    def of_one_model(
        cls,
        labelled: Scored,
        classes: NDArray[np.bool_],
        unlabelled: Scored,
        correction: Correction | None,
    ) -> Self:
        """Take a model's scores of its dev texts, and correct them as its answers will be."""
        own, others = labelled.scores, unlabelled.scores
        weights: Floats = np.ones(len(classes))
        if correction:
            shift = Calibration(offsets=correction.offsets.tolist())
            own, others = calibrated(own, shift, False), calibrated(others, shift, False)
            weights = effective(classes @ correction.weights)
        novelty, other_novelty = junk.novelty_of(labelled), junk.novelty_of(unlabelled)
        return cls(own, novelty, classes, weights, others[None], other_novelty[None])


class Calibrated(NamedTuple):
    """A model's calibration, with its thresholds and its precision curves."""

    calibration: Calibration | None
    #: The thresholds are on the calibrated scale, and choose the same labels as before.
    thresholds: Floats | None
    precisions: Floats = precision.NO_CURVES


def calibrate(
    held: HeldOut | None,
    unlabelled: Scored | None,
    names: Sequence[str],
    correction: Correction | None,
    thresholds: Floats | None = None,
    sampled_share: float = 1,
) -> Calibrated:
    """Fit a calibration. The scores in `held` have had their own correction for shares.

    `unlabelled` stands for `sampled_share` of the unlabelled texts. The others are no junk.
    """
    several, found = thresholds is not None, Calibration(offsets=[0] * len(names))
    if correction:
        found.offsets = correction.offsets.tolist()
        found.shares = dict(zip(names, correction.shares.tolist(), strict=True))
    if held is None or len(held.scores) < precision.FEWEST_HELD_OUT:
        # Only novelty counts, since an uncalibrated score's doubt has no known scale.
        found.junk = [*junk.PRIOR.mean[:2].tolist(), 0]
        return Calibrated(found, thresholds)

    found.texts, shift = len(held.scores), 0.0
    if thresholds is None:
        found.scale = _fit_scale(held)
    else:
        found.scale, shift = _fit_platt(held)
        found.offsets = [shift] * len(names)
        thresholds = calibrated(thresholds[None], found, True)[0]
    of_folds = Calibration(scale=found.scale, offsets=[shift])
    tried = calibrated(held.scores, of_folds, several)

    scores, novelty, posterior = tried, held.novelty, junk.PRIOR
    sampled = unlabelled is not None and len(unlabelled.scores) >= FEWEST_SAMPLED
    if unlabelled and sampled:
        scores, novelty = calibrated(unlabelled.scores, found, several), junk.novelty_of(unlabelled)
        others = calibrated(np.vstack(list(held.unlabelled_scores)), of_folds, several)
        posterior = junk.fit_junk(
            junk.signs_of_junk(tried, held.novelty),
            held.weights,
            junk.signs_of_junk(others, held.unlabelled_novelty.ravel()),
            repeats=len(held.unlabelled_scores),
        )
    found.junk = posterior.mean.tolist()
    fitting = _chances_of_fitting(junk.signs_of_junk(scores, novelty), posterior)
    if sampled:
        shares = sampled_share * (1 - fitting.mean(axis=1))
        low, high = np.quantile(shares[1:], [0.025, 0.975])
        found.junk_share = Estimate(value=shares[0], low=low, high=high)

    own, other = (np.nonzero(decide(one, thresholds, True)) for one in (tried, scores))
    curves = precision.precision_curves(
        Given(tried[own], own[1]),
        held.classes[own],
        held.weights[own[0]],
        Given(scores[other], other[1]),
        fitting[:, other[0]],
        len(names),
    )
    return Calibrated(found, thresholds, curves)


def calibrated(scores: Floats, calibration: Calibration | None, multi_label: bool) -> Floats:
    """Return each label's chance of being right, given that the text fits some label."""
    if calibration is None:
        return scores
    logits = logits_of(scores, multi_label) + calibration.offsets
    return as_scores(calibration.scale * logits, multi_label)


def with_junk(scores: Floats, scored: Scored, calibration: Calibration | None) -> Floats:
    """Multiply the calibrated `scores` of these texts by the chance that they fit some label."""
    if not (calibration and calibration.junk):
        return scores
    signs = junk.signs_of_junk(scores, junk.novelty_of(scored))
    fitting = junk.chance_of_fitting(signs, np.array(calibration.junk))
    fitting *= np.where(scored.flags.get(UNREAD_LANGUAGE, False), _CHANCE_IF_UNREAD, 1)
    return scores * fitting[:, None]


def _chances_of_fitting(signs: Floats, posterior: Posterior) -> Floats:
    """Return each text's chance at the likeliest weights, and then for each draw of them."""
    weights = np.vstack([posterior.mean, posterior.draws(precision.DRAWS, seed=1)])
    return junk.chance_of_fitting(signs, weights.T).T


def _fit_scale(held: HeldOut) -> float:
    """Return the temperature at which the top label's score best foretells whether it is right."""
    logits = logits_of(held.scores, False)
    right = held.classes[np.arange(len(logits)), logits.argmax(axis=1)]

    def top_score(values: Floats) -> Floats:
        best: Floats = as_scores(np.exp(values[0]) * logits, False).max(axis=1)
        return best

    return float(np.exp(fit_posterior(top_score, right, held.weights, [0], _PRIOR_SPREAD).mean[0]))


def _fit_platt(held: HeldOut) -> tuple[float, float]:
    """Return one slope and one offset for all of a multi-label model's scores."""
    logits = logits_of(held.scores.ravel(), True)

    def chances(values: Floats) -> Floats:
        return as_scores(np.exp(values[0]) * (logits + values[1]), True)

    right, weights = held.classes.ravel(), np.ones(len(logits))
    slope, offset = fit_posterior(chances, right, weights, [0, 0], _PRIOR_SPREAD).mean
    return float(np.exp(slope)), float(offset)
