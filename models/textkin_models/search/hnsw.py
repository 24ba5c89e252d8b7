"""Searches the HNSW index that a large graph of format 1 holds."""

import numpy as np

from textkin_schema.arrays import Floats, Ints
from textkin_schema.errors import TextkinError

_CANDIDATES = 96


class HnswSearch:
    """An index in USearch's own format."""

    def __init__(self, data: bytes, threads: int) -> None:
        from usearch.index import Index

        index = Index.restore(data, expansion_search=_CANDIDATES)
        if index is None:
            raise TextkinError("The model's index of nearest texts is damaged. Train again.")
        self._index, self._threads = index, threads

    def __call__(self, queries: Floats, count: int) -> Ints:
        matches = self._index.search(queries, count, threads=self._threads)
        found = np.full((len(queries), count), -1, np.int64)
        # One query gets a plain list. Several get a table whose short rows end in rubbish.
        keys = np.atleast_2d(matches.keys)
        filled = np.arange(keys.shape[1]) < np.reshape(getattr(matches, "counts", count), (-1, 1))
        found[:, : keys.shape[1]][filled] = keys[filled]
        return found
