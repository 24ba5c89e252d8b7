"""Moves a text's scores towards those of the texts that use its words."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.evaluation.logits import as_scores, logits_of
from textkin_models.fast import ridge
from textkin_models.normalisation import unit_rows
from textkin_schema.arrays import ArrayFields, Floats

# Words share their texts with others, so a text tells less of each than if it were alone.
_SHARE_OF_EVIDENCE = 0.25
_TEXTS_BALANCED, _BALANCING_ROUNDS = 10_000, 8


@dataclass(frozen=True)
class WordSmoothing(ArrayFields):
    """Each word's logits are fitted to the network's answers for the graph's texts.

    A word that many texts use outvotes an encoder's slip on one of them. A rare word only repeats
    what its own few texts scored.
    """

    prefix = "words."

    logits: Floats  # [words, classes]
    bias: Floats
    #: A word's doubt is the variance of its logits.
    doubts: Floats
    sharpness: Floats
    #: The offsets keep each class's mean score as it was. Votes would favour the common classes.
    offsets: Floats

    @classmethod
    def fit(cls, links: csr_array, scores: Floats, share: float, multi_label: bool) -> Self:
        """Fit the words' logits to the texts' scores. `links` is [texts, words]."""
        words, targets = csr_array(unit_rows(links)), ridge.damped_logits(scores, multi_label)
        logits = words.T @ ridge.solve_dual(lambda duals: words @ (words.T @ duals), targets)
        fitted = words @ logits
        bias = (targets - fitted).mean(axis=0)
        doubts = 1 / (ridge.RIDGE + _SHARE_OF_EVIDENCE * words.power(2).sum(axis=0))
        sharpness = np.array([ridge.sharpness(fitted + bias, scores, multi_label)])
        found = cls(logits, bias, doubts, sharpness, np.zeros(scores.shape[1]))
        # The first texts are a fair sample.
        links, scores = links[:_TEXTS_BALANCED], scores[:_TEXTS_BALANCED]
        for _ in range(_BALANCING_ROUNDS):
            mixed = found.smoothed(links, scores, np.ones(len(scores), bool), share, multi_label)
            wanted, got = (logits_of(one.mean(axis=0), multi_label) for one in (scores, mixed))
            found.offsets[:] += wanted - got
        return found

    def smoothed(
        self,
        links: csr_array,
        scores: Floats,
        fitted: NDArray[np.bool_],
        share: float,
        multi_label: bool,
    ) -> Floats:
        """Mix each text's scores with its words' votes. `fitted` marks the texts that `fit` had."""
        words, wordless = csr_array(unit_rows(links)), np.diff(links.indptr) == 0
        voted = words @ self.logits + self.bias
        # A text that was in the fit has drawn its rare words to itself. A new one does so here.
        doubt = ~fitted * (words.power(2) @ self.doubts)
        voted += (doubt / (1 + doubt))[:, None] * (ridge.damped_logits(scores, multi_label) - voted)
        mixed = (1 - share) * logits_of(scores, multi_label) + share * self.sharpness * voted
        mixed += self.offsets
        return np.where(wordless[:, None], scores, as_scores(mixed, multi_label)).astype(np.float32)
