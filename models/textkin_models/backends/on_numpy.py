"""Computes with numpy and SciPy, in float32 and with no gradients."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import expit, ndtr, softmax

from textkin_models.backends.interface import Array, Backend, Edges
from textkin_schema.arrays import Floats, Ints, slices

_EDGES_AT_ONCE = 1 << 12
_GROUP = 16
# A container counts its host's cores, and each of an encoder's threads takes memory.
_MOST_THREADS = 16
_LAYER_NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class _EdgeList:
    starts: Ints
    columns: Ints
    width: int

    @cached_property
    def rows(self) -> Ints:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


class NumpyBackend(Backend):
    """The backend of exported models, and of stored ones on a CPU."""

    xp, out_of_memory, on_cpu = np, MemoryError, True

    @property
    def threads(self) -> int:
        """Follow OMP_NUM_THREADS, as numpy does."""
        wanted = os.environ.get("OMP_NUM_THREADS", "")
        return (wanted.isdecimal() and int(wanted)) or min(os.cpu_count() or 1, _MOST_THREADS)

    def floats(self, values: ArrayLike) -> Array:
        return np.asarray(values, np.float32)

    def indices(self, values: Ints) -> Array:
        return values

    def edges(self, starts: Ints, columns: Ints, width: int) -> Edges:
        return _EdgeList(starts, columns, width)

    def to_numpy(self, values: Array) -> Floats:
        return np.asarray(values)

    def inference(self) -> AbstractContextManager[object]:
        return nullcontext()

    def take(self, table: Array, rows: Array | Ints) -> Array:
        return table[rows]

    def leaf(self, table: Array, rows: Ints) -> Array:
        return table[rows]

    def relu(self, values: Array) -> Array:
        return np.maximum(values, 0)

    def leaky_relu(self, values: Array, slope: float) -> Array:
        return np.maximum(values, slope * values)

    def gelu(self, values: Array) -> Array:
        return values * ndtr(values)

    def sigmoid(self, values: Array) -> Array:
        return expit(values)

    def softmax(self, scores: Array, axis: int) -> Array:
        return softmax(scores, axis) if scores.size else scores

    def linear(self, inputs: Array, weight: Array, bias: Array | None) -> Array:
        return inputs @ weight.T if bias is None else inputs @ weight.T + bias

    def layer_norm(self, inputs: Array, weight: Array, bias: Array) -> Array:
        centred = inputs - inputs.mean(axis=1, keepdims=True)
        variance = np.einsum("ij,ij->i", centred, centred)[:, None] / inputs.shape[1]
        return centred / np.sqrt(variance + _LAYER_NORM_EPSILON) * weight + bias

    def lstm(self, inputs: Array, weights: Sequence[Array]) -> Array:
        from_input, from_state, input_bias, state_bias = weights
        steps, texts, _ = inputs.shape
        read = self.linear(inputs.reshape(steps * texts, -1), from_input, input_bias + state_bias)
        states = np.empty((steps, texts, from_state.shape[1]), np.float32)
        state = cell = np.zeros_like(states[0])
        for step, gates in enumerate(read.reshape(steps, texts, -1)):
            enter, keep, candidate, leave = np.split(gates + state @ from_state.T, 4, axis=1)
            cell = expit(keep) * cell + expit(enter) * np.tanh(candidate)
            states[step] = state = expit(leave) * np.tanh(cell)
        return states

    def largest(self, values: Array, count: int) -> Ints:
        (rows, width), groups = values.shape, values.shape[1] // _GROUP
        if groups < 4 * count:
            return np.argpartition(values, -count, axis=1)[:, -count:]
        # The largest values are in the groups with the largest maxima, which are quick to find.
        maxima = values[:, : groups * _GROUP].reshape(rows, _GROUP, groups).max(axis=1)
        members = self.largest(maxima, count)[:, :, None] + groups * np.arange(_GROUP)
        ungrouped = np.tile(np.arange(groups * _GROUP, width), (rows, 1))
        near = np.hstack([members.reshape(rows, count * _GROUP), ungrouped])
        return np.take_along_axis(near, self.largest(np.take_along_axis(values, near, 1), count), 1)

    def weighted_sum(self, edges: Edges, weights: Array, values: Array) -> Array:
        own = cast(_EdgeList, edges)
        shape = len(own.starts) - 1, own.width
        return csr_array((weights, own.columns, own.starts), shape) @ values

    def dot_products(self, edges: Edges, receivers: Array, senders: Array) -> Array:
        products = np.empty(len(edges.columns), np.float32)
        for some in slices(len(products), _EDGES_AT_ONCE):
            ends = receivers[edges.rows[some]], senders[edges.columns[some]]
            products[some] = np.einsum("ij,ij->i", *ends)
        return products

    def group_sum(self, values: Array, group: Array, groups: int) -> Array:
        return np.bincount(group, values, groups).astype(np.float32)

    def group_max(self, values: Array, group: Array, groups: int) -> Array:
        top = np.full(groups, -np.inf, np.float32)
        np.maximum.at(top, group, values)
        return top


NUMPY = NumpyBackend()
