"""A linear model over a text's n-grams, whose scores are blended with the network's.

This is not in the paper. It reads words, edges, pairs two or three words apart, and runs of
letters, by which it can read a word that is misspelt, inflected or new.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.pathwalk.paths import Paths, pair_keys, pair_words
from textkin_schema.arrays import ArrayFields, Floats, Ints, places_in
from textkin_schema.progress import report_progress

# A key is a kind, and then either two word numbers or a hash. Stored models rely on these.
_WORD, _EDGE, _SKIP, _LETTERS = range(4)
_WORD_BITS, _KIND_SHIFT = 24, 48
#: The word number that stands before and after each text.
_BORDER = (1 << _WORD_BITS) - 1

#: Skips and runs of letters are many and overlap, so each counts for less.
_KIND_WEIGHTS = np.array([1, 1, 0.5, 0.4])
# These bound a training's memory and a model's size.
_MOST_POSITIONS, _MOST_WEIGHTS = 1_000_000, 8_000_000
_COST, _FEW_TEXTS = 0.3, 100


@dataclass(frozen=True)
class Grams(ArrayFields):
    """One linear SVM for each class, on TF-IDF."""

    prefix = "grams."

    #: The keys are in rising order.
    keys: Ints  # [grams]
    rarities: Floats  # [grams]
    weights: Floats  # [grams, classes]
    biases: Floats  # [classes]

    def scores(self, paths: Paths) -> Floats:
        """Return each text's margin for each class: [texts, classes]."""
        found = _tf_idf(*_grams(paths), len(paths), self.keys, self.rarities)
        margins: Floats = found @ self.weights + self.biases
        return margins


def train_grams(paths: Paths, classes: NDArray[np.bool_], seed: int) -> Grams:
    """Fit the SVMs. No run of letters is kept that only one text has."""
    # An exported model does without scikit-learn.
    from sklearn.svm import LinearSVC

    order = np.random.default_rng(seed).permutation(len(paths))
    sample = np.sort(order[paths.lengths[order].cumsum() <= _MOST_POSITIONS])
    paths, classes, count = paths.take(sample), classes[sample], classes.shape[1]
    owners, found = _grams(paths)
    keys, texts = np.unique(found, return_counts=True)
    commonest = np.argsort(-texts, kind="stable")[: _MOST_WEIGHTS // count]
    # A handful of texts share too little to learn from, so there every word and edge counts.
    lone = (keys >> _KIND_SHIFT <= _EDGE) & (len(paths) < _FEW_TEXTS)
    kept = np.sort(commonest[((texts > 1) | lone)[commonest]])
    keys, texts = keys[kept], texts[kept]
    rarities = (1 + np.log(len(paths) / texts)) * _KIND_WEIGHTS[keys >> _KIND_SHIFT]
    features = _tf_idf(owners, found, len(paths), keys, rarities)

    weights = np.zeros((len(keys), count), np.float32)
    biases = np.where(classes.all(axis=0), 1, -1).astype(np.float32)
    for column, members in enumerate(classes.T):
        report_progress("Learning n-grams", column, count)
        if column == 1 and (members != classes[:, 0]).all():
            weights[:, 1], biases[1] = -weights[:, 0], -biases[0]
        elif len(keys) and 0 < members.sum() < len(members):
            inside = np.bincount(features[members].indices, minlength=len(keys))
            scales = _scales(inside, texts - inside)
            # The dual solver draws on a generator that all threads share.
            svm = LinearSVC(C=_COST, dual=False, tol=1e-2, random_state=0)
            scaled = features.data * scales[features.indices]
            svm.fit(csr_array((scaled, features.indices, features.indptr), features.shape), members)
            weights[:, column], biases[column] = svm.coef_[0] * scales, svm.intercept_[0]
    return Grams(keys, rarities.astype(np.float32), weights, biases)


def _scales(inside: Ints, outside: Ints) -> Floats:
    """Stretch the n-grams that lean towards or away from a class, much as NBSVM does."""
    ratios = np.log((inside + 1) / (inside + 1).sum() * (outside + 1).sum() / (outside + 1))
    scales: Floats = np.sqrt(1 + ratios**2)
    return scales


def _tf_idf(owners: Ints, found: Ints, texts: int, keys: Ints, rarities: Floats) -> csr_array:
    """Return rows of unit length: [texts, keys]. N-grams that are not among `keys` are ignored."""
    columns = places_in(keys, found)
    rows, columns = (part[columns >= 0].astype(np.int32) for part in (owners, columns))
    values = rarities[columns]
    values /= np.sqrt(np.bincount(rows, values**2, texts))[rows]
    return csr_array((values, (rows, columns)), (texts, len(keys)))


def _grams(paths: Paths) -> tuple[Ints, Ints]:
    """Return parallel arrays of texts and keys, with each of a text's n-grams once."""
    text_of = np.repeat(np.arange(len(paths)), paths.lengths + 2)
    words = np.full(len(text_of), _BORDER, np.int64)
    words[np.arange(len(paths.words)) + 2 * paths.text_of + 1] = paths.words
    owners, keys = [paths.text_of], [(_WORD << _KIND_SHIFT) + paths.words]
    for gap in (1, 2, 3):
        at = np.flatnonzero(text_of[gap:] == text_of[:-gap])
        kind = _EDGE if gap == 1 else _SKIP
        owners.append(text_of[at])
        keys.append((kind << _KIND_SHIFT) + (words[at] << _WORD_BITS) + words[at + gap])
    positions, runs = paths.letter_runs()
    owners.append(paths.text_of[positions])
    keys.append((_LETTERS << _KIND_SHIFT) + runs)
    distinct, places = np.unique(np.concatenate(keys), return_inverse=True)
    cells = np.sort(pair_keys(np.concatenate(owners), places))
    texts, columns = pair_words(cells[np.diff(cells, prepend=-1) > 0])
    return texts, distinct[columns]
