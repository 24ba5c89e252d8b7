"""Moves between scores and logits: a softmax, or for several labels a sigmoid for each."""

import numpy as np
from scipy.special import expit, softmax

from textkin_models.evaluation.posterior import NEAR_CERTAIN
from textkin_schema.arrays import Floats

_TINY = 1e-30


def logits_of(scores: Floats, multi_label: bool) -> Floats:
    scores = scores.astype(np.float64)
    if multi_label:
        scores = scores.clip(NEAR_CERTAIN, 1 - NEAR_CERTAIN)
        scores /= 1 - scores
    logits: Floats = np.log(np.maximum(scores, _TINY))
    return logits


def as_scores(logits: Floats, multi_label: bool) -> Floats:
    scores: Floats = expit(logits) if multi_label else softmax(logits, axis=-1)
    return scores


def blend(ours: Floats, theirs: Floats, share: float, multi_label: bool) -> Floats:
    """Mix two models' scores, with this `share` of the logits from the second."""
    logits = (1 - share) * logits_of(ours, multi_label) + share * logits_of(theirs, multi_label)
    return as_scores(logits, multi_label).astype(np.float32)
