"""New nodes, set beside a stored graph."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, vstack

from textkin_schema.arrays import ArrayHin, Features, Hin, Ints, NodeType


class JoinedHin:
    """A stored graph and its newcomers as one `Hin`. The stored nodes do not link back."""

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
