"""Keeps a GPU busy: with few and large batches, while the next texts are being tokenised."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from textkin_models.encoder.batching import Encoded, Rows
from textkin_models.encoder.encoder import Encoder
from textkin_schema.arrays import Ints, slices

_TEXTS_TOKENISED_AT_ONCE = 512


class GpuEncoder(Encoder):
    """An encoder whose batches hold texts of unequal lengths, with padding."""

    batch_tokens = 32_768

    def _encode_in_batches(self, texts: list[str]) -> Encoded:
        shares = [texts[some] for some in slices(len(texts), _TEXTS_TOKENISED_AT_ONCE)]
        found, tokenized = [], self._tokenize(shares[0])
        with ThreadPoolExecutor(1, "textkin-tokenizer") as ahead:
            for share in shares[1:]:
                upcoming = ahead.submit(self._tokenize, share)
                found.append(self._encode_tokenized(*tokenized))
                tokenized = upcoming.result()
        found.append(self._encode_tokenized(*tokenized))
        return Encoded(*map(np.concatenate, zip(*found, strict=True)))

    def _plan(self, lengths: Ints) -> list[Rows]:
        """Fill each batch with the longest texts that are left, and at most half with padding."""
        rows, batches = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)], []
        while len(rows):
            longest = lengths[rows[0]]
            fitting = rows[: max(1, self.batch_tokens // longest)]
            batches.append(fitting[2 * lengths[fitting] >= longest])
            rows = rows[len(batches[-1]) :]
        return batches
