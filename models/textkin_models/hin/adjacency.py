"""Turns the weights stored on edges into rows of the adjacency matrix Ã."""

import numpy as np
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


def normalise_symmetric(stored: csr_array, nodes: Ints, degrees: Ints) -> csr_array:
    """These nodes' rows of the paper's D^-1/2 (A + I) D^-1/2, where every edge of A weighs 1."""
    edges = stored.tocoo()
    rows = np.concatenate([edges.row, np.arange(len(nodes))])
    columns = np.concatenate([edges.col, nodes])
    weights = (degrees[nodes[rows]].astype(np.float64) * degrees[columns]) ** -0.5
    return csr_array((weights.astype(np.float32), (rows, columns)), stored.shape)
