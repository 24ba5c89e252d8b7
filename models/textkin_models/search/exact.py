"""Exact nearest neighbours, in batches that keep memory flat."""

import numpy as np

from textkin_models.backends.interface import Backend
from textkin_schema.arrays import Floats, Ints, in_batches

_SIMILARITIES_AT_ONCE = 1 << 24


class ExactSearch:
    """Compares a query with every stored vector."""

    def __init__(self, vectors: Floats, backend: Backend) -> None:
        self._ops, self._vectors = backend, backend.floats(vectors)
        self._batch = max(1, _SIMILARITIES_AT_ONCE // len(vectors))

    def __call__(self, queries: Floats, count: int) -> Ints:
        count = min(count, len(self._vectors))
        found = np.empty((len(queries), count), np.int64)

        def search(rows: Ints) -> None:
            cosines = self._ops.floats(queries[rows]) @ self._vectors.T
            found[rows] = self._ops.largest(cosines, count)

        in_batches(np.arange(len(queries)), self._batch, search, self._ops.out_of_memory)
        return found
