"""Runs a trained HGAT layer by layer, computing each stored node's part only once."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from textkin_models.backends.interface import Array
from textkin_models.hgat.blocks import Block, edges_read, inputs_for
from textkin_models.hgat.equations import HgatEquations
from textkin_schema.arrays import TEXT, Floats, Hin, Ints, in_batches, slices

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NODES_AT_ONCE = 16_384
# A stage is what a layer passes on: first the projected features, and last the scores.
_EMBEDDED = 0


class Scorer:
    """Scores nodes with a trained network, and caches each stage's result for each node."""

    def __init__(self, network: HgatEquations, graph: Hin, smoothing: float) -> None:
        self._network, self._ops = network, network.backend
        self._stored = graph
        self._smoothing = smoothing
        self._size = len(graph.type_of)
        self._layers = network.options.layers
        hidden = [len(network.weights["bias1"])] * (self._layers - 1)
        widths = *hidden, network.outputs, network.classes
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

    def edges(self, graph: Hin, nodes: Ints) -> csr_array:
        """Return the edges of these nodes that the network reads."""
        return edges_read(graph, nodes, self._network.limit)

    def attention(self, nodes: Ints, joined: Hin | None = None) -> csr_array:
        """Return the weight that the first layer gives each edge of these nodes.

        The nodes are stored ones, or belong to the graph that `new` was last given.
        """
        rows = self.edges(joined or self._stored, nodes)
        weigh = self._network.attention(1).weigh
        rows.data = self._first_layer(lambda h, block: weigh(h, block)[0], joined, nodes)
        return rows

    def type_attention(self, nodes: Ints, joined: Hin) -> Floats:
        """Return the first layer's attention to each type: [nodes, channels]."""
        return self._first_layer(self._network.attention(1).channel_weights, joined, nodes)

    def hidden(self, nodes: Ints, joined: Hin) -> Floats:
        """Return the first layer's output: [nodes, hidden]."""
        joined.expand(nodes, 1)
        return self._first_layer(self._network.hidden, joined, nodes)

    def _first_layer(
        self, part: Callable[[Array, Block], Array], joined: Hin | None, nodes: Ints
    ) -> Floats:
        received = self._received(joined or self._stored, _EMBEDDED, nodes)
        with self._ops.inference():
            return self._ops.to_numpy(part(*received))

    def _received(self, graph: Hin, stage: int, nodes: Ints) -> tuple[Array, Block]:
        """Return that stage's results for the nodes' neighbours, and the edges from them."""
        block = self._network.block(graph, nodes)
        return self._ops.floats(self._value(graph, stage, block.nodes)), block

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
        last = self._layers
        if not self._smoothing:
            graph.expand(nodes[~self._known[last, nodes]], last)
            return self._value(graph, last, nodes)
        graph.expand(nodes, 1)
        rows = self.edges(graph, nodes)
        receiver = np.repeat(np.arange(len(nodes)), np.diff(rows.indptr))
        similar = (graph.type_of[rows.indices] == TEXT) & (rows.indices != nodes[receiver])
        others, column = np.unique(rows.indices[similar], return_inverse=True)
        needed = np.union1d(nodes, others)
        graph.expand(needed[~self._known[last, needed]], last)
        own = self._value(graph, last, nodes)

        starts = np.searchsorted(receiver[similar], np.arange(len(nodes) + 1))
        ops, edges = self._ops, self._ops.edges(starts, column, len(others))
        weights, sent = rows.data[similar], self._value(graph, last, others)
        totals = np.bincount(receiver[similar], weights, len(nodes))[:, None]
        summed = ops.to_numpy(ops.weighted_sum(edges, ops.floats(weights), ops.floats(sent)))
        theirs = summed / np.maximum(totals, 1e-12)
        mixed: Floats = own + self._smoothing * (totals > 0) * (theirs - own)
        return mixed

    def _value(self, graph: Hin, stage: int, nodes: Ints) -> Floats:
        def compute(batch: Ints) -> None:
            with self._ops.inference():
                self._values[stage][batch] = self._ops.to_numpy(self._compute(graph, stage, batch))
            self._known[stage, batch] = True

        missing = np.unique(nodes[~self._known[stage, nodes]])
        in_batches(missing, _NODES_AT_ONCE, compute, self._ops.out_of_memory)
        return self._values[stage][nodes]

    def _compute(self, graph: Hin, stage: int, nodes: Ints) -> Array:
        network = self._network
        if stage == _EMBEDDED:
            return network.embed(inputs_for(graph, nodes, self._ops))
        sent, block = self._received(graph, stage - 1, nodes)
        if stage < self._layers:
            return network.relay(stage, sent, block)
        return network.scores(network.logits(sent, block))
