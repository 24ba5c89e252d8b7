"""Fits a model's calibration, and finds the score at which it reaches a precision."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from textkin_models.evaluation import calibration as maths
from textkin_models.evaluation.multilabel import decide
from textkin_schema.arrays import Floats, Ints
from textkin_schema.errors import InputError
from textkin_schema.options.abstain import AbstainOptions
from textkin_schema.records.reports import Calibration

#: The unlabelled texts that show the classes' shares, and how many labels pass each line.
SAMPLE = 4000
_FEWEST_SAMPLED = 100
_FEWEST_HELD_OUT = 10


class HeldOut(NamedTuple):
    """Scores of labelled texts, from a network that has not learnt from them."""

    scores: Floats
    classes: NDArray[np.bool_]


class Calibrated(NamedTuple):
    calibration: Calibration | None
    #: On the calibrated scale. They choose the same labels as before.
    thresholds: Floats | None
    #: As `precision_by_line` gives them. There are none if nothing was held out.
    precisions: Floats


def calibrate(
    held: HeldOut | None,
    unlabelled: Floats,
    names: Sequence[str],
    sizes: Ints | None,
    thresholds: Floats | None = None,
) -> Calibrated:
    """`sizes` has each class's number of labels, if scores are to be corrected for its share."""
    offsets: Floats = np.zeros(len(names))
    several, found = thresholds is not None, None
    if sizes is not None and not several and len(unlabelled) >= _FEWEST_SAMPLED:
        ratios = maths.share_ratios(unlabelled, sizes)
        shares = dict(zip(names, (sizes * ratios / (sizes @ ratios)).tolist(), strict=True))
        offsets = maths.offsets_for(ratios, sizes)
        found = Calibration(offsets=offsets.tolist(), shares=shares)
    if held is None or len(held.scores) < _FEWEST_HELD_OUT:
        return Calibrated(found, thresholds, np.empty((2, 0)))

    # A held-out text stands for more of the others if its class is commoner among them.
    weights: Floats = np.ones(len(held.scores)) if several else np.exp(offsets) @ held.classes.T
    if thresholds is None:
        found = found or Calibration(offsets=offsets.tolist())
        found.scale = maths.fit_scale(held.scores, held.classes, offsets, weights)
    else:
        found = maths.fit_sigmoid(
            held.scores.ravel(), held.classes.ravel(), np.ones(held.scores.size)
        )
        found.offsets *= len(names)
        thresholds = maths.calibrated(thresholds[None], found, True)[0]
    found.texts = len(held.scores)

    def given(raw: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        scores = maths.calibrated(raw, found, several)
        chosen = decide(scores, thresholds, at_least_one=True)
        return scores[chosen], chosen

    tried, chosen = given(held.scores)
    weights = weights[np.nonzero(chosen)[0]]
    scores = given(unlabelled)[0] if len(unlabelled) >= _FEWEST_SAMPLED else tried
    # A model is surer of itself than its folds were, and not always more often right. So a label
    # is trusted no more than the held-out ones that ranked as high.
    by_score = maths.fit_sigmoid(tried, held.classes[chosen], weights)
    by_rank = maths.calibrated(maths.at_same_rank(scores, tried, weights), by_score, True)
    chances = np.minimum(scores, by_rank)
    return Calibrated(found, thresholds, maths.precision_by_threshold(scores, chances))


def threshold_for(abstain: AbstainOptions, precisions: Floats) -> float | None:
    """The score that a label needs."""
    if abstain.target_precision is None:
        return abstain.min_score
    if not precisions.size:
        raise InputError(
            "--target-precision needs calibrated scores, and this model has none. They come from "
            f"cross-validation: label {_FEWEST_HELD_OUT} texts or more, two or more of each class, "
            "and train without --no-evaluate. Or set the line yourself with --min-score."
        )
    scores, precisions = precisions
    if not (reaching := np.flatnonzero(precisions >= abstain.target_precision)).size:
        raise InputError(
            f"This model cannot reach a precision of {abstain.target_precision:g}. Even its surest "
            f"answers are right about {np.floor(precisions.max() * 1000) / 1000:g} of the time. "
            "Ask for less, or label more texts."
        )
    return max(float(scores[reaching[0]]) if reaching[0] else 0.0, abstain.min_score or 0)
