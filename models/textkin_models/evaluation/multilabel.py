"""Chooses labels from scores, and tunes a multi-label model's thresholds."""

import numpy as np
from numpy.typing import NDArray

from textkin_schema.arrays import Floats

_CANDIDATES = np.linspace(0.02, 0.98, 49)
#: With this many examples, a class's own best threshold counts as much as the common one.
_EXAMPLES_FOR_HALF_TRUST = 200
#: Beyond one label a text, the common threshold gives at most this many times what people gave.
#: F1 alone would reward guessing two labels wherever the model is unsure.
_MOST_FURTHER_LABELS = 3


def decide(scores: Floats, thresholds: Floats | None, at_least_one: bool) -> NDArray[np.bool_]:
    """Choose each text's classes by the thresholds, or with none its top class."""
    chosen = np.zeros(scores.shape, bool) if thresholds is None else scores >= thresholds
    if at_least_one or thresholds is None:
        empty = np.flatnonzero(~chosen.any(axis=1))
        chosen[empty, scores[empty].argmax(axis=1)] = True
    return chosen


def micro_f1(chosen: NDArray[np.bool_], classes: NDArray[np.bool_]) -> float:
    """Return the micro-averaged F1, which with one label a text is the accuracy."""
    return float(2 * (chosen & classes).sum() / max(chosen.sum() + classes.sum(), 1))


def tune_thresholds(scores: Floats, classes: NDArray[np.bool_], at_least_one: bool) -> Floats:
    """Choose each class's threshold from the scores of held-out texts.

    A few examples cannot place a class's own threshold, so each starts at the one that is best for
    all, and moves towards its own as its examples grow.
    """
    overall, by_class, further = [], [], classes.sum() - len(classes)
    for candidate in _CANDIDATES:
        chosen = decide(scores, np.array(candidate), at_least_one)
        plausible = chosen.sum() - len(chosen) <= _MOST_FURTHER_LABELS * further
        overall.append(micro_f1(chosen, classes) - (not plausible))
        hits, sizes = (chosen & classes).sum(axis=0), chosen.sum(axis=0) + classes.sum(axis=0)
        by_class.append(2 * hits / np.maximum(sizes, 1))
    common, own = _middle_of_best(np.array(overall)), _middle_of_best(np.array(by_class))
    examples = classes.sum(axis=0)
    tuned: Floats = common + (own - common) * examples / (examples + _EXAMPLES_FOR_HALF_TRUST)
    return tuned


def _middle_of_best(f1: Floats) -> Floats:
    """Well parted classes tie over a range of thresholds, and its middle is the safest."""
    best = f1 == f1.max(axis=0)
    middle: Floats = _CANDIDATES @ best / best.sum(axis=0)
    return middle
