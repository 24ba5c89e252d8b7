"""The student of `--method fast`: a text's scores are a weighted sum over its words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from textkin_models.evaluation.logits import as_scores
from textkin_models.evaluation.percentiles import percentiles_of, share_below
from textkin_models.fast import ridge
from textkin_models.fast.lookup import Hashes, Table, grams_in, tokens_of
from textkin_schema.arrays import Floats, Ints, pack_strings, unpack_strings
from textkin_schema.examples import Scored
from textkin_schema.options.abstain import NO_KNOWN_WORD

_GRAM_LENGTHS = (3, 4, 5)
_PREFIX = "student."

_MOST_GRAMS = 100_000


@dataclass(frozen=True, eq=False)
class Student:
    """A linear model over words and character n-grams, which needs only numpy and scipy."""

    words: list[str]
    #: The logits are [words, classes], and the weights [words].
    word_logits: Floats
    word_weights: Floats
    #: Character n-grams speak for a word that is not known.
    grams: list[str]
    gram_logits: Floats
    bias: Floats
    multi_label: bool
    #: These are the percentiles of labelled texts' rarity, which is the mean weight of the words.
    rarities: Floats = field(default_factory=lambda: np.empty(0))

    def score(self, texts: Sequence[str]) -> Scored:
        """Score texts by their tokens. A text is novel if its words are rare in the corpus."""
        tokens, starts = tokens_of(texts)
        rows, weights = self._looked_up(hashes := tokens.hashes())
        known, owners = rows >= 0, np.repeat(np.arange(len(texts)), np.diff(starts))
        rarity = np.bincount(owners, weights, len(texts)) / np.maximum(np.diff(starts), 1)
        weights /= np.sqrt(np.bincount(owners, weights**2))[owners].astype(np.float32)

        def summed(which: NDArray[np.bool_], columns: Ints, table: Floats) -> Floats:
            before = np.append(0, which.cumsum())[starts]
            found: Floats = (
                csr_array((weights[which], columns, before), (len(texts), len(table))) @ table
            )
            return found

        _, firsts, places = np.unique(hashes[~known], return_index=True, return_inverse=True)
        others = tokens.take(np.flatnonzero(~known)[firsts])
        spelt = spellings(others, self._gram_table) @ self.gram_logits
        logits = summed(known, rows[known], self.word_logits) + self.bias
        logits += summed(~known, places, spelt)
        unknown = np.bincount(owners[known], minlength=len(texts)) == 0
        novelty = None
        if len(self.rarities):
            novelty = np.where(unknown, 1, share_below(rarity, self.rarities))
        return Scored(as_scores(logits, self.multi_label), {NO_KNOWN_WORD: unknown}, novelty)

    def judging_by(self, labelled: Sequence[str]) -> Self:
        """Return the student with the rarities that these texts of the corpus would have if new."""
        (tokens, starts), rarities = tokens_of(labelled), []
        every = self._looked_up(tokens.hashes())[1].astype(np.float64)
        for weights in filter(len, np.split(every, starts[1:-1])):
            # A weight is a smoothed IDF, so this takes one text off each word's count.
            counts = np.maximum(np.exp(self._rarest - weights) - 1, 1)
            rarities.append(np.mean(self._rarest - np.log(counts)))
        return replace(self, rarities=percentiles_of(np.array(rarities)))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        values = {one.name: getattr(self, one.name) for one in fields(self)}
        values |= {"words": pack_strings(self.words), "grams": pack_strings(self.grams)}
        return {_PREFIX + name: np.ascontiguousarray(value) for name, value in values.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        own = (name for name in arrays if name.startswith(_PREFIX))
        values: dict[str, Any] = {name.removeprefix(_PREFIX): arrays[name] for name in own}
        values |= {name: unpack_strings(values[name]) for name in ("words", "grams")}
        values["multi_label"] = bool(values["multi_label"].item())
        return cls(**values)

    def _looked_up(self, tokens: Hashes) -> tuple[Ints, Floats]:
        """Return each token's row, or -1 if it is unknown, and its weight."""
        rows = self._word_table.rows(tokens)
        return rows, self._weights_and_rarest[rows]

    @cached_property
    def _word_table(self) -> Table:
        return Table(self.words)

    @cached_property
    def _gram_table(self) -> Table:
        return Table(self.grams)

    @cached_property
    def _weights_and_rarest(self) -> Floats:
        return np.append(self.word_weights, self._rarest).astype(np.float32)

    @cached_property
    def _rarest(self) -> float:
        return float(self.word_weights.max(initial=1))


def grams_of(word: str) -> list[str]:
    marked = f"<{word}>"
    return [marked[at : at + n] for n in _GRAM_LENGTHS for at in range(len(marked) - n + 1)]


def spellings(words: Sequence[bytes], known: Table) -> csr_array:
    """Return each word's n-grams: [words, grams]. A row has length 1 if all are known."""
    grams, owners = grams_in(words, _GRAM_LENGTHS)
    columns, sizes = known.rows(grams.hashes()), np.bincount(owners, minlength=len(words))
    owners, columns = owners[columns >= 0], columns[columns >= 0]
    starts = np.append(0, np.bincount(owners, minlength=len(words)).cumsum())
    values = (sizes.astype(np.float32) ** -0.5)[owners]
    return csr_array((values, columns, starts), (len(words), known.size))


@dataclass(frozen=True)
class Distiller:
    """A word's logits have three parts: its own, its spelling's and its meaning's.

    The last two carry over to words that few texts have, or none.
    """

    _words: list[str]
    _meanings: Floats
    #: These are the words' inverse document frequencies.
    _weights: Floats
    #: These are the words that some text has, and so the columns of `_texts`.
    _used: Ints
    _texts: csr_array
    _grams: list[str]
    _spellings: csr_array

    @classmethod
    def of(cls, words: Sequence[str], counts: csr_array, meanings: Floats) -> Self:
        """Weigh the words. `counts` is [texts, words], and `meanings` is [words, 0 or more]."""
        texts_with = np.bincount(counts.indices, minlength=len(words))
        weights = (1 + np.log((1 + counts.shape[0]) / (1 + texts_with))).astype(np.float32)
        lengths = np.sqrt(counts @ weights**2)
        weighed = diags_array(1 / np.maximum(lengths, 1)) @ counts @ diags_array(weights)
        used = np.flatnonzero(texts_with)
        texts = csr_array(weighed, dtype=np.float32)[:, used]
        shared = Counter(chain.from_iterable(set(grams_of(words[row])) for row in used.tolist()))
        ranked = sorted((-size, gram) for gram, size in shared.items() if size > 1)
        grams = [gram for _, gram in ranked[:_MOST_GRAMS]]
        spelt = spellings([word.encode() for word in words], Table(grams))
        return cls(list(words), meanings, weights, used, texts, grams, spelt)

    def fit(self, rows: Ints, scores: Floats, multi_label: bool) -> Student:
        """Fit a student to the `scores` of the texts in these rows."""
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
