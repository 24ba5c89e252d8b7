"""Cuts a graph into the edge lists that one layer reads, and takes sums and softmaxes on them."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn.functional import embedding_bag

from textkin_schema.arrays import Features, Hin, Ints

# A GPU gathers the two ends of this many edges at once.
_EDGES_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class EdgeList:
    """The pattern of a sparse matrix, row by row."""

    starts: Tensor  # [rows + 1]
    columns: Tensor  # [edges]
    width: int

    @classmethod
    def of(cls, starts: Ints, columns: Ints, width: int, device: torch.device) -> "EdgeList":
        return cls(_indices(starts, device), _indices(columns, device), width)

    @cached_property
    def rows(self) -> Tensor:
        return torch.repeat_interleave(self.starts.diff())

    @cached_property
    def transposed(self) -> tuple["EdgeList", Tensor]:
        """Return the same edges column by column, and where each stands in this list."""
        order = self.columns.argsort(stable=True)
        counts = self.columns.bincount(minlength=self.width)
        starts = torch.cat([counts.new_zeros(1), counts.cumsum(0)])
        return EdgeList(starts, self.rows[order], len(self.starts) - 1), order


@dataclass(frozen=True)
class SparseRows:
    """Sparse features as tensors, perhaps after a block of dense columns."""

    entries: EdgeList
    values: Tensor
    #: These columns come before the sparse ones.
    dense: Tensor | None = None


@dataclass(frozen=True)
class Block:
    """The edges into some receiving nodes. R receivers, S senders, E edges, K channels.

    A channel is what type-level attention chooses between: a sender's node type, or the self-loop.
    """

    nodes: Ints  # [S] the senders' numbers in the graph; they include the receivers
    types: Ints  # [S]
    edges: EdgeList
    weights: Tensor  # [E] entries of Ã
    own: Tensor  # [R] each receiver's place among the senders
    receiver_channel: Tensor  # [E] receiver * K + channel
    sender_channel: Tensor  # [E] sender * K + channel
    row_sums: Tensor  # [R, K] Ã_τ · 1


@dataclass(frozen=True)
class Inputs:
    """Some nodes' features, type by type."""

    by_type: list[Tensor | SparseRows]
    types: Ints


def block_for(graph: Hin, receivers: Ints, self_channel: bool, device: torch.device) -> Block:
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
        edges=EdgeList.of(rows.indptr, sender, len(senders), device),
        weights=_floats(rows.data, device),
        own=_indices(place[receivers], device),
        receiver_channel=_indices(receiver_channel, device),
        sender_channel=_indices(sender * channels + channel, device),
        row_sums=_floats(row_sums.reshape(-1, channels), device),
    )


def inputs_for(graph: Hin, nodes: Ints, device: torch.device) -> Inputs:
    types = graph.type_of[nodes]
    by_type = [
        _rows(graph.features(number, nodes[types == number]), kind.dense, device)
        for number, kind in enumerate(graph.node_types)
    ]
    return Inputs(by_type, types)


def _rows(features: Features, dense: int, device: torch.device) -> Tensor | SparseRows:
    if isinstance(features, np.ndarray):
        return _floats(features, device)
    # A full block is many times quicker as a dense product.
    block = _floats(features[:, :dense].toarray(), device) if dense else None
    features = features[:, dense:] if dense else features
    entries = EdgeList.of(features.indptr, features.indices, features.shape[1], device)
    return SparseRows(entries, _floats(features.data, device), block)


def _indices(values: Ints, device: torch.device) -> Tensor:
    return torch.as_tensor(values, dtype=torch.int64, device=device)


def _floats(values: ArrayLike, device: torch.device) -> Tensor:
    return torch.as_tensor(values, dtype=torch.float32, device=device)


def weighted_sum(edges: EdgeList, weights: Tensor, values: Tensor) -> Tensor:
    """Multiply the sparse matrix (`edges`, `weights`) by `values`."""
    result: Tensor = _WeightedSum.apply(edges, weights, values)
    return result


def group_sum(values: Tensor, group: Tensor, groups: int) -> Tensor:
    return values.new_zeros(groups).index_add(0, group, values)


def group_softmax(scores: Tensor, group: Tensor, groups: int) -> Tensor:
    with torch.no_grad():
        top = scores.new_full((groups,), -torch.inf).scatter_reduce_(0, group, scores, "amax")
    powers = (scores - top.index_select(0, group)).exp()
    return powers / group_sum(powers, group, groups).index_select(0, group)


def _multiply(edges: EdgeList, weights: Tensor, values: Tensor) -> Tensor:
    if not len(edges.columns):
        return values.new_zeros(len(edges.starts) - 1, values.shape[1])
    # The inputs are detached, or embedding_bag would prepare a backward pass of its own.
    return embedding_bag(
        edges.columns,
        values.detach().contiguous(),
        edges.starts,
        mode="sum",
        per_sample_weights=weights.detach(),
        include_last_offset=True,
    )


def _dot_products(edges: EdgeList, receivers: Tensor, senders: Tensor) -> Tensor:
    """Return the dot product of the two ends of each edge."""
    if receivers.device.type == "cpu" and len(edges.columns):
        # This is three times as quick as gathering both ends. PyTorch warns that it is in beta.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            pattern = torch.sparse_csr_tensor(
                edges.starts,
                edges.columns,
                receivers.new_zeros(len(edges.columns)),
                (len(receivers), len(senders)),
                check_invariants=False,
            )
        products: Tensor = torch.sparse.sampled_addmm(pattern, receivers, senders.T).values()
        return products
    ends = (torch.split(side, _EDGES_AT_ONCE) for side in (edges.rows, edges.columns))
    return torch.cat(
        [(receivers[row] * senders[column]).sum(1) for row, column in zip(*ends, strict=True)]
    )


class _WeightedSum(torch.autograd.Function):
    """embedding_bag's own backward pass sorts the edges at every step. This sorts them once."""

    @staticmethod
    def forward(ctx: Any, edges: EdgeList, weights: Tensor, values: Tensor) -> Tensor:
        ctx.edges = edges
        ctx.save_for_backward(weights, values)
        return _multiply(edges, weights, values)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[None, Tensor | None, Tensor | None]:
        edges: EdgeList = ctx.edges
        weights, values = ctx.saved_tensors
        grad = grads[0].contiguous()
        weights_grad = values_grad = None
        if ctx.needs_input_grad[1]:
            weights_grad = _dot_products(edges, grad, values)
        if ctx.needs_input_grad[2]:
            transposed, order = edges.transposed
            values_grad = _multiply(transposed, weights.index_select(0, order), grad)
        return None, weights_grad, values_grad
