"""Exact nearest neighbours, in batches that keep memory flat."""

import numpy as np
import torch

from textkin_schema.arrays import Floats, Ints, in_batches

_SIMILARITIES_AT_ONCE = 1 << 24


class ExactSearch:
    """Compares a query with every stored vector, on the given device."""

    def __init__(self, vectors: Floats, device: torch.device) -> None:
        self._vectors = torch.as_tensor(vectors, device=device)
        self._batch = max(1, _SIMILARITIES_AT_ONCE // len(vectors))

    def __call__(self, queries: Floats, count: int) -> Ints:
        count = min(count, len(self._vectors))
        found = np.empty((len(queries), count), np.int64)

        def search(rows: Ints) -> None:
            batch = torch.as_tensor(queries[rows], device=self._vectors.device)
            found[rows] = (batch @ self._vectors.T).topk(count, sorted=False).indices.cpu().numpy()

        in_batches(np.arange(len(queries)), self._batch, search, torch.OutOfMemoryError)
        return found
