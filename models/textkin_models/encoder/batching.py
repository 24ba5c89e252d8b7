"""Clips, tokenises and batches texts alike, whether torch or ONNX Runtime encodes them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from textkin_schema.arrays import Ints
from textkin_schema.progress import interruption

Rows = NDArray[np.intp]
#: A list has an entry for each text. The rest, such as the prompt's length, is shared.
Tokenized = Mapping[str, Any]

#: A model that has no limit of its own, or a larger one, gets this one.
MOST_TOKENS = 32_768
# Fewer tokens than this are not worth starting threads for.
_FEW_TOKENS = 512
#: Real tokens are far shorter, so clipping a text by this spares work and loses no token in use.
_CHARACTERS_PER_TOKEN = 64


class Encoded(NamedTuple):
    """The vectors of some texts, and which of the texts were too long to read whole."""

    #: A row has length 1, or is zero if the model makes no token of the text. [texts, width]
    vectors: NDArray[np.float32]
    cut: NDArray[np.bool_]


class BatchingEncoder(ABC):
    """A loaded encoder. A text's vector depends on its batch by no more than rounding."""

    #: A batch holds this many tokens. A CPU is fastest while a layer's activations fit its cache.
    batch_tokens: int

    def __init__(self, width: int, max_tokens: int) -> None:
        self.width, self.max_tokens = width, max_tokens

    def encode(self, texts: Sequence[str]) -> Encoded:
        limit = self.max_tokens * _CHARACTERS_PER_TOKEN
        cut = np.array([len(text) > limit for text in texts], dtype=np.bool_)
        if not len(texts):
            return Encoded(np.zeros((0, self.width), np.float32), cut)
        # The tokenizer refuses half of a surrogate pair, which JSON can carry.
        clipped = [text[:limit].encode(errors="replace").decode() for text in texts]
        vectors, overflowed = self._encode_clipped(clipped)
        return Encoded(vectors, cut | overflowed)

    def _encode_clipped(self, texts: list[str]) -> Encoded:
        return self._encode_tokenized(*self._tokenize(texts))

    def _encode_tokenized(self, tokenized: Tokenized, cut: NDArray[np.bool_]) -> Encoded:
        lengths = np.array([len(ids) for ids in tokenized["input_ids"]])
        vectors = np.zeros((len(lengths), self.width), np.float32)
        interrupted = interruption.get()

        def fill(rows: Rows) -> None:
            if interrupted and interrupted.is_set():
                raise KeyboardInterrupt
            vectors[rows] = self._encode_batch(tokenized, rows, int(lengths[rows[0]]))

        self._run(fill, self._plan(lengths), side_by_side=bool(lengths.sum() > _FEW_TOKENS))
        return Encoded(vectors, cut)

    def _plan(self, lengths: Ints) -> list[Rows]:
        """Make batches of equal token length, so that no work goes on padding."""
        return [
            batch
            for length in np.unique(lengths[lengths > 0])[::-1]
            for batch in self._batches(np.flatnonzero(lengths == length), int(length))
        ]

    def _batches(self, rows: Rows, length: int) -> list[Rows]:
        return np.array_split(rows, -(-len(rows) // max(1, self.batch_tokens // length)))

    @abstractmethod
    def _tokenize(self, texts: list[str]) -> tuple[Tokenized, NDArray[np.bool_]]:
        """Return the texts' `input_ids`, with no padding, and which of the texts were cut."""

    @abstractmethod
    def _encode_batch(self, tokenized: Tokenized, rows: Rows, length: int) -> NDArray[np.float32]:
        """Return the unit vectors of rows that have at most `length` tokens."""

    @abstractmethod
    def _run(self, fill: Callable[[Rows], None], batches: list[Rows], side_by_side: bool) -> None:
        """Call `fill` on each batch. `side_by_side` says that there is work for several threads."""
