"""Counts how strongly each word and edge leans towards each class.

This is not in the paper. An edge that occurs once or twice cannot train an embedding, but it can
be counted, and most edges are that rare.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from textkin_models.pathwalk.paths import NOWHERE, Paths, pair_keys, pair_words, ranks
from textkin_schema.arrays import ArrayFields, Floats, Ints


@dataclass(frozen=True)
class LabelCounts(ArrayFields):
    """Parallel arrays, in order of `keys`: so many texts of this class have this word or edge."""

    prefix = "counts."

    keys: Ints
    classes: Ints
    texts: Ints
    #: The sum of `texts` for each class.
    totals: Ints

    @classmethod
    def of(cls, paths: Paths, classes: NDArray[np.bool_], edges: bool = True) -> LabelCounts:
        positions, keys = _features(paths)
        if not edges:
            positions, keys = positions[keys < 0], keys[keys < 0]
        keys, feature_of = np.unique(keys, return_inverse=True)
        owners, columns = _once_each(paths, classes)
        sizes, text_of = np.bincount(owners, minlength=len(paths)), paths.text_of[positions]
        rows = np.repeat(np.arange(len(positions)), sizes[text_of])
        columns = columns[(sizes.cumsum() - sizes)[text_of][rows] + ranks(sizes[text_of])]
        cells, texts = np.unique(pair_keys(feature_of[rows], columns), return_counts=True)
        features, labels = pair_words(cells)
        totals = np.bincount(labels, texts, classes.shape[1]).astype(np.int64)
        return cls(keys[features], labels.astype(np.int32), texts.astype(np.int32), totals)

    def leanings(self, paths: Paths, own: NDArray[np.bool_] | None = None) -> Floats:
        """Return the leaning of each word and of the edge that leaves it: [positions, 2, classes].

        Each is log P(class | it) / P(class), shrunk towards 0. Texts that were counted must give
        their `own` classes, which are taken out: else the network would learn to read its answer.
        """
        positions, keys = _features(paths)
        starts, ends = (np.searchsorted(self.keys, keys, side) for side in ("left", "right"))
        rows = np.repeat(np.arange(len(keys)), ends - starts)
        cells = starts[rows] + ranks(ends - starts)
        classes = len(self.totals)
        counts = np.zeros((len(keys), classes), np.float32)
        counts[rows, self.classes[cells]] = self.texts[cells]
        if own is not None:
            counts = np.maximum(counts - own[paths.text_of[positions]], 0)
        # The prior is worth two texts with two classes, and more when counts are spread thinner.
        totals, prior = self.totals + 1, (2 * classes) ** 0.5
        ratios = (counts * (totals.sum() / totals) + prior) / (counts.sum(1, keepdims=True) + prior)
        leanings = np.zeros((len(paths.words), 2, classes), np.float32)
        leanings[positions, (keys >= 0).astype(int)] = np.log(ratios)
        return leanings


def _once_each(paths: Paths, classes: NDArray[np.bool_]) -> tuple[Ints, Ints]:
    """Return texts and their classes without repeats, or a copy would read its twin's label."""
    bodies = [words.tobytes() for words in np.split(paths.words, paths.starts[1:])]
    texts, columns = np.nonzero(classes)
    first: dict[tuple[bytes, int], int] = {}
    for place, (text, column) in enumerate(zip(texts.tolist(), columns.tolist(), strict=True)):
        first.setdefault((bodies[text], column), place)
    return texts[list(first.values())], columns[list(first.values())]


def _features(paths: Paths) -> tuple[Ints, Ints]:
    """Return each text's distinct words and edges, and the position where each first occurs."""
    positions = np.concatenate([np.arange(len(paths.words)), paths.continued])
    words = pair_keys(np.full(len(paths.words), NOWHERE), paths.words)
    keys = np.concatenate([words, paths.edges()])
    feature_of = np.unique(keys, return_inverse=True)[1]
    first = np.unique(pair_keys(paths.text_of[positions], feature_of), return_index=True)[1]
    return positions[first], keys[first]
