"""Turns the weights stored on edges into rows of the adjacency matrix Ã, and caches rows."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_schema.arrays import TEXT, Ints

# Cubing a cosine lets the closest of a text's neighbours count for most.
_SIMILARITY_POWER = 3


def normalise_rows(stored: csr_array, nodes: Ints, type_of: Ints) -> csr_array:
    """Make each node's edges to each type sum to 1, and add its self-loop.

    The paper's D^-1/2 A D^-1/2 lets a hub's message fade as the corpus grows. This does not.
    """
    rows = stored.tocoo()
    types = type_of[rows.col]
    weights = rows.data.astype(np.float64)
    weights[types == TEXT] **= _SIMILARITY_POWER
    group = rows.row.astype(np.int64) * (int(types.max(initial=0)) + 1) + types
    weights /= np.maximum(np.bincount(group, weights), 1e-300)[group]
    everything = (
        np.concatenate([weights, np.ones(len(nodes))]).astype(np.float32),
        (np.concatenate([rows.row, np.arange(len(nodes))]), np.concatenate([rows.col, nodes])),
    )
    return csr_array(everything, stored.shape)


def normalise_symmetric(stored: csr_array, nodes: Ints, degrees: Ints, self_loop: int) -> csr_array:
    """Return these nodes' rows of the paper's D^-1/2 (A + I) D^-1/2, where A is unweighted.

    I is multiplied by `self_loop`, while `degrees` count each self-loop once.
    """
    edges = stored.tocoo()
    rows = np.concatenate([edges.row, np.arange(len(nodes))])
    columns = np.concatenate([edges.col, nodes])
    extra = self_loop - 1.0
    weights = ((degrees[nodes[rows]] + extra) * (degrees[columns] + extra)) ** -0.5
    weights[edges.nnz :] *= self_loop
    return csr_array((weights.astype(np.float32), (rows, columns)), stored.shape)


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
