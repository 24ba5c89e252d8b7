"""Counts how strongly each word, edge and run of letters leans towards each class.

This is not in the paper. An edge that occurs once or twice cannot train an embedding, but it can
be counted, and most edges are that rare.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.pathwalk.paths import NOWHERE, Paths, pair_keys, pair_words, ranks
from textkin_schema.arrays import ArrayFields, Floats, Ints, slices

#: A run of letters has a key below any word's, and a word's is below any edge's.
_RUNS, _WORDS = (NOWHERE - 1) << 32, NOWHERE << 32
#: The mean over a word's runs is nearer to 0 than a word's own leaning is.
_RUN_WEIGHT = 1.5
_TEXTS_AT_ONCE = 20_000


@dataclass(frozen=True)
class LabelCounts(ArrayFields):
    """Parallel arrays, in order of `keys`: so many texts of a class have this word, edge or run."""

    prefix = "counts."

    keys: Ints
    classes: Ints
    texts: Ints
    #: The sum of `texts` for each class, over words and edges.
    totals: Ints

    @classmethod
    def of(
        cls, paths: Paths, classes: NDArray[np.bool_], edges: bool = True, letters: bool = False
    ) -> LabelCounts:
        owners, columns = _once_each(paths, classes)
        # A text has a row for each of its classes, and only the first counts it as a holder.
        firsts, tallies, holders = np.diff(owners, prepend=-1) > 0, [], []
        for lot in slices(max(1, len(owners)), _TEXTS_AT_ONCE):
            some = paths.take(owners[lot])
            positions, keys = _features(some, edges, letters)
            rows = some.text_of[positions]
            tallies.append(_tally(keys, columns[lot][rows], np.ones_like(keys)))
            holders.append(_tally(keys, np.zeros_like(keys), firsts[lot][rows].astype(np.int64)))
        keys, labels, texts = _tally(*np.concatenate(tallies, axis=1))
        whole, key_of = keys >= _WORDS, np.unique(keys, return_inverse=True)[1]
        totals = np.bincount(labels[whole], texts[whole], classes.shape[1]).astype(np.int64)
        # The runs that only one text has could spell out its words after it is deleted.
        kept = whole | (_tally(*np.concatenate(holders, axis=1))[2] > 1)[key_of]
        return cls(keys[kept], labels[kept].astype(np.int32), texts[kept].astype(np.int32), totals)

    def leanings(
        self, paths: Paths, own: NDArray[np.bool_] | None = None, letters: bool = False
    ) -> Floats:
        """Return the leaning of each word and of the edge that leaves it: [positions, 2, classes].

        `letters` adds a third, the mean leaning of the word's runs. Texts that were counted must
        give their `own` classes, which are taken out: else the network would read its answer.
        """
        leanings = np.zeros((len(paths.words), 2 + letters, len(self.totals)), np.float32)
        positions, keys = _features(paths)
        counts = self._counts(keys, None if own is None else own[paths.text_of[positions]])
        leanings[positions, (keys >= 0).astype(int)] = self._leanings(counts)
        if letters:
            positions, runs = paths.letter_runs()
            counts = self._counts(
                _RUNS + runs, None if own is None else own[paths.text_of[positions]]
            )
            # A run that one other text has would not have been kept without this text.
            known = np.flatnonzero(counts.sum(axis=1) > 1)
            shares = _RUN_WEIGHT / np.bincount(positions)[positions[known]]
            cells = positions[known], np.arange(len(known))
            means = csr_array((shares, cells), (len(leanings), len(known)))
            leanings[:, 2] = means @ self._leanings(counts[known])
        return leanings

    def _counts(self, keys: Ints, own: NDArray[np.bool_] | None) -> Floats:
        keys, key_of = np.unique(keys, return_inverse=True)
        starts, ends = (np.searchsorted(self.keys, keys, side) for side in ("left", "right"))
        rows = np.repeat(np.arange(len(keys)), ends - starts)
        cells = starts[rows] + ranks(ends - starts)
        counts = np.zeros((len(keys), len(self.totals)), np.float32)
        counts[rows, self.classes[cells]] = self.texts[cells]
        return counts[key_of] if own is None else np.maximum(counts[key_of] - own, 0)

    def _leanings(self, counts: Floats) -> Floats:
        """Return log P(class | feature) / P(class), shrunk towards 0."""
        # The prior is worth two texts with two classes, and more when counts are spread thinner.
        totals, prior = self.totals + 1, (2 * len(self.totals)) ** 0.5
        ratios = (counts * (totals.sum() / totals) + prior) / (counts.sum(1, keepdims=True) + prior)
        leanings: Floats = np.log(ratios)
        return leanings


def _tally(keys: Ints, classes: Ints, texts: Ints) -> Ints:
    """Sum `texts` for each distinct key and class, and return the three arrays in order."""
    keys, key_of = np.unique(keys, return_inverse=True)
    cells, cell_of = np.unique(pair_keys(key_of, classes), return_inverse=True)
    features, classes = pair_words(cells)
    return np.stack([keys[features], classes, np.bincount(cell_of, texts).astype(np.int64)])


def _once_each(paths: Paths, classes: NDArray[np.bool_]) -> tuple[Ints, Ints]:
    """Return texts and their classes without repeats, or a copy would read its twin's label."""
    bodies = [words.tobytes() for words in np.split(paths.words, paths.starts[1:])]
    texts, columns = np.nonzero(classes)
    first: dict[tuple[bytes, int], int] = {}
    for place, (text, column) in enumerate(zip(texts.tolist(), columns.tolist(), strict=True)):
        first.setdefault((bodies[text], column), place)
    return texts[list(first.values())], columns[list(first.values())]


def _features(paths: Paths, edges: bool = True, letters: bool = False) -> tuple[Ints, Ints]:
    """Return the position where each of a text's distinct features first occurs, and its key."""
    found: list[tuple[Ints, Ints]] = [(np.arange(len(paths.words)), _WORDS + paths.words)]
    if edges:
        found.append((paths.continued, paths.edges()))
    if letters:
        positions, runs = paths.letter_runs()
        found.append((positions, _RUNS + runs))
    positions, keys = np.concatenate(found, axis=1)
    feature_of = np.unique(keys, return_inverse=True)[1]
    first = np.unique(pair_keys(paths.text_of[positions], feature_of), return_index=True)[1]
    return positions[first], keys[first]
