"""The words that a graph knows, and how much each weighs in a text."""

from array import array
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.text.tokens import STOP_WORDS, tokenize
from textkin_schema.arrays import pack_strings, unpack_strings


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Words, the commonest first. A word's position is its column in every matrix."""

    words: list[str]
    idf: NDArray[np.float32]

    @classmethod
    def fit(
        cls, token_lists: Iterable[list[str]], min_texts: int = 2, max_words: int = 200_000
    ) -> Self:
        """Keep the commonest words of those found in at least `min_texts` texts, if any."""
        texts_with: Counter[str] = Counter()
        n_texts = 0
        for tokens in token_lists:
            texts_with.update(set(tokens))
            n_texts += 1
        words = [word for word, count in texts_with.items() if count >= min_texts]
        words.sort(key=lambda word: (-texts_with[word], word))
        del words[max_words:]
        frequency = np.array([texts_with[word] for word in words], dtype=np.float64)
        # The added 1 keeps a word that is in every text from weighing nothing.
        idf = np.log((1 + n_texts) / (1 + frequency)) + 1
        return cls(words, idf.astype(np.float32))

    def counts(self, token_lists: Iterable[list[str]]) -> csr_array:
        """Count the known words of each text: float32 [texts, words]."""
        column_of = self._column_of
        columns, row_starts = array("q"), array("q", [0])
        for tokens in token_lists:
            columns.extend(column_of[token] for token in tokens if token in column_of)
            row_starts.append(len(columns))
        counts = csr_array(
            (np.ones(len(columns), np.float32), np.array(columns), np.array(row_starts)),
            shape=(len(row_starts) - 1, len(self.words)),
        )
        counts.sum_duplicates()
        return counts

    def weights(self, counts: csr_array) -> csr_array:
        """Turn counts into sublinear TF-IDF. Each row that has a word sums to 1."""
        weights = counts.astype(np.float64)
        weights.data = (1 + np.log(weights.data)) * self.idf[weights.indices]
        weights.data /= np.repeat(weights.sum(axis=1), np.diff(weights.indptr))
        return weights.astype(np.float32)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {"words": pack_strings(self.words), "idf": self.idf}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(unpack_strings(arrays["words"]), arrays["idf"])

    @cached_property
    def _column_of(self) -> dict[str, int]:
        return {word: column for column, word in enumerate(self.words)}


def content_words(text: str) -> list[str]:
    """Return the HGAT paper's tokens: with no numbers, and no English stop words."""
    return [token for token in tokenize(text) if token not in STOP_WORDS and not token.isdigit()]
