"""Ranks a text among the labelled texts, by a measure of how unusual it is."""

import numpy as np

from textkin_schema.arrays import Floats, slices

FEWEST_TO_JUDGE_BY = 10

_QUANTILES = (np.arange(100) + 0.5) / 100
# A blur of this many standard deviations keeps texts in order past the farthest labelled one.
_BLUR = 0.1
# So many values' gaps stay in the processor's cache.
_VALUES_AT_ONCE = 512


def percentiles_of(values: Floats) -> Floats:
    """Return the percentiles, or none if the values are too few to judge by."""
    return np.quantile(values, _QUANTILES) if len(values) >= FEWEST_TO_JUDGE_BY else np.empty(0)


def share_below(values: Floats, percentiles: Floats) -> Floats:
    below, spread = np.empty(len(values)), max(percentiles.std(), 0.1) * _BLUR * 2
    for some in slices(len(values), _VALUES_AT_ONCE):
        gaps = np.subtract.outer(values[some] / spread, percentiles / spread)
        below[some] = np.tanh(gaps, out=gaps).mean(axis=1)
    return (1 + below) / 2
