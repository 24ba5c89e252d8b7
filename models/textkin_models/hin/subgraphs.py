"""Sets new nodes beside a graph, and cuts out their subgraphs for the HGAT paper's Algorithm 1."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.sparse import csr_array, vstack

from textkin_models.hin.adjacency import normalise_symmetric
from textkin_models.hin.nodes import NO_TOTALS
from textkin_schema.arrays import ArrayHin, Features, Floats, Hin, Ints, NodeType, places_in


class JoinedHin:
    """A stored graph and its new nodes as one `Hin`. The stored nodes do not link back."""

    def __init__(self, stored: Hin, new_nodes: ArrayHin) -> None:
        self._stored, self.new_nodes = stored, new_nodes
        self.node_types: Sequence[NodeType] = stored.node_types
        self.type_of: Ints = np.concatenate([stored.type_of, new_nodes.type_of])

    def expand(self, nodes: Ints, hops: int) -> None:
        old, new = self._split(nodes)
        self._stored.expand(old, hops)
        if hops > 1 and len(new):
            self.expand(np.unique(self.new_nodes.edges(new).indices), hops - 1)

    def edges(self, nodes: Ints) -> csr_array:
        old, new = self._split(nodes)
        if not len(old):
            return self.new_nodes.edges(new)
        rows = self._stored.edges(old)
        widened = csr_array((rows.data, rows.indices, rows.indptr), (len(old), len(self.type_of)))
        return self._merge(nodes, widened, self.new_nodes.edges(new)) if len(new) else widened

    def features(self, node_type: int, nodes: Ints) -> Features:
        old, new = self._split(nodes)
        parts = self._stored.features(node_type, old), self.new_nodes.features(node_type, new)
        return self._merge(nodes, *parts)

    def _split(self, nodes: Ints) -> tuple[Ints, Ints]:
        new = nodes >= self.new_nodes.first
        return nodes[~new], nodes[new]

    def _merge(self, nodes: Ints, old: Features, new: Features) -> Features:
        """Put the rows of the two parts back into the order of `nodes`."""
        dense = isinstance(old, np.ndarray)
        both = np.concatenate([old, new]) if dense else vstack([old, new], format="csr")
        is_new = nodes >= self.new_nodes.first
        if not is_new[: old.shape[0]].any():
            return both
        return both[np.argsort(np.argsort(is_new, kind="stable"))]


class _Picked:
    """Nodes of a larger graph, numbered anew. They keep their features."""

    def __init__(self, whole: Hin, node_of: Ints) -> None:
        self._whole, self._node_of = whole, node_of
        self.node_types: Sequence[NodeType] = whole.node_types
        self.type_of: Ints = whole.type_of[node_of]

    def expand(self, nodes: Ints, hops: int) -> None:
        """Do nothing, since every edge is ready."""

    def features(self, node_type: int, nodes: Ints) -> Features:
        return self._whole.features(node_type, self._node_of[nodes])


class JointHin(_Picked):
    """One undirected graph, normalised by its own degrees. `nodes` rise, and hold all the ends."""

    def __init__(
        self, whole: Hin, nodes: Ints, sources: Ints, targets: Ints, self_loop: int
    ) -> None:
        super().__init__(whole, nodes)
        ends = np.searchsorted(nodes, [sources, targets])
        ends = ends[:, sources != targets]
        linked = csr_array((np.ones(ends.shape[1]), tuple(ends)), (len(nodes), len(nodes)))
        both_ways = linked + linked.T
        degrees = 1 + np.diff(both_ways.indptr)
        self._adjacency = normalise_symmetric(both_ways, np.arange(len(nodes)), degrees, self_loop)

    def edges(self, nodes: Ints) -> csr_array:
        return self._adjacency[nodes]


class ApartHin(_Picked):
    """A subgraph for each text, side by side, with all the edges among its own nodes.

    The edges that a node keeps to a type take over the weight of those that it has lost, so that
    a sample of a hub's neighbours speaks as loudly as all of them did in training.
    """

    def __init__(self, whole: Hin, members: csr_array, totals: Floats = NO_TOTALS) -> None:
        """`members` is [texts, nodes of the whole graph].

        Stored nodes' rows need not be whole if `totals` says what their edges to each type weigh.
        """
        members.sort_indices()
        super().__init__(whole, members.indices)
        self._starts, self._totals = members.indptr, totals
        self._text_of = np.repeat(np.arange(members.shape[0]), np.diff(members.indptr))
        self._keys = self._key(self._text_of, members.indices)

    def place_of(self, nodes: Ints) -> Ints:
        """Return the number that each text's subgraph gives to that text's entry of `nodes`."""
        return places_in(self._keys, self._key(np.arange(len(nodes)), nodes))

    def edges(self, nodes: Ints) -> csr_array:
        distinct, row_of = np.unique(self._node_of[nodes], return_inverse=True)
        self._whole.expand(distinct, 1)
        rows = self._whole.edges(distinct).sorted_indices()
        owner = np.repeat(np.arange(len(distinct)), np.diff(rows.indptr))
        texts = self._text_of[nodes]
        # The smaller side is searched, so that a hub's row is not gone through for each text.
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
        node, kind = distinct[owner[entry]], kind[entry]
        known = (node < len(self._totals)) & (kind < kinds - 1)
        had[known] = self._totals[node[known], kind[known]]
        group, weights = receiver * kinds + kind, rows.data[entry]
        weights = weights * had / np.maximum(np.bincount(group, weights)[group], 1e-300)
        shape = len(nodes), len(self.type_of)
        return csr_array((weights.astype(np.float32), (receiver, sender)), shape)

    def _key(self, rows: Ints, nodes: Ints) -> Ints:
        return rows.astype(np.int64) * len(self._whole.type_of) + nodes


def _runs(starts: Ints, rows: Ints, wanted: np.ndarray) -> tuple[Ints, Ints]:
    """List the entries of a sparse matrix's wanted `rows`, by place in `rows` and in the matrix."""
    lengths = np.diff(starts)[rows] * wanted
    before = lengths.cumsum() - lengths
    entries = np.arange(lengths.sum()) + np.repeat(starts[rows] - before, lengths)
    return np.repeat(np.arange(len(rows)), lengths), entries


def type_totals(links: csr_array, sizes: Iterable[int], self_loop: int) -> Floats:
    """Sum each node's row of the paper's adjacency by type, without its loop: [nodes, types]."""
    nodes, counts = np.arange(links.shape[0]), list(sizes)
    rows = normalise_symmetric(links, nodes, 1 + np.diff(links.indptr), self_loop)
    rows.setdiag(0)
    totals: Floats = rows @ np.repeat(np.eye(len(counts)), counts, axis=0)
    return totals.astype(np.float32)
