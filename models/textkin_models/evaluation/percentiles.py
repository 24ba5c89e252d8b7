"""Ranks a text among the labelled texts, by a measure of how unusual it is."""

import numpy as np

from textkin_schema.arrays import Floats

FEWEST_TO_JUDGE_BY = 10

_QUANTILES = (np.arange(100) + 0.5) / 100
# A blur of this many standard deviations keeps texts in order past the farthest labelled one.
_BLUR = 0.1


def percentiles_of(values: Floats) -> Floats:
    """Return the percentiles, or none if the values are too few to judge by."""
    return np.quantile(values, _QUANTILES) if len(values) >= FEWEST_TO_JUDGE_BY else np.empty(0)


def share_below(values: Floats, percentiles: Floats) -> Floats:
    gaps = (values[:, None] - percentiles) / max(percentiles.std(), 0.1)
    below: Floats = (1 + np.tanh(gaps / _BLUR / 2)).mean(axis=1) / 2
    return below
