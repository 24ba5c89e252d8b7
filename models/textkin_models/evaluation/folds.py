"""Sets labelled texts aside. Copies of a body stay together, and every class is left to learn."""

import numpy as np
from numpy.typing import NDArray

from textkin_schema.arrays import Ints
from textkin_schema.examples import Examples

#: Each fold is a whole training, and this many add under a third to the time of a run.
FOLDS = 3
#: A text with this in place of a fold is always trained on.
NEVER = -1


def assign_folds(examples: Examples, seed: int) -> Ints:
    """Deal each class's bodies out over the folds."""
    body_of, order, _ = _shuffled_by_class(examples, seed)
    folds = np.full(body_of.max() + 1, NEVER)
    folds[order] = np.arange(len(order)) % FOLDS
    return folds[body_of]


def hold_back(examples: Examples, share: float, seed: int) -> NDArray[np.bool_]:
    """Mark about this share of each class for holding back: at least one body, and never all."""
    body_of, order, classes = _shuffled_by_class(examples, seed)
    sizes = np.bincount(classes)[classes]
    rank = np.arange(len(order)) - np.searchsorted(classes, classes)
    return np.isin(body_of, order[rank < np.clip(np.round(share * sizes), 1, sizes - 1)])


def _shuffled_by_class(examples: Examples, seed: int) -> tuple[Ints, Ints, Ints]:
    """Return each text's body, the bodies that can be spared in order of class, and the classes.

    A class's only body cannot be spared. A text with several classes goes with its rarest.
    """
    sizes = examples.classes.sum(axis=0)
    rarest = np.where(examples.classes, sizes, len(examples) + 1).argmin(axis=1)
    _, first, body_of = np.unique(examples.digests, return_index=True, return_inverse=True)
    body_class = rarest[first]
    order = np.random.default_rng(seed).permutation(len(first))
    order = order[np.argsort(body_class[order], kind="stable")]
    order = order[np.bincount(body_class)[body_class[order]] > 1]
    return body_of, order, body_class[order]
