"""Approximate nearest neighbours by USearch's HNSW, for corpora too large to compare pairwise."""

from typing import Self

import numpy as np
import torch
from usearch.index import Index

from textkin_schema.arrays import Floats, Ints
from textkin_schema.errors import TextkinError
from textkin_schema.progress import report_progress

_LINKS = 16
_CANDIDATES_TO_ADD = 100
_CANDIDATES_TO_SEARCH = 96
_VECTORS_PER_REPORT = 4096


class ApproximateSearch:
    def __init__(self, index: Index) -> None:
        self._index = index

    @classmethod
    def build(cls, vectors: Floats) -> Self:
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
        return cls(index)

    def to_bytes(self) -> bytes:
        return bytes(self._index.save() or b"")

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        index = Index.restore(data, expansion_search=_CANDIDATES_TO_SEARCH)
        if index is None:
            raise TextkinError("The model's index of nearest texts is damaged. Train again.")
        return cls(index)

    def __call__(self, queries: Floats, count: int) -> Ints:
        matches = self._index.search(queries, count, threads=torch.get_num_threads())
        found = np.full((len(queries), count), -1, np.int64)
        # One query gets a plain list. Several get a table whose short rows end in rubbish.
        keys = np.atleast_2d(matches.keys)
        filled = np.arange(keys.shape[1]) < np.reshape(getattr(matches, "counts", count), (-1, 1))
        found[:, : keys.shape[1]][filled] = keys[filled]
        return found
