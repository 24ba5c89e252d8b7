"""Texts as paths in the word digraph, and the keys that name pairs of words."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from textkin_schema.arrays import Ints

#: The number of every rare or unseen word, and the row of every rare or unseen edge.
UNKNOWN = 0
#: This stands for a pair's first word in a 1-simplex, which starts nowhere.
NOWHERE = -1
_RUN_LENGTHS, _LETTERS_READ = (3, 4, 5), 40


def pair_keys(firsts: Ints, seconds: Ints) -> Ints:
    """Return one integer for each ordered pair of words.

    Pairs that start `NOWHERE` are negative.
    """
    return (firsts.astype(np.int64) << 32) + seconds


def pair_words(keys: Ints) -> tuple[Ints, Ints]:
    return keys >> 32, keys & 0xFFFFFFFF


def ranks(counts: Ints) -> Ints:
    """Count from 0 up to each count in turn: [2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


@dataclass(frozen=True)
class Paths:
    """Texts laid end to end. Each has at least one word."""

    words: Ints  # [positions]
    lengths: Ints  # [texts]
    #: The tokens as they were written, which unseen words have too.
    spellings: NDArray[np.object_] | None = None  # [positions]

    @classmethod
    def of(cls, texts: Sequence[Sequence[int]]) -> Paths:
        words = np.array([word for text in texts for word in text], np.int64)
        return cls(words, np.array([len(text) for text in texts], np.int64))

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def text_of(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def place(self) -> Ints:
        """Return each position's place within its text."""
        return ranks(self.lengths)

    @cached_property
    def continued(self) -> Ints:
        """Return the positions that an edge of the text leaves: all but each text's last."""
        return np.flatnonzero(self.place < self.lengths[self.text_of] - 1)

    def edges(self) -> Ints:
        return pair_keys(self.words[self.continued], self.words[self.continued + 1])

    def letter_runs(self) -> tuple[Ints, Ints]:
        """Return parallel arrays of positions, and the hashes of their words' runs of letters."""
        spellings = [] if self.spellings is None else self.spellings.tolist()
        packed = [_runs(word[:_LETTERS_READ]) for word in spellings]
        sizes = np.fromiter(map(len, packed), np.int64, len(packed)) // 4
        hashes = np.frombuffer(b"".join(packed), "<u4").astype(np.int64)
        return np.repeat(np.arange(len(packed)), sizes), hashes

    def take(self, texts: Ints) -> Paths:
        lengths = self.lengths[texts]
        positions = np.repeat(self.starts[texts], lengths) + ranks(lengths)
        spellings = None if self.spellings is None else self.spellings[positions]
        return Paths(self.words[positions], lengths, spellings)


@lru_cache(maxsize=1 << 16)
def _runs(word: str) -> bytes:
    """Return four bytes of hash for each run. Stored models rely on this never changing."""
    marked = f" {word} "
    runs = (marked[at : at + n] for n in _RUN_LENGTHS for at in range(len(marked) - n + 1))
    return b"".join(zlib.crc32(run.encode()).to_bytes(4, "little") for run in runs)
