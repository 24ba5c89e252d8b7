"""New texts, set beside a stored graph."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, vstack

from textkin.schema.arrays import ArrayHin, Features, Hin, Ints, NodeType


class JoinedHin:
    """A stored graph and its newcomers as one `Hin`. Nodes must be asked for in rising order."""

    def __init__(self, stored: Hin, newcomers: ArrayHin) -> None:
        self._stored, self._newcomers = stored, newcomers
        self.node_types: Sequence[NodeType] = stored.node_types
        self.type_of: Ints = np.concatenate([stored.type_of, newcomers.type_of])

    def _split(self, nodes: Ints) -> list[Ints]:
        return np.split(nodes, [np.searchsorted(nodes, self._newcomers.first)])

    def expand(self, nodes: Ints, hops: int) -> None:
        old, new = self._split(nodes)
        self._stored.expand(old, hops)
        if hops > 1 and len(new):
            self.expand(np.unique(self._newcomers.edges(new).indices), hops - 1)

    def edges(self, nodes: Ints) -> csr_array:
        old, new = self._split(nodes)
        rows = self._stored.edges(old)
        widened = csr_array((rows.data, rows.indices, rows.indptr), (len(old), len(self.type_of)))
        return vstack([widened, self._newcomers.edges(new)], format="csr")

    def features(self, node_type: int, nodes: Ints) -> Features:
        old, new = self._split(nodes)
        parts = [self._stored.features(node_type, old), self._newcomers.features(node_type, new)]
        if isinstance(parts[0], np.ndarray):
            return np.concatenate(parts)
        return vstack(parts, format="csr")
