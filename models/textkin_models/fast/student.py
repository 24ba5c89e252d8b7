"""The student of `--method fast`: a text's scores are a weighted sum over its words."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain, repeat
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.fast.ridge import as_scores
from textkin_schema.arrays import Floats, Ints, pack_strings, unpack_strings

_GRAM_LENGTHS = (3, 4, 5)
_PREFIX = "student."


@dataclass(frozen=True, eq=False)
class Student:
    """Needs numpy and scipy alone."""

    words: list[str]
    #: [words, classes] and [words]
    word_logits: Floats
    word_weights: Floats
    #: Runs of letters, which speak for a word that is not known.
    grams: list[str]
    gram_logits: Floats
    bias: Floats
    multi_label: bool

    def scores(self, texts: Sequence[Sequence[str]]) -> tuple[Floats, NDArray[np.bool_]]:
        """Of texts as tokens; and for each, whether it has no known word."""
        tokens = list(chain.from_iterable(texts))
        starts = _starts(texts)
        rows = np.fromiter(map(self._word_rows.get, tokens, repeat(-1)), np.int64, len(tokens))
        known = rows >= 0
        weights = np.full(len(rows), self._rarest, np.float32)
        weights[known] = self.word_weights[rows[known]]
        owners = np.repeat(np.arange(len(texts)), np.diff(starts))
        weights /= np.sqrt(np.bincount(owners, weights**2))[owners].astype(np.float32)

        def summed(which: NDArray[np.bool_], columns: Ints, table: Floats) -> Floats:
            before = np.append(0, which.cumsum())[starts]
            found: Floats = (
                csr_array((weights[which], columns, before), (len(texts), len(table))) @ table
            )
            return found

        others: dict[str, int] = {}
        places = [others.setdefault(tokens[at], len(others)) for at in np.flatnonzero(~known)]
        spelt = spellings(others, self._gram_rows) @ self.gram_logits
        logits = summed(known, rows[known], self.word_logits) + self.bias
        logits += summed(~known, np.array(places, np.int64), spelt)
        return as_scores(logits, self.multi_label), np.bincount(
            owners[known], minlength=len(texts)
        ) == 0

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values |= {"words": pack_strings(self.words), "grams": pack_strings(self.grams)}
        return {_PREFIX + name: np.ascontiguousarray(value) for name, value in values.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        values: dict[str, Any] = {field.name: arrays[_PREFIX + field.name] for field in fields(cls)}
        values |= {name: unpack_strings(values[name]) for name in ("words", "grams")}
        values["multi_label"] = bool(values["multi_label"].item())
        return cls(**values)

    @cached_property
    def _word_rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @cached_property
    def _gram_rows(self) -> dict[str, int]:
        return {gram: row for row, gram in enumerate(self.grams)}

    @cached_property
    def _rarest(self) -> float:
        return float(self.word_weights.max(initial=1))


def grams_of(word: str) -> list[str]:
    marked = f"<{word}>"
    return [marked[at : at + n] for n in _GRAM_LENGTHS for at in range(len(marked) - n + 1)]


def spellings(words: Iterable[str], gram_rows: Mapping[str, int]) -> csr_array:
    """[words, grams]. A row has length 1 if all of the word's grams are known."""
    grams = list(map(grams_of, words))
    starts = _starts(grams)
    columns = np.fromiter(map(gram_rows.get, chain.from_iterable(grams), repeat(-1)), np.int64)
    sizes, known = np.diff(starts), columns >= 0
    values = np.repeat(sizes, sizes).astype(np.float32) ** -0.5
    before = np.append(0, known.cumsum())[starts]
    return csr_array((values[known], columns[known], before), (len(grams), len(gram_rows)))


def _starts(lists: Sequence[Sequence[str]]) -> Ints:
    return np.append(0, np.fromiter(map(len, lists), np.int64, len(lists)).cumsum())
