"""Runs a trained HGAT layer by layer, computing each stored node's part only once."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse import csr_array, vstack
from torch import Tensor

from textkin.models.blocks import block_for, inputs_for
from textkin.models.hgat import Hgat
from textkin.schema.arrays import TEXT, ArrayHin, Features, Floats, Hin, Ints, NodeType, in_batches

_NODES_AT_ONCE = 16_384
_EMBEDDED, _RELAYED, _SCORED = range(3)


class Scorer:
    def __init__(self, network: Hgat, graph: Hin, smoothing: float) -> None:
        self._network = network
        self._stored = graph
        self._smoothing = smoothing
        self._size = len(graph.type_of)
        widths = network.options.hidden, network.outputs, network.classes
        # Pages that are never written cost no memory.
        self._values = [np.empty((self._size, width), np.float32) for width in widths]
        self._known = np.zeros((len(widths), self._size), bool)

    def stored(self, nodes: Ints) -> Floats:
        """Class scores of the graph's own texts."""
        return self._answers(self._stored, nodes)

    def new(self, newcomers: ArrayHin) -> Floats:
        """Class scores of texts that link to the graph, while it does not link back."""
        size = self._size + len(newcomers.type_of)
        if size > self._known.shape[1]:
            self._grow(size)
        self._known[:, self._size :] = False
        texts = self._size + np.flatnonzero(newcomers.type_of == TEXT)
        return self._answers(_Joined(self._stored, newcomers), texts)

    def _grow(self, size: int) -> None:
        for stage, old in enumerate(self._values):
            known = np.flatnonzero(self._known[stage])
            self._values[stage] = np.empty((size, old.shape[1]), np.float32)
            self._values[stage][known] = old[known]
        self._known = np.pad(self._known, ((0, 0), (0, size - self._known.shape[1])))

    def _answers(self, graph: Hin, nodes: Ints) -> Floats:
        answers = np.empty((len(nodes), self._network.classes), np.float32)
        for start in range(0, len(nodes), _NODES_AT_ONCE):
            batch = nodes[start : start + _NODES_AT_ONCE]
            answers[start : start + len(batch)] = self._smoothed(graph, batch)
        return answers

    def _smoothed(self, graph: Hin, nodes: Ints) -> Floats:
        if not self._smoothing:
            graph.expand(nodes[~self._known[_SCORED, nodes]], 2)
            return self._value(graph, _SCORED, nodes)
        graph.expand(nodes, 1)
        rows = graph.edges(nodes).tocoo()
        similar = (graph.type_of[rows.col] == TEXT) & (rows.col != nodes[rows.row])
        others, column = np.unique(rows.col[similar], return_inverse=True)
        shares = csr_array(
            (rows.data[similar], (rows.row[similar], column)), (len(nodes), len(others))
        )
        needed = np.union1d(nodes, others)
        graph.expand(needed[~self._known[_SCORED, needed]], 2)
        own = self._value(graph, _SCORED, nodes)
        totals = shares.sum(axis=1)[:, None]
        theirs = shares @ self._value(graph, _SCORED, others) / np.maximum(totals, 1e-12)
        mixed: Floats = own + self._smoothing * (totals > 0) * (theirs - own)
        return mixed

    def _value(self, graph: Hin, stage: int, nodes: Ints) -> Floats:
        def compute(batch: Ints) -> None:
            self._values[stage][batch] = self._compute(graph, stage, batch).cpu().numpy()
            self._known[stage, batch] = True

        missing = np.unique(nodes[~self._known[stage, nodes]])
        in_batches(missing, _NODES_AT_ONCE, compute, torch.OutOfMemoryError)
        return self._values[stage][nodes]

    @torch.no_grad()
    def _compute(self, graph: Hin, stage: int, nodes: Ints) -> Tensor:
        network = self._network
        if stage == _EMBEDDED:
            return network.embed(inputs_for(graph, nodes, network.device))
        block = block_for(graph, nodes, network.options.weigh_types, network.device)
        sent = torch.as_tensor(self._value(graph, stage - 1, block.nodes), device=network.device)
        if stage == _RELAYED:
            return network.relay(sent, block, graph.type_of[nodes])
        return network.scores(network.logits(sent, block))


class _Joined:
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
