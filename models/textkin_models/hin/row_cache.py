"""A memo of the rows of a sparse matrix."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_schema.arrays import Ints


class RowCache:
    """A square sparse matrix whose rows arrive in any order."""

    def __init__(self, size: int) -> None:
        self._start = np.zeros(size, np.int64)
        self._count = np.full(size, -1, np.int32)
        self._columns = np.empty(0, np.int32)
        self._weights = np.empty(0, np.float32)
        self._used = 0

    def has(self, nodes: Ints) -> NDArray[np.bool_]:
        return self._count[nodes] >= 0

    def put(self, nodes: Ints, rows: csr_array) -> None:
        end = self._used + rows.nnz
        if end > len(self._columns):
            self._columns, self._weights = (
                np.resize(a, 2 * end) for a in (self._columns, self._weights)
            )
        self._columns[self._used : end], self._weights[self._used : end] = rows.indices, rows.data
        self._start[nodes] = self._used + rows.indptr[:-1].astype(np.int64)
        self._count[nodes] = np.diff(rows.indptr)
        self._used = end

    def take(self, nodes: Ints) -> csr_array:
        counts = self._count[nodes]
        if not self.has(nodes).all():
            raise LookupError("Edges were asked for that no expansion has reached.")
        starts = np.concatenate([[0], counts.cumsum()])
        places = np.arange(starts[-1]) + np.repeat(self._start[nodes] - starts[:-1], counts)
        shape = len(nodes), len(self._count)
        return csr_array((self._weights[places], self._columns[places], starts), shape)
