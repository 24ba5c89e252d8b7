"""Scales the rows of dense and sparse matrices."""

import numpy as np
from scipy.sparse import csr_array, diags_array

from textkin_schema.arrays import Features, Floats

_LEAST_SPREAD = 0.01


def unit_rows(rows: Features) -> Features:
    """Scale each row that is not zero to length 1. A dense matrix is changed in place."""
    if isinstance(rows, np.ndarray):
        rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-12)[:, None]
        return rows
    lengths = np.sqrt(rows.multiply(rows).sum(axis=1))
    return csr_array(diags_array(1 / np.maximum(lengths, 1e-12)) @ rows, dtype=np.float32)


def spread_of(vectors: Floats) -> float:
    """Return the vectors' typical distance from their mean. e5's is about half of MiniLM's."""
    return max(float(np.sqrt(vectors.var(axis=0).sum())), _LEAST_SPREAD)
