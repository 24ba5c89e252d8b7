"""The expanded graphs of the HGAT paper's Algorithm 1, as graphs that a network can read."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from textkin_models.hin.adjacency import normalise_symmetric
from textkin_schema.arrays import Features, Hin, Ints, NodeType, places_in


class _Picked:
    """Nodes of a larger graph, numbered anew. They keep their features."""

    def __init__(self, whole: Hin, node_of: Ints) -> None:
        self._whole, self._node_of = whole, node_of
        self.node_types: Sequence[NodeType] = whole.node_types
        self.type_of: Ints = whole.type_of[node_of]

    def expand(self, nodes: Ints, hops: int) -> None:
        """The expansion is over."""

    def features(self, node_type: int, nodes: Ints) -> Features:
        return self._whole.features(node_type, self._node_of[nodes])


class JointHin(_Picked):
    """One undirected graph, normalised by its own degrees. `nodes` rise, and hold all the ends."""

    def __init__(self, whole: Hin, nodes: Ints, sources: Ints, targets: Ints) -> None:
        super().__init__(whole, nodes)
        ends = np.searchsorted(nodes, [sources, targets])
        ends = ends[:, sources != targets]
        linked = csr_array((np.ones(ends.shape[1]), tuple(ends)), (len(nodes), len(nodes)))
        both_ways = linked + linked.T
        degrees = 1 + np.diff(both_ways.indptr)
        self._adjacency = normalise_symmetric(both_ways, np.arange(len(nodes)), degrees)

    def edges(self, nodes: Ints) -> csr_array:
        return self._adjacency[nodes]


class ApartHin(_Picked):
    """A subgraph for each text, side by side, with all the edges among its own nodes.

    The edges that a node keeps to a type take over the weight of those that it has lost, so that
    a sample of a hub's neighbours speaks as loudly as all of them did in training.
    """

    def __init__(self, whole: Hin, members: csr_array) -> None:
        """`members` is [texts, nodes of the whole graph]."""
        members.sort_indices()
        super().__init__(whole, members.indices)
        self._starts = members.indptr
        self._text_of = np.repeat(np.arange(members.shape[0]), np.diff(members.indptr))
        self._keys = self._key(self._text_of, members.indices)

    def place_of(self, nodes: Ints) -> Ints:
        """Where each text's subgraph has the node that is named for it."""
        return places_in(self._keys, self._key(np.arange(len(nodes)), nodes))

    def edges(self, nodes: Ints) -> csr_array:
        distinct, row_of = np.unique(self._node_of[nodes], return_inverse=True)
        self._whole.expand(distinct, 1)
        rows = self._whole.edges(distinct).sorted_indices()
        owner = np.repeat(np.arange(len(distinct)), np.diff(rows.indptr))
        texts = self._text_of[nodes]
        # From whichever side is smaller, so that a hub's row is not gone through for each text.
        by_edge = np.diff(rows.indptr)[row_of] <= np.diff(self._starts)[texts]
        few, entries = _runs(rows.indptr, row_of, by_edge)
        senders = places_in(self._keys, self._key(texts[few], rows.indices[entries]))
        hubs, candidates = _runs(self._starts, texts, ~by_edge)
        wanted = self._key(row_of[hubs], self._node_of[candidates])
        found = places_in(self._key(owner, rows.indices), wanted)
        receiver, sender, entry = (
            np.concatenate(pair) for pair in ((few, hubs), (senders, candidates), (entries, found))
        )
        kept = (sender >= 0) & (entry >= 0)
        receiver, sender, entry = receiver[kept], sender[kept], entry[kept]

        kinds = len(self.node_types) + 1
        kind = np.where(
            rows.indices == distinct[owner], kinds - 1, self._whole.type_of[rows.indices]
        )
        had = np.bincount(owner * kinds + kind, rows.data)[(owner * kinds + kind)[entry]]
        group, weights = receiver * kinds + kind[entry], rows.data[entry]
        weights = weights * had / np.maximum(np.bincount(group, weights)[group], 1e-300)
        shape = len(nodes), len(self.type_of)
        return csr_array((weights.astype(np.float32), (receiver, sender)), shape)

    def _key(self, rows: Ints, nodes: Ints) -> Ints:
        return rows.astype(np.int64) * len(self._whole.type_of) + nodes


def _runs(starts: Ints, rows: Ints, wanted: np.ndarray) -> tuple[Ints, Ints]:
    """Each entry of the wanted `rows` of a sparse matrix: its place in `rows`, and its own."""
    lengths = np.diff(starts)[rows] * wanted
    before = lengths.cumsum() - lengths
    entries = np.arange(lengths.sum()) + np.repeat(starts[rows] - before, lengths)
    return np.repeat(np.arange(len(rows)), lengths), entries
