"""Takes sums and products along a sparse matrix's edges in torch, with their gradients."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

# A GPU gathers the two ends of this many edges at once.
_EDGES_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class EdgeList:
    """The pattern of a sparse matrix, row by row."""

    starts: Tensor  # [rows + 1]
    columns: Tensor  # [edges]
    width: int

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


class WeightedSum(torch.autograd.Function):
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


class DotProducts(torch.autograd.Function):
    """Gathering both ends of each edge would keep two arrays of edges times width for backward."""

    @staticmethod
    def forward(ctx: Any, edges: EdgeList, receivers: Tensor, senders: Tensor) -> Tensor:
        ctx.edges = edges
        ctx.save_for_backward(receivers, senders)
        return _dot_products(edges, receivers, senders)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[None, Tensor, Tensor]:
        receivers, senders = ctx.saved_tensors
        grad, (transposed, order) = grads[0].contiguous(), ctx.edges.transposed
        to_senders = _multiply(transposed, grad.index_select(0, order), receivers)
        return None, _multiply(ctx.edges, grad, senders), to_senders
