"""Approximate nearest neighbours by an inverted file: only the cells near a query are searched."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from textkin_models.normalisation import unit_rows
from textkin_schema.arrays import Floats, Ints, slices
from textkin_schema.progress import report_progress

#: A query is compared with about this many vectors, however many there are.
CANDIDATES = 12_000

_ROUNDS, _SAMPLED_PER_CELL = 5, 40
_QUERIES_AT_ONCE, _MEMBERS_AT_ONCE = 2048, 4096
# A cosine can differ by this much between two products that have it.
_ROUNDING = 1e-5


def cells_of(vectors: Floats, rough: bool = False) -> Ints:
    """Return each unit vector's cell by spherical k-means, with 2 √n cells.

    `rough` cells are those of the first centres, which are some of the vectors.
    """
    count = math.ceil(2 * math.sqrt(len(vectors)))
    centres = vectors[:: max(1, len(vectors) // max(count, 1))][:count]
    sample = vectors[:: max(1, len(vectors) // max(count * _SAMPLED_PER_CELL, 1))]
    for done in range(0 if rough else _ROUNDS):
        report_progress("Indexing texts", done, _ROUNDS)
        centres = unit_rows(_members(_nearest_centre(sample, centres)) @ sample)
    return _nearest_centre(vectors, centres)


class CellSearch:
    """Finds nearly all of a query's nearest vectors, whatever batch the query is in."""

    def __init__(self, vectors: Floats, cell_of: Ints) -> None:
        members = _members(cell_of)
        self._vectors, self._members = vectors, np.split(members.indices, members.indptr[1:-1])
        # Centres are not stored, since that of one text would outlast its erasure. In float32,
        # rounding could give a query other cells in another batch.
        self._centres = unit_rows((members @ vectors).astype(np.float64))
        cells = len(self._members)
        self._probes = min(math.ceil(CANDIDATES * cells / len(vectors)), cells)

    def __call__(self, queries: Floats, count: int) -> Ints:
        found = np.full((len(queries), count), -1, np.int64)
        for batch in slices(len(queries), _QUERIES_AT_ONCE):
            rows, columns, cosines = self._contenders(queries[batch], count)
            # An unstable sort would break ties differently in each batch.
            order = np.argsort(4.0 * rows - cosines, kind="stable")
            rows, columns = rows[order], columns[order]
            ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
            found[batch][rows[ranks < count], ranks[ranks < count]] = columns[ranks < count]
        return found

    def _contenders(self, queries: Floats, count: int) -> tuple[Ints, Ints, Floats]:
        """Return the pairs that are as near as the last place in the query's nearest cell.

        Comparing with that bar is many times quicker than ranking every candidate.
        """
        nearness = queries @ self._centres.T
        bars = np.full(len(queries), np.finfo(np.float32).tiny)
        for rows, _, cosines in self._products(queries, nearness.argmax(axis=1)[:, None]):
            if cosines.shape[1] >= count:
                last = np.partition(cosines, -count, axis=1)[:, -count]
                bars[rows] = np.maximum(bars[rows], last - _ROUNDING)
        probed, pairs = np.argpartition(nearness, -self._probes, axis=1)[:, -self._probes :], []
        for rows, members, cosines in self._products(queries, probed):
            row, column = np.divmod(np.flatnonzero(cosines >= bars[rows, None]), len(members))
            pairs.append((rows[row], members[column], cosines[row, column]))
        rows, columns, cosines = map(np.concatenate, zip(*pairs, strict=True))
        return rows, columns, cosines

    def _products(self, queries: Floats, cells: Ints) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Yield queries, members of a cell that they all probe, and the cosines between them."""
        order = np.argsort(cells, axis=None, kind="stable")
        probed, starts = np.unique(cells.flat[order], return_index=True)
        for cell, rows in zip(probed, np.split(order // cells.shape[1], starts[1:]), strict=True):
            for some in slices(len(self._members[cell]), _MEMBERS_AT_ONCE):
                members = self._members[cell][some]
                yield rows, members, queries[rows] @ self._vectors[members].T


def _nearest_centre(vectors: Floats, centres: Floats) -> Ints:
    cells = np.empty(len(vectors), np.int32)
    for batch in slices(len(vectors), _QUERIES_AT_ONCE):
        cells[batch] = (vectors[batch] @ centres.T).argmax(axis=1)
    return cells


def _members(cell_of: Ints) -> csr_array:
    """Return [cells, vectors], with no row for an empty cell."""
    places = np.unique(cell_of, return_inverse=True)[1], np.arange(len(cell_of))
    return csr_array((np.ones(len(cell_of), np.float32), places))
