"""Finds the stored vectors that are nearest to a query, exactly or through an HNSW index."""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack
from usearch.index import Index

from textkin_schema.arrays import Floats, Ints, slices
from textkin_schema.errors import TextkinError
from textkin_schema.progress import report_progress

#: Given queries and a count, a search returns the rows of that many candidates for each.
Search = Callable[[Floats, int], Ints]

# Spare candidates are fetched, so that rounding in the search cannot decide a tie.
_SPARE = 5
_QUERIES_AT_ONCE = 512
_QUERIES_PER_REPORT = 4096

_LINKS = 16
_CANDIDATES_TO_ADD = 100
_CANDIDATES_TO_SEARCH = 96
_VECTORS_PER_REPORT = 4096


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


class ApproximateSearch:
    """An HNSW index that finds nearly all of a query's nearest vectors."""

    def __init__(self, index: Index, threads: int) -> None:
        """With 0 `threads`, a search takes all the cores."""
        self._index, self._threads = index, threads

    @classmethod
    def build(cls, vectors: Floats, threads: int = 0) -> Self:
        index = Index(
            ndim=vectors.shape[1],
            metric="ip",
            dtype="f16",
            connectivity=_LINKS,
            expansion_add=_CANDIDATES_TO_ADD,
            expansion_search=_CANDIDATES_TO_SEARCH,
        )
        for start in range(0, len(vectors), _VECTORS_PER_REPORT):
            report_progress("Indexing texts", start, len(vectors))
            batch = vectors[start : start + _VECTORS_PER_REPORT]
            # With several threads the index would differ from run to run.
            index.add(start + np.arange(len(batch)), batch, threads=1)
        return cls(index, threads)

    def to_bytes(self) -> bytes:
        return bytes(self._index.save() or b"")

    @classmethod
    def from_bytes(cls, data: bytes, threads: int = 0) -> Self:
        index = Index.restore(data, expansion_search=_CANDIDATES_TO_SEARCH)
        if index is None:
            raise TextkinError("The model's index of nearest texts is damaged. Train again.")
        return cls(index, threads)

    def __call__(self, queries: Floats, count: int) -> Ints:
        matches = self._index.search(queries, count, threads=self._threads)
        found = np.full((len(queries), count), -1, np.int64)
        # One query gets a plain list. Several get a table whose short rows end in rubbish.
        keys = np.atleast_2d(matches.keys)
        filled = np.arange(keys.shape[1]) < np.reshape(getattr(matches, "counts", count), (-1, 1))
        found[:, : keys.shape[1]][filled] = keys[filled]
        return found
