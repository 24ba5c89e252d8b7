"""The three ways of the HGAT paper's section 3.4 to choose some of a node's neighbours."""

import numpy as np
from scipy.sparse import csr_array

from textkin_schema.arrays import Floats, Ints


def sample_rows(rows: csr_array, nodes: Ints, how: str, size: int, seed: int) -> csr_array:
    """Keep up to `size` of each node's edges, other than its self-loop.

    A draw depends on the seed and the edge's two ends alone, so a node has one sample for good.
    """
    edges = rows.tocoo()
    others = edges.col != nodes[edges.row]
    row, column, weights = edges.row[others], edges.col[others], edges.data[others]
    if how == "top-k":
        keys = weights
    else:
        keys = np.log(_uniform(seed, nodes[row], column))
        if how == "weighted":
            # Efraimidis and Spirakis (2006): the largest keys are a draw without replacement.
            keys /= np.maximum(weights, 1e-30)
    order = np.lexsort((column, -keys, row))
    kept = order[np.arange(len(order)) - np.searchsorted(row, row[order]) < size]
    return csr_array((np.ones(len(kept), np.float32), (row[kept], column[kept])), rows.shape)


def _uniform(seed: int, sources: Ints, targets: Ints) -> Floats:
    """Between 0 and 1, through the mixing function of SplitMix64."""
    state = np.full(len(sources), seed, np.uint64)
    for part in (0, sources, targets):
        state += np.asarray(part, np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return ((state >> np.uint64(12)) + 0.5) / 2**52
