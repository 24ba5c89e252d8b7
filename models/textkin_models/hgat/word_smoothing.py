"""Moves a text's scores towards those of the texts that use its words."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from textkin_models.evaluation.calibration import logits_of
from textkin_models.fast import ridge
from textkin_schema.arrays import Floats

_PREFIX = "words."
# Words share their texts with others, so a text tells less of each than if it were alone.
_SHARE_OF_EVIDENCE = 0.25
_TEXTS_BALANCED, _BALANCING_ROUNDS = 10_000, 8


@dataclass(frozen=True)
class WordSmoothing:
    """Each word's logits are fitted to the network's answers for the graph's texts.

    A word that many texts use outvotes an encoder's slip on one of them. A rare word only repeats
    what its own few texts scored.
    """

    logits: Floats  # [words, classes]
    bias: Floats
    #: How little is known of each word: the variance of its logits.
    doubts: Floats
    sharpness: Floats
    #: These keep each class's mean score as it was. Votes would favour the common classes.
    offsets: Floats

    @classmethod
    def fit(cls, links: csr_array, scores: Floats, share: float, multi_label: bool) -> Self:
        """`links` is [texts, words]."""
        words, targets = _unit(links), ridge.damped_logits(scores, multi_label)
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
        """`fitted` marks the texts that `fit` had. `alone` is for a multi-label model."""
        words, wordless = _unit(links), np.diff(links.indptr) == 0
        voted = words @ self.logits + self.bias
        # A text that was in the fit has drawn its rare words to itself. A new one does so here.
        doubt = ~fitted * (words.power(2) @ self.doubts)
        voted += (doubt / (1 + doubt))[:, None] * (ridge.damped_logits(scores, multi_label) - voted)
        mixed = (1 - share) * logits_of(scores, multi_label) + share * self.sharpness * voted
        mixed += self.offsets
        return np.where(wordless[:, None], scores, ridge.as_scores(mixed, multi_label)).astype(
            np.float32
        )

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {_PREFIX + field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(*(arrays[_PREFIX + field.name] for field in fields(cls)))


def _unit(links: csr_array) -> csr_array:
    lengths = np.sqrt(links.power(2).sum(axis=1))
    return csr_array(diags_array(1 / np.maximum(lengths, 1e-12)) @ links, dtype=np.float32)
