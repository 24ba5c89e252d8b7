"""How the labels that a model gives fare, by their score."""

import numpy as np
from numpy.typing import NDArray

from textkin_models.evaluation.metrics import share
from textkin_schema.arrays import Floats
from textkin_schema.records.reports import CoveragePoint, Evaluation

_COVERAGES = np.linspace(1, 0.1, 10)
_BINS = 15


def add_coverage(
    figures: Evaluation, scores: Floats, right: NDArray[np.bool_], threshold: float | None = None
) -> None:
    """Both arrays have an entry for each label that was given."""
    if not len(scores):
        return
    thresholds = np.unique(np.quantile(scores, 1 - _COVERAGES, method="lower"))
    figures.coverage = [_point(scores, right, threshold) for threshold in thresholds]
    figures.at_line = None if threshold is None else _point(scores, right, threshold)
    figures.calibration_error = calibration_error(scores, right)


def calibration_error(scores: Floats, right: NDArray[np.bool_]) -> float:
    """The expected calibration error of Naeini et al. (2015), over bins of equal width."""
    bins = np.minimum((scores * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, scores - right)).sum() / len(scores))


def _point(scores: Floats, right: NDArray[np.bool_], threshold: float) -> CoveragePoint:
    kept = scores >= threshold
    return CoveragePoint(
        min_score=threshold, coverage=kept.mean(), accuracy=share(right[kept].sum(), kept.sum())
    )
