"""Defines the operations that numpy and torch spell differently."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol, TypeAlias

from numpy.typing import ArrayLike

from textkin_schema.arrays import Floats, Ints

#: A backend's own array. Arithmetic, slices, `@`, `.T`, `reshape`, `flatten()`, `clip` and
#: `sum(axis)` are the same for both.
Array: TypeAlias = Any
Dropout = Callable[[Array], Array]


def no_dropout(values: Array) -> Array:
    return values


class Edges(Protocol):
    """The pattern of a sparse matrix, row by row."""

    @property
    def rows(self) -> Array: ...

    @property
    def columns(self) -> Array: ...


class Backend(ABC):
    """Training needs torch. An exported model runs the same equations on numpy."""

    #: The module numpy or torch, for what both spell alike, such as `concat`, `where` and `exp`.
    xp: Any
    out_of_memory: type[Exception]
    on_cpu: bool

    @property
    @abstractmethod
    def threads(self) -> int:
        """Return the number of threads that other libraries should compute with."""

    @abstractmethod
    def floats(self, values: ArrayLike) -> Array: ...

    @abstractmethod
    def indices(self, values: Ints) -> Array: ...

    @abstractmethod
    def edges(self, starts: Ints, columns: Ints, width: int) -> Edges: ...

    @abstractmethod
    def to_numpy(self, values: Array) -> Floats: ...

    @abstractmethod
    def inference(self) -> AbstractContextManager[object]:
        """Return a context in which no gradient is recorded."""

    @abstractmethod
    def take(self, table: Array, rows: Array | Ints) -> Array: ...

    @abstractmethod
    def leaf(self, table: Array, rows: Ints) -> Array:
        """Return a copy of these rows, at which gradients stop."""

    @abstractmethod
    def relu(self, values: Array) -> Array: ...

    @abstractmethod
    def leaky_relu(self, values: Array, slope: float) -> Array: ...

    @abstractmethod
    def gelu(self, values: Array) -> Array: ...

    @abstractmethod
    def sigmoid(self, values: Array) -> Array: ...

    @abstractmethod
    def softmax(self, scores: Array, axis: int) -> Array: ...

    @abstractmethod
    def linear(self, inputs: Array, weight: Array, bias: Array | None) -> Array: ...

    @abstractmethod
    def layer_norm(self, inputs: Array, weight: Array, bias: Array) -> Array: ...

    @abstractmethod
    def lstm(self, inputs: Array, weights: Sequence[Array]) -> Array:
        """Run one layer in one direction over [steps, texts, width]. `weights` are as torch's."""

    @abstractmethod
    def largest(self, values: Array, count: int) -> Ints:
        """Return the columns of each row's `count` largest values, in any order."""

    @abstractmethod
    def weighted_sum(self, edges: Edges, weights: Array, values: Array) -> Array:
        """Multiply the sparse matrix (`edges`, `weights`) by `values`."""

    @abstractmethod
    def dot_products(self, edges: Edges, receivers: Array, senders: Array) -> Array:
        """Return the dot product of the two ends of each edge."""

    @abstractmethod
    def group_sum(self, values: Array, group: Array, groups: int) -> Array: ...

    @abstractmethod
    def group_max(self, values: Array, group: Array, groups: int) -> Array:
        """Return each group's largest value, as a constant that has no gradient."""

    def group_softmax(self, scores: Array, group: Array, groups: int) -> Array:
        powers = self.xp.exp(scores - self.take(self.group_max(scores, group, groups), group))
        return powers / self.take(self.group_sum(powers, group, groups), group)
