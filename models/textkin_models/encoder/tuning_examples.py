"""Chooses what an encoder is tuned on: the labelled texts, and a model's surest answers."""

import math

import numpy as np
from numpy.typing import NDArray

from textkin_models.evaluation.calibration import calibrated, offsets_for, share_ratios
from textkin_models.evaluation.multilabel import decide
from textkin_schema.arrays import Floats, Ints
from textkin_schema.records.reports import Calibration

_TRUSTED_SHARE = 0.5
_FEWEST_PSEUDO_LABELS, _PSEUDO_LABELS_PER_CLASS = 1500, 60
_MOST_REPEATS = 4


def choose(
    known: NDArray[np.bool_], scores: Floats, multi_label: bool, seed: int
) -> tuple[Ints, Floats, Ints]:
    """Rows of `scores`; the targets of the known texts and then of those; and which to draw."""
    random, classes = np.random.default_rng(seed), known.shape[1]
    rows, pseudo_labels = np.empty(0, np.int64), known[:0]
    if len(scores):
        threshold = None
        if multi_label:
            # The line at which these texts get as many labels as the known ones have.
            threshold = np.quantile(scores, 1 - known.mean(), keepdims=True)
        elif (sizes := known.sum(axis=0)).all():
            offsets = offsets_for(share_ratios(scores, sizes), sizes)
            scores = calibrated(scores, Calibration(offsets=offsets.tolist()), False)
        surest = np.argsort(-scores.max(axis=1), kind="stable")
        by_class = (surest[scores.argmax(axis=1)[surest] == number] for number in range(classes))
        trusted = [own[: math.ceil(_TRUSTED_SHARE * len(own))] for own in by_class]
        most = max(_FEWEST_PSEUDO_LABELS, _PSEUDO_LABELS_PER_CLASS * classes)
        rows = random.permutation(np.concatenate(trusted))[:most]
        pseudo_labels = decide(scores[rows], threshold, at_least_one=True)
    # The labels are repeated until they are a third of all, or have been seen often enough.
    repeats = min(max(math.ceil(len(rows) / 2 / len(known)), 2), _MOST_REPEATS)
    draws = np.append(np.tile(np.arange(len(known)), repeats), len(known) + np.arange(len(rows)))
    return rows, np.vstack([known, pseudo_labels]).astype(np.float32), draws
