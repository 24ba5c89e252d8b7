"""Cuts a graph into the edge lists that one layer reads."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from textkin_models.backends.interface import Array, Backend, Edges
from textkin_schema.arrays import TEXT, Features, Floats, Hin, Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# An answer is smoothed a little less than a layer is.
_SMOOTHING_PER_WEIGHT = 0.8


@dataclass(frozen=True)
class Neighbourhood:
    """How a network reads a text's neighbours, and above all its similar texts."""

    #: It reads only this many similar texts. None means all that the graph has.
    limit: int | None = None
    #: Type attention starts by giving the similar texts this weight.
    weight: float = 0.5
    #: Training sees the features through this map: [width, width].
    whitening: Floats | None = None
    #: Type attention gives nothing to the nodes with these labels.
    ignored: tuple[str, ...] = ()

    @property
    def smoothing(self) -> float:
        return _SMOOTHING_PER_WEIGHT * self.weight


@dataclass(frozen=True)
class SparseRows:
    """Sparse features as a backend's arrays, perhaps after a block of dense columns."""

    entries: Edges
    values: Array
    #: These columns come before the sparse ones.
    dense: Array | None = None


@dataclass(frozen=True)
class Block:
    """The edges into some receiving nodes. R receivers, S senders, E edges, K channels.

    A channel is what type-level attention chooses between: a sender's node type, or the self-loop.
    """

    nodes: Ints  # [S] the senders' numbers in the graph; they include the receivers
    types: Ints  # [S]
    edges: Edges
    weights: Array  # [E] entries of Ã
    receiver_types: Ints  # [R]
    own: Array  # [R] each receiver's place among the senders
    receiver_channel: Array  # [E] receiver * K + channel
    sender_channel: Array  # [E] sender * K + channel
    row_sums: Array  # [R, K] Ã_τ · 1

    def by_channel(self, values: Array, ops: Backend) -> Array:
        """Sum a value of each edge, [E], into [R, K]."""
        receivers, channels = self.row_sums.shape
        sums = ops.group_sum(values, self.receiver_channel, receivers * channels)
        return sums.reshape(receivers, channels)


@dataclass(frozen=True)
class Inputs:
    """Some nodes' features, type by type."""

    by_type: list[Array | SparseRows]
    types: Ints


def edges_read(graph: Hin, receivers: Ints, limit: int | None) -> csr_array:
    """Return the receivers' edges. The `limit` nearest texts take over the others' weight."""
    rows = graph.edges(receivers)
    if limit is None:
        return rows
    rows, receiver = rows.copy(), np.repeat(np.arange(len(receivers)), np.diff(rows.indptr))
    is_similar = (graph.type_of[rows.indices] == TEXT) & (rows.indices != receivers[receiver])
    similar = np.flatnonzero(is_similar)
    similar = similar[np.lexsort((rows.indices[similar], -rows.data[similar], receiver[similar]))]
    owner, weights = receiver[similar], rows.data[similar]
    kept = weights * (np.arange(len(owner)) - np.searchsorted(owner, owner) < limit)
    before, after = (np.bincount(owner, some)[owner] for some in (weights, kept))
    rows.data[similar] = kept * before / np.maximum(after, 1e-30)
    rows.eliminate_zeros()
    return rows


def block_for(
    graph: Hin, receivers: Ints, self_channel: bool, backend: Backend, limit: int | None = None
) -> Block:
    rows = edges_read(graph, receivers, limit)
    reached = np.zeros(rows.shape[1], bool)
    reached[rows.indices] = reached[receivers] = True
    senders = np.flatnonzero(reached)
    place = np.empty(rows.shape[1], np.int64)
    place[senders] = np.arange(len(senders))

    receiver = np.repeat(np.arange(len(receivers)), np.diff(rows.indptr))
    sender = place[rows.indices]
    channels = len(graph.node_types) + self_channel
    channel = graph.type_of[rows.indices]
    if self_channel:
        channel[rows.indices == receivers[receiver]] = channels - 1
    receiver_channel = receiver * channels + channel
    row_sums = np.bincount(receiver_channel, rows.data, len(receivers) * channels)
    return Block(
        nodes=senders,
        types=graph.type_of[senders],
        edges=backend.edges(rows.indptr, sender, len(senders)),
        weights=backend.floats(rows.data),
        receiver_types=graph.type_of[receivers],
        own=backend.indices(place[receivers]),
        receiver_channel=backend.indices(receiver_channel),
        sender_channel=backend.indices(sender * channels + channel),
        row_sums=backend.floats(row_sums.reshape(-1, channels)),
    )


def inputs_for(graph: Hin, nodes: Ints, backend: Backend) -> Inputs:
    types = graph.type_of[nodes]
    by_type = [
        _rows(graph.features(number, nodes[types == number]), kind.dense, backend)
        for number, kind in enumerate(graph.node_types)
    ]
    return Inputs(by_type, types)


def _rows(features: Features, dense: int, backend: Backend) -> Array | SparseRows:
    if isinstance(features, np.ndarray):
        return backend.floats(features)
    # A full block is many times quicker as a dense product.
    block = backend.floats(features[:, :dense].toarray()) if dense else None
    features = features[:, dense:] if dense else features
    entries = backend.edges(features.indptr, features.indices, features.shape[1])
    return SparseRows(entries, backend.floats(features.data), block)
