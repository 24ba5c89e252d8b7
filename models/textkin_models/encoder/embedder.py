"""Gives texts their vectors, so that each body is encoded only once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from textkin_models.encoder.batching import BatchingEncoder
from textkin_models.normalisation import unit_rows
from textkin_schema.arrays import Floats, Ints, slices
from textkin_schema.cleaning import WINDOW_BREAK
from textkin_schema.keys import body_digest
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.settings import Settings

#: The vectors of some texts, and whether the encoder cut each text short.
Vectors = tuple[Floats, NDArray[np.bool_]]

#: The encoder reads this many windows of a text.
MOST_WINDOWS = 64

_TEXTS_PER_WRITE, _LONG_TEXTS_AT_ONCE = 1000, 250
_FEW = 4


class VectorCache(Protocol):
    """One encoder's vectors, by the digests of their bodies."""

    def present(self, digests: Ints) -> NDArray[np.bool_]: ...

    def read(self, digests: Ints) -> Vectors: ...

    def write(self, digests: Ints, vectors: Floats, cut: NDArray[np.bool_]) -> None: ...


class MemoryCache(dict[int, tuple[Floats, bool]]):
    """A `VectorCache` that lasts as long as the process."""

    def present(self, digests: Ints) -> NDArray[np.bool_]:
        return np.array([digest in self for digest in digests.tolist()], bool)

    def read(self, digests: Ints) -> Vectors:
        vectors, cut = zip(*(self[digest] for digest in digests.tolist()), strict=True)
        return np.stack(vectors), np.array(cut)

    def write(self, digests: Ints, vectors: Floats, cut: NDArray[np.bool_]) -> None:
        self.update(zip(digests.tolist(), zip(vectors, cut.tolist(), strict=True), strict=True))


@dataclass
class Embedder:
    """An encoder with a cache. The encoder is loaded only when a text is not in the cache."""

    ref: EncoderRef
    #: This gives the encoder's folder, fetching it if need be.
    locate: Callable[[], Path]
    settings: Settings
    cache: VectorCache = field(default_factory=MemoryCache)

    @property
    def members(self) -> Sequence["Embedder"]:
        """Return the embedders that have files: a joined view's parts, or else this one."""
        return [self]

    def load(self) -> None:
        """Read the encoder now, and not at the first text. Any thread may do so for the others."""
        self.encode([])

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Run the encoder, without the cache. A text in windows gets the mean of their vectors."""
        if not any(WINDOW_BREAK in text for text in texts):
            return self._encoder.encode(texts)
        found = [self._in_windows(texts[some]) for some in slices(len(texts), _LONG_TEXTS_AT_ONCE)]
        vectors, cut = map(np.concatenate, zip(*found, strict=True))
        return vectors, cut

    def unit_vectors(self, texts: Sequence[str]) -> Floats:
        return self.encode(texts)[0]

    def fill_cache(self, bodies: Sequence[str]) -> None:
        """Encode and keep the bodies that the cache lacks."""
        digests = _digests(bodies)
        missing = np.flatnonzero(~self.cache.present(digests))
        for start in range(0, len(missing), _TEXTS_PER_WRITE):
            rows = missing[start : start + _TEXTS_PER_WRITE]
            self.cache.write(digests[rows], *self.encode([bodies[row] for row in rows.tolist()]))

    def vectors(self, bodies: Sequence[str], keep: bool = False) -> Vectors:
        """Return the vectors of one or more bodies. With `keep`, new ones go into the cache."""
        digests = _digests(bodies)
        if keep:
            self.fill_cache(bodies)
            return self.cache.read(digests)
        # New texts are seldom cached, so for a few the look-up is not worth its round trip.
        hurried = len(bodies) <= _FEW and "_encoder" in vars(self)
        if hurried or not (present := self.cache.present(digests)).any():
            return self.encode(bodies)
        cached, was_cut = self.cache.read(digests[present])
        vectors = np.empty((len(bodies), cached.shape[1]), np.float32)
        cut = np.empty(len(bodies), bool)
        vectors[present], cut[present] = cached, was_cut
        if len(missing := np.flatnonzero(~present)):
            vectors[missing], cut[missing] = self.encode([bodies[row] for row in missing.tolist()])
        return vectors, cut

    def _in_windows(self, texts: Sequence[str]) -> Vectors:
        parts = [text.split(WINDOW_BREAK) for text in texts]
        counts = np.array(list(map(len, parts)))
        windows = [window.strip() for some in parts for window in some[:MOST_WINDOWS]]
        starts = np.append(0, np.minimum(counts, MOST_WINDOWS).cumsum()[:-1])
        vectors, cut = self._encoder.encode(windows)
        lengths = np.array([[len(window)] for window in windows], np.float32)
        means = unit_rows(np.add.reduceat(vectors * lengths, starts))
        # A short text's vector must not depend on whether its batch has a long one.
        means[counts == 1] = vectors[starts[counts == 1]]
        return means, np.logical_or.reduceat(cut, starts) | (counts > MOST_WINDOWS)

    @cached_property
    def _encoder(self) -> BatchingEncoder:
        # A caller that only submits jobs imports this module, and needs no runtime.
        from textkin_models.encoder.runtimes import loaded

        return loaded(self.ref, self.locate(), self.settings)


class ConvertedEmbedder(Embedder):
    """An embedder whose folder holds an encoder that has been converted already."""

    @cached_property
    def _encoder(self) -> BatchingEncoder:
        from textkin_models.encoder.on_onnx import OnnxEncoder

        return OnnxEncoder(self.locate())


def _digests(bodies: Sequence[str]) -> Ints:
    return np.array([body_digest(body) for body in bodies], np.int64)
