"""Keeps encoder vectors on disk between accuracy runs. Timings never use it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from textkin_models.encoder.encoder import Encoded, Encoder
from textkin_schema.keys import body_digest


class CachedEncoder:
    def __init__(self, folder: Path, device: str, precision: str, cache_folder: Path) -> None:
        self._arguments = folder, device, precision
        # The folder's name is the encoder's revision.
        self._cache = cache_folder / folder.name / precision
        self._cache.mkdir(parents=True, exist_ok=True)
        self._known: dict[int, tuple[np.ndarray, bool]] = {}
        for path in sorted(self._cache.glob("*.npz")):
            with np.load(path) as saved:
                self._remember(saved["digests"].tolist(), Encoded(saved["vectors"], saved["cut"]))

    def encode(self, texts: Sequence[str]) -> Encoded:
        digests = [body_digest(text) for text in texts]
        missing = {d: text for d, text in zip(digests, texts, strict=True) if d not in self._known}
        if missing:
            encoded = self._encoder.encode(list(missing.values()))
            self._remember(list(missing), encoded)
            np.savez(
                self._cache / f"{min(missing)}.npz", digests=list(missing), **encoded._asdict()
            )
        vectors, cut = zip(*(self._known[digest] for digest in digests), strict=True)
        return Encoded(np.stack(vectors), np.array(cut))

    def _remember(self, digests: list[int], encoded: Encoded) -> None:
        self._known.update(zip(digests, zip(*encoded, strict=True), strict=True))

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(*self._arguments)


@contextmanager
def cached_vectors(cache_folder: Path) -> Iterator[None]:
    """Within the block, every encoder that the product loads goes through the cache."""
    loader = cache(partial(CachedEncoder, cache_folder=cache_folder))
    with patch("textkin_models.encoder.encoder.Encoder", loader):
        yield
