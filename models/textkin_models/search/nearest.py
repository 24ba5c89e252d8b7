"""Finds the stored vectors that are nearest to a query, among the candidates of a search."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array, vstack

from textkin_schema.arrays import Floats, Ints, slices
from textkin_schema.progress import report_progress

#: Given queries and a count, a search returns the rows of that many candidates for each.
Search = Callable[[Floats, int], Ints]

# Spare candidates are fetched, so that rounding in the search cannot decide a tie.
_SPARE = 5
_QUERIES_AT_ONCE = 512
_QUERIES_PER_REPORT = 4096


def nearest(
    search: Search,
    vectors: Floats,
    queries: Floats,
    count: int,
    own: Ints | None = None,
) -> csr_array:
    """Return the cosines of each query to its `count` nearest `vectors`: [queries, vectors].

    All are of unit length. `own` is each query's row in `vectors`, which is passed over. Ties go
    to the earlier row, and a cosine of 0 or less makes no link.
    """
    candidates = np.sort(search(queries, count + 1 + _SPARE), axis=1)
    cosines = np.empty(candidates.shape, np.float32)
    for batch in slices(len(queries), _QUERIES_AT_ONCE):
        cosines[batch] = np.einsum("qcw,qw->qc", vectors[candidates[batch]], queries[batch])
    # An approximate search fills the places that it has nothing for with -1.
    cosines[candidates < 0] = 0
    if own is not None:
        cosines[candidates == own[:, None]] = 0
    np.put_along_axis(cosines, np.argsort(-cosines, axis=1, kind="stable")[:, count:], 0, axis=1)
    linked = cosines > 0
    starts = np.concatenate([[0], linked.sum(axis=1).cumsum()])
    return csr_array((cosines[linked], candidates[linked], starts), (len(queries), len(vectors)))


def nearest_within(search: Search, vectors: Floats, count: int, what: str) -> csr_array:
    """Return the cosines of each vector to its `count` nearest others: [vectors, vectors]."""
    found = []
    for start in range(0, len(vectors), _QUERIES_PER_REPORT):
        report_progress(f"Finding similar {what}", start, len(vectors))
        queries = vectors[start : start + _QUERIES_PER_REPORT]
        found.append(nearest(search, vectors, queries, count, start + np.arange(len(queries))))
    return vstack(found, format="csr")
