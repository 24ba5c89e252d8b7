"""Cuts a graph into the edge lists that one layer reads."""

from dataclasses import dataclass

import numpy as np

from textkin_models.backends.interface import Array, Backend, Edges
from textkin_schema.arrays import Features, Hin, Ints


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
    own: Array  # [R] each receiver's place among the senders
    receiver_channel: Array  # [E] receiver * K + channel
    sender_channel: Array  # [E] sender * K + channel
    row_sums: Array  # [R, K] Ã_τ · 1


@dataclass(frozen=True)
class Inputs:
    """Some nodes' features, type by type."""

    by_type: list[Array | SparseRows]
    types: Ints


def block_for(graph: Hin, receivers: Ints, self_channel: bool, backend: Backend) -> Block:
    rows = graph.edges(receivers)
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
