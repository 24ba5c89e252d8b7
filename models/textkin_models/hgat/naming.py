"""Guesses examples of each class from its name, for a first model to learn from."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_schema.arrays import Floats, Ints

#: A class with this many labelled texts has no more use for its name.
ENOUGH_WITHOUT_NAME = 20

_GUESSES_PER_CLASS, _FEWEST_PER_CLASS, _GUESSES_IN_ALL = 40, 10, 1500
_ROUNDS = 5
# How far a class's texts may pull it from its name. With more, large classes swallow small ones.
_PULL = 0.75
_TRUSTED_SHARE = 0.8


def guess_examples(
    texts: Floats, anchors: Floats, labelled: Ints, seed: int
) -> tuple[Ints, NDArray[np.bool_]]:
    """Rows of `texts` and their classes. A class gets fewer the more texts it has `labelled`.

    `anchors` [classes, width] sums each class's name and labelled texts.
    """
    classes, anchors = len(anchors), _unit(anchors)
    centres, rows = anchors, np.arange(len(texts))
    for _ in range(_ROUNDS):
        nearest = (texts @ centres.T).argmax(axis=1)
        members = csr_array(
            (np.ones(len(texts), np.float32), (nearest, rows)), (classes, len(rows))
        )
        centres = _unit(anchors + _PULL * _unit(members @ texts))
    cosines = texts @ centres.T
    nearest, (second, best) = cosines.argmax(axis=1), np.sort(cosines, axis=1)[:, -2:].T

    most = np.clip(_GUESSES_IN_ALL // classes, _FEWEST_PER_CLASS, _GUESSES_PER_CLASS)
    wanted = np.ceil(most * np.maximum(1 - labelled / ENOUGH_WITHOUT_NAME, 0)).astype(int)
    random, picks = np.random.default_rng(seed), []
    clearest = np.argsort(second - best, kind="stable")
    for number in range(classes):
        own = clearest[nearest[clearest] == number]
        trusted = own[: math.ceil(_TRUSTED_SHARE * len(own))]
        picks.append(random.permutation(trusted)[: wanted[number]])
    picked = np.concatenate(picks)
    return picked, nearest[picked, None] == np.arange(classes)


def _unit(rows: Floats) -> Floats:
    scaled: Floats = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return scaled
