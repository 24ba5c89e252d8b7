"""Looks up a batch's words and n-grams in arrays, with no Python string for any of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from textkin_models.text.tokens import MAX_TOKEN_LENGTH, spaced_tokens
from textkin_schema.arrays import Ints, split_mix

Hashes = NDArray[np.uint64]

_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)


@dataclass(frozen=True)
class Spans:
    """Spans are stretches of some UTF-8."""

    data: bytes
    starts: Ints
    ends: Ints

    @classmethod
    def joining(cls, pieces: Sequence[bytes]) -> Self:
        lengths = np.fromiter(map(len, pieces), np.int64, len(pieces))
        return cls(b"".join(pieces), lengths.cumsum() - lengths, lengths.cumsum())

    def take(self, rows: Ints) -> list[bytes]:
        ends = zip(self.starts[rows].tolist(), self.ends[rows].tolist(), strict=True)
        return [self.data[start:end] for start, end in ends]

    def hashes(self) -> Hashes:
        """Hash each span, eight bytes at a time. Two of up to eight bytes never collide."""
        eights = np.ndarray(len(self.data) + 1, "<u8", self.data + bytes(8), strides=(1,))

        def hashed(starts: Ints, lengths: Ints) -> Hashes:
            found = eights[starts] & _FIRST_BYTES[np.minimum(lengths, 8)]
            if len(longer := np.flatnonzero(lengths > 8)):
                found[longer] ^= hashed(starts[longer] + 8, lengths[longer] - 8)
            return split_mix(found)

        return hashed(self.starts, self.ends - self.starts)


def tokens_of(texts: Sequence[str]) -> tuple[Spans, Ints]:
    """Return the tokens that `tokenize` gives, and where each text's begin and the last's end."""
    lines = list(map(spaced_tokens, texts))
    data = b" ".join([b"", *lines, b""])
    in_token = np.frombuffer(data, np.uint8) != ord(" ")
    starts, ends = (np.flatnonzero(in_token[1:] != in_token[:-1]) + 1).reshape(-1, 2).T
    for at in np.flatnonzero(ends - starts > MAX_TOKEN_LENGTH).tolist():
        token = data[starts[at] : ends[at]].decode()
        ends[at] = starts[at] + len(token[:MAX_TOKEN_LENGTH].encode())
    lengths = np.fromiter(map(len, lines), np.int64, len(lines))
    return Spans(data, starts, ends), np.searchsorted(starts, np.append(0, (lengths + 1).cumsum()))


def grams_in(words: Sequence[bytes], lengths: Sequence[int]) -> tuple[Spans, Ints]:
    """Return the character n-grams of the words in angle brackets, and the word of each."""
    marked = Spans.joining([b"<%b>" % word for word in words])
    # A byte that begins with the bits 10 goes on with the character before it.
    letters = np.flatnonzero(np.frombuffer(marked.data, np.uint8) >> 6 != 0b10)
    word_of = np.repeat(
        np.arange(len(words)), np.diff(np.searchsorted(letters, marked.ends), prepend=0)
    )
    firsts = [np.flatnonzero(word_of[: 1 - n] == word_of[n - 1 :]) for n in lengths]
    lasts = np.concatenate([at + n for at, n in zip(firsts, lengths, strict=True)])
    order = np.argsort(word_of[begins := np.concatenate(firsts)], kind="stable")
    bounds, begins = np.append(letters, len(marked.data)), begins[order]
    return Spans(marked.data, bounds[begins], bounds[lasts[order]]), word_of[begins]


class Table:
    """A table finds the rows of some strings by their hashes."""

    def __init__(self, strings: Sequence[str]) -> None:
        hashes = Spans.joining([string.encode() for string in strings]).hashes()
        order, bits = np.argsort(hashes), len(strings).bit_length() + 2
        self.size, self._rows = len(strings), np.append(order, -1)
        self._hashes = np.append(hashes[order], np.uint64(2**64 - 1))
        # A search starts at the first hash with the same top bits, and seldom needs a second look.
        self._shift = np.uint64(64 - bits)
        self._first = np.searchsorted(self._hashes >> self._shift, np.arange(2**bits, dtype="u8"))

    def rows(self, hashes: Hashes) -> Ints:
        """Return the row of each hash's string, or -1."""
        at = self._first[(hashes >> self._shift).view(np.int64)]
        short = np.flatnonzero(self._hashes[at] < hashes)
        while len(short):
            at[short] += 1
            short = short[self._hashes[at[short]] < hashes[short]]
        return np.where(self._hashes[at] == hashes, self._rows[at], -1)
