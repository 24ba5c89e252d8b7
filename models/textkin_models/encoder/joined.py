"""Puts several encoders' vectors side by side, as one view of a text."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from textkin_models.encoder.embedder import Embedder, Vectors
from textkin_models.normalisation import spread_of
from textkin_schema.arrays import Floats, Ints
from textkin_schema.records.encoder import EncoderRef

#: This gives an encoder its cache. It is never asked for a joined view.
EmbedderOf = Callable[[EncoderRef], Embedder]


def view_of(ref: EncoderRef, embedder_of: EmbedderOf) -> Embedder:
    """Return the embedder of an encoder or of a joined view."""
    if not ref.parts:
        return embedder_of(ref)
    parts = [embedder_of(part) for part in ref.parts]
    cache = _JoinedCache(parts, ref.weights)
    return _JoinedEmbedder(ref, parts[0].locate, parts[0].settings, cache, parts=parts)


def balanced_view(parts: Sequence[EncoderRef], vectors: Sequence[Floats]) -> EncoderRef:
    """Join encoders so that each has an equal say, given their vectors of the same few texts."""
    weights = 1 / np.array([spread_of(own) for own in vectors])
    return EncoderRef.joining(parts, (weights / np.linalg.norm(weights)).tolist())


def side_by_side(vectors: Iterable[Floats], weights: Sequence[float]) -> Floats:
    return np.hstack([own * weight for own, weight in zip(vectors, weights, strict=True)])


def _joined(found: Iterable[Vectors], weights: Sequence[float]) -> Vectors:
    vectors, cut = zip(*found, strict=True)
    return side_by_side(vectors, weights), np.logical_or.reduce(cut)


@dataclass(frozen=True)
class _JoinedCache:
    """Each part keeps its own vectors, so a body is encoded once however many views use it."""

    parts: Sequence[Embedder]
    weights: Sequence[float]

    def present(self, digests: Ints) -> NDArray[np.bool_]:
        found: NDArray[np.bool_] = np.all([p.cache.present(digests) for p in self.parts], axis=0)
        return found

    def read(self, digests: Ints) -> Vectors:
        return _joined((part.cache.read(digests) for part in self.parts), self.weights)

    def write(self, digests: Ints, vectors: Floats, cut: NDArray[np.bool_]) -> None:
        raise TypeError("A joined view's vectors are written by its parts.")


@dataclass
class _JoinedEmbedder(Embedder):
    """Its folder, where others look for a tokenizer, is that of its first part."""

    parts: Sequence[Embedder] = field(kw_only=True)

    @property
    def members(self) -> Sequence[Embedder]:
        return self.parts

    def encode(self, texts: Sequence[str]) -> Vectors:
        return _joined((part.encode(texts) for part in self.parts), self.ref.weights)

    def fill_cache(self, bodies: Sequence[str]) -> None:
        for part in self.parts:
            part.fill_cache(bodies)

    def vectors(self, bodies: Sequence[str], keep: bool = False) -> Vectors:
        return _joined((part.vectors(bodies, keep) for part in self.parts), self.ref.weights)
