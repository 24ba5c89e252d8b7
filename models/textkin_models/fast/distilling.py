"""Fits a student to a teacher's scores, by ridge regression."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_array, diags_array

from textkin_models.fast import ridge
from textkin_models.fast.student import Student, grams_of, spellings
from textkin_schema.arrays import Floats, Ints

_MOST_GRAMS = 100_000


class Distiller:
    """A word's logits have three parts: its own, its spelling's and its meaning's.

    The last two carry over to words that few texts have, or none.
    """

    def __init__(self, words: Sequence[str], counts: csr_array, meanings: Floats) -> None:
        """`counts` is [texts, words]. `meanings` is [words, width], and may have no width."""
        self._words, self._meanings = list(words), meanings
        texts_with = np.bincount(counts.indices, minlength=len(words))
        self._weights = (1 + np.log((1 + counts.shape[0]) / (1 + texts_with))).astype(np.float32)
        lengths = np.sqrt(counts @ self._weights**2)
        weighed = diags_array(1 / np.maximum(lengths, 1)) @ counts @ diags_array(self._weights)
        self._used = np.flatnonzero(texts_with)
        self._texts = csr_array(weighed, dtype=np.float32)[:, self._used]
        used = (words[row] for row in self._used.tolist())
        shared = Counter(chain.from_iterable(set(grams_of(word)) for word in used))
        ranked = sorted((-size, gram) for gram, size in shared.items() if size > 1)
        self._grams = [gram for _, gram in ranked[:_MOST_GRAMS]]
        self._spellings = spellings(words, {gram: row for row, gram in enumerate(self._grams)})

    def fit(self, rows: Ints, scores: Floats, multi_label: bool) -> Student:
        """Learn the `scores` of these of the texts."""
        texts, used = self._texts[rows], self._used
        spelt, meant = self._spellings[used], self._meanings[used]
        targets = ridge.damped_logits(scores, multi_label)

        def kernel(duals: Floats) -> Floats:
            own = texts.T @ duals
            fitted: Floats = texts @ (own + spelt @ (spelt.T @ own) + meant @ (meant.T @ own))
            return fitted

        own = texts.T @ ridge.solve_dual(kernel, targets)
        by_gram = spelt.T @ own
        by_word = self._spellings @ by_gram + self._meanings @ (meant.T @ own)
        by_word[used] += own
        fitted = texts @ by_word[used]
        bias = (targets - fitted).mean(axis=0).astype(np.float32)
        scale = ridge.sharpness(fitted + bias, scores, multi_label)
        by_word, by_gram, bias = (scale * part for part in (by_word, by_gram, bias))
        return Student(self._words, by_word, self._weights, self._grams, by_gram, bias, multi_label)
