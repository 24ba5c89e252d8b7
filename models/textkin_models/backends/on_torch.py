"""Computes with torch on one device, with gradients."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from numpy.typing import ArrayLike
from torch.nn import functional

from textkin_models.backends.interface import Array, Backend, Edges
from textkin_models.backends.torch_sparse import DotProducts, EdgeList, WeightedSum
from textkin_models.device import without_cudnn
from textkin_schema.arrays import Floats, Ints


class TorchBackend(Backend):
    """The backend of trainings, and of stored models on a GPU."""

    xp, out_of_memory = torch, torch.OutOfMemoryError

    def __init__(self, device: torch.device) -> None:
        self.device, self.on_cpu = device, device.type == "cpu"

    @property
    def threads(self) -> int:
        return torch.get_num_threads()

    def floats(self, values: ArrayLike) -> Array:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    def indices(self, values: Ints) -> Array:
        return torch.as_tensor(values, dtype=torch.int64, device=self.device)

    def edges(self, starts: Ints, columns: Ints, width: int) -> Edges:
        return EdgeList(self.indices(starts), self.indices(columns), width)

    def to_numpy(self, values: Array) -> Floats:
        array: Floats = values.detach().cpu().numpy()
        return array

    @contextmanager
    def inference(self) -> Iterator[None]:
        with torch.no_grad(), without_cudnn():
            yield

    def take(self, table: Array, rows: Array | Ints) -> Array:
        return table.index_select(0, torch.as_tensor(rows, device=self.device))

    def leaf(self, table: Array, rows: Ints) -> Array:
        return self.take(table.detach(), rows).requires_grad_(torch.is_grad_enabled())

    def relu(self, values: Array) -> Array:
        return values.relu()

    def leaky_relu(self, values: Array, slope: float) -> Array:
        return functional.leaky_relu(values, slope)

    def gelu(self, values: Array) -> Array:
        # oneDNN would compile a kernel for each new shape, but it leaves a transposed array alone.
        return functional.gelu(values.t()).t()

    def sigmoid(self, values: Array) -> Array:
        return values.sigmoid()

    def softmax(self, scores: Array, axis: int) -> Array:
        return scores.softmax(axis)

    def linear(self, inputs: Array, weight: Array, bias: Array | None) -> Array:
        return functional.linear(inputs, weight, bias)

    def layer_norm(self, inputs: Array, weight: Array, bias: Array) -> Array:
        return functional.layer_norm(inputs, weight.shape, weight, bias)

    def lstm(self, inputs: Array, weights: Sequence[Array]) -> Array:
        start = inputs.new_zeros(1, inputs.shape[1], weights[1].shape[1])
        # This is the call that nn.LSTM makes: biases, one layer, no dropout, and steps first.
        settings = True, 1, 0.0, torch.is_grad_enabled(), False, False
        return torch.lstm(inputs, (start, start), list(weights), *settings)[0]

    def largest(self, values: Array, count: int) -> Ints:
        columns: Ints = values.topk(count, sorted=False).indices.cpu().numpy()
        return columns

    def weighted_sum(self, edges: Edges, weights: Array, values: Array) -> Array:
        return WeightedSum.apply(edges, weights, values)

    def dot_products(self, edges: Edges, receivers: Array, senders: Array) -> Array:
        return DotProducts.apply(edges, receivers, senders)

    def group_sum(self, values: Array, group: Array, groups: int) -> Array:
        return values.new_zeros(groups).index_add(0, group, values)

    def group_max(self, values: Array, group: Array, groups: int) -> Array:
        top = values.new_full((groups,), -torch.inf)
        return top.scatter_reduce_(0, group, values.detach(), "amax")
