"""Runs a trained HGAT layer by layer, computing each stored node's part only once."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from textkin_models.hgat.blocks import Block, EdgeList, block_for, inputs_for, weighted_sum
from textkin_models.hgat.network import Hgat
from textkin_schema.arrays import TEXT, Floats, Hin, Ints, in_batches, slices

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NODES_AT_ONCE = 16_384
_EMBEDDED, _RELAYED, _SCORED = range(3)


class Scorer:
    """Scores nodes with a trained network, and caches each stage's result for each node."""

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
        """Return class scores of the graph's own texts."""
        return self._answers(self._stored, nodes)

    def new(self, joined: Hin) -> Floats:
        """Score the texts that `joined` adds to the graph, which does not link back."""
        size = len(joined.type_of)
        if size > self._known.shape[1]:
            self._grow(size)
        self._known[:, self._size :] = False
        texts = self._size + np.flatnonzero(joined.type_of[self._size :] == TEXT)
        return self._answers(joined, texts)

    @torch.no_grad()
    def attention(self, nodes: Ints, joined: Hin | None = None) -> csr_array:
        """Return the weight that the first layer gives each edge of these nodes.

        The nodes are stored ones, or belong to the graph that `new` was last given.
        """
        rows = (joined or self._stored).edges(nodes)
        weights = self._network.attend1.edge_weights(*self._received(joined or self._stored, nodes))
        rows.data = weights.cpu().numpy()
        return rows

    @torch.no_grad()
    def type_attention(self, nodes: Ints, joined: Hin) -> Floats:
        """Return the first layer's attention to each type: [nodes, channels]."""
        return self._network.attend1.channel_weights(*self._received(joined, nodes)).cpu().numpy()

    @torch.no_grad()
    def hidden(self, nodes: Ints, joined: Hin) -> Floats:
        """Return the first layer's output: [nodes, hidden]."""
        joined.expand(nodes, 1)
        return self._network.hidden(*self._received(joined, nodes)).cpu().numpy()

    def _received(self, graph: Hin, nodes: Ints) -> tuple[Tensor, Block]:
        network = self._network
        block = block_for(graph, nodes, network.options.weigh_types, network.device)
        sent = self._value(graph, _EMBEDDED, block.nodes)
        return torch.as_tensor(sent, device=network.device), block

    def _grow(self, size: int) -> None:
        for stage, old in enumerate(self._values):
            known = np.flatnonzero(self._known[stage])
            self._values[stage] = np.empty((size, old.shape[1]), np.float32)
            self._values[stage][known] = old[known]
        self._known = np.pad(self._known, ((0, 0), (0, size - self._known.shape[1])))

    def _answers(self, graph: Hin, nodes: Ints) -> Floats:
        answers = np.empty((len(nodes), self._network.classes), np.float32)
        for batch in slices(len(nodes), _NODES_AT_ONCE):
            answers[batch] = self._smoothed(graph, nodes[batch])
        return answers

    def _smoothed(self, graph: Hin, nodes: Ints) -> Floats:
        if not self._smoothing:
            graph.expand(nodes[~self._known[_SCORED, nodes]], 2)
            return self._value(graph, _SCORED, nodes)
        graph.expand(nodes, 1)
        rows = graph.edges(nodes)
        receiver = np.repeat(np.arange(len(nodes)), np.diff(rows.indptr))
        similar = (graph.type_of[rows.indices] == TEXT) & (rows.indices != nodes[receiver])
        others, column = np.unique(rows.indices[similar], return_inverse=True)
        needed = np.union1d(nodes, others)
        graph.expand(needed[~self._known[_SCORED, needed]], 2)
        own = self._value(graph, _SCORED, nodes)

        starts = np.searchsorted(receiver[similar], np.arange(len(nodes) + 1))
        edges = EdgeList.of(starts, column, len(others), torch.device("cpu"))
        weights, sent = rows.data[similar], self._value(graph, _SCORED, others)
        totals = np.bincount(receiver[similar], weights, len(nodes))[:, None]
        summed = weighted_sum(edges, torch.from_numpy(weights), torch.from_numpy(sent)).numpy()
        theirs = summed / np.maximum(totals, 1e-12)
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
