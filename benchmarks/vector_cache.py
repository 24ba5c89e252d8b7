"""Keeps encoder vectors on disk between accuracy runs. Timings never use it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from textkin_models.encoder.embedder import Embedder, MemoryCache, Vectors
from textkin_schema.keys import body_digest, uid


@dataclass
class DiskEmbedder(Embedder):
    """An embedder that saves all it encodes: texts, and the names of entities and words too.

    Unless the settings name a format, it encodes in float32, which any machine can repeat.
    """

    root: Path = field(kw_only=True)

    def encode(self, texts: Sequence[str]) -> Vectors:
        if not texts:
            # Only the encoder knows the width of an empty array of vectors.
            return self._plain.encode(texts)
        digests = [body_digest(text) for text in texts]
        missing = {d: text for d, text in zip(digests, texts, strict=True) if d not in self._saved}
        if missing:
            vectors, cut = self._plain.encode(list(missing.values()))
            new = np.array(list(missing), np.int64)
            self._folder.mkdir(parents=True, exist_ok=True)
            np.savez(self._folder / f"{min(missing)}.npz", digests=new, vectors=vectors, cut=cut)
            self._saved.write(new, vectors, cut)
        return self._saved.read(np.array(digests, np.int64))

    @cached_property
    def _plain(self) -> Embedder:
        ref = self.ref.in_precision("float32") if self.settings.precision == "auto" else self.ref
        return Embedder(ref, self.locate, self.settings)

    @property
    def _folder(self) -> Path:
        return self.root / str(uid(self._plain.ref.identity)) / self.settings.precision

    @cached_property
    def _saved(self) -> MemoryCache:
        saved = MemoryCache()
        for path in sorted(self._folder.glob("*.npz")):
            with np.load(path) as arrays:
                saved.write(arrays["digests"], arrays["vectors"], arrays["cut"])
        return saved
