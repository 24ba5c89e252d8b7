"""Sums and softmaxes over edge lists, in memory that grows with the edges."""

import warnings
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from textkin_models.hgat.blocks import EdgeList

# Edges whose two ends a GPU gathers at once.
_EDGES_AT_ONCE = 1 << 18


def weighted_sum(edges: EdgeList, weights: Tensor, values: Tensor) -> Tensor:
    """The sparse matrix (`edges`, `weights`) times `values`."""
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
    # Detached, or embedding_bag keeps the books for a backward pass of its own.
    return embedding_bag(
        edges.columns,
        values.detach().contiguous(),
        edges.starts,
        mode="sum",
        per_sample_weights=weights.detach(),
        include_last_offset=True,
    )


def _dot_products(edges: EdgeList, receivers: Tensor, senders: Tensor) -> Tensor:
    """Of the two ends of each edge."""
    if receivers.device.type == "cpu" and len(edges.columns):
        # Three times as quick as gathering both ends. PyTorch warns that the format is in beta.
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
