"""Fits the network's width, its weight decay and its number of steps to the task."""

import math

# The narrowest network suits up to this many classes. With more, it would underfit.
_FEW_CLASSES = 8
_NARROWEST, _WIDEST, _UNITS_PER_CLASS = 64, 256, 2
# A sigmoid for each class needs larger weights than one softmax does.
_MULTI_LABEL_DECAY = 0.3
_FEWEST_STEPS, _MOST_STEPS = 40, 100


def hidden_for(classes: int) -> int:
    return min(max(1 << math.ceil(math.log2(_UNITS_PER_CLASS * classes)), _NARROWEST), _WIDEST)


def weight_decay_for(labels: int, classes: int, multi_label: bool) -> float:
    """The decay is a prior, so it fades as the labels grow."""
    strength = _MULTI_LABEL_DECAY if multi_label else min(1, math.sqrt(_FEW_CLASSES / classes))
    return strength / labels


def steps_for(classes: int, multi_label: bool) -> int:
    return min(_FEWEST_STEPS + classes // 4 + multi_label * _FEWEST_STEPS // 2, _MOST_STEPS)
