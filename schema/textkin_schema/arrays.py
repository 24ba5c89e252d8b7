"""The arrays that pass between the store and the networks."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

# The networks import only torch and numpy, so their GPU tests run in a bare PyTorch image.
if TYPE_CHECKING:
    from scipy.sparse import csr_array

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Features: TypeAlias = "Floats | csr_array"

#: Texts are the first node type of every graph.
TEXT = 0


@dataclass(frozen=True)
class NodeType:
    """A type of node, and the width of its features."""

    name: str
    width: int
    #: This many of the first columns of sparse features are all filled in.
    dense: int = 0

    @property
    def label(self) -> str:
        return label_of(self.name)


def label_of(node_type: str) -> str:
    """Each linked column is a type, such as Attribute:author, and their nodes share one label."""
    return node_type.partition(":")[0]


class Hin(Protocol):
    """A heterogeneous information network whose nodes are numbered from 0.

    A node's edges are the ones along which it receives messages, its self-loop included.
    """

    @property
    def node_types(self) -> Sequence[NodeType]: ...

    @property
    def type_of(self) -> Ints:
        """Return each node's place in `node_types`."""

    def expand(self, nodes: Ints, hops: int) -> None:
        """Make ready every edge on a walk of up to `hops` steps from these nodes."""

    def edges(self, nodes: Ints) -> csr_array:
        """Return these rows of the normalised adjacency matrix.

        An expansion must have covered them.
        """

    def features(self, node_type: int, nodes: Ints) -> Features:
        """Return the features of some nodes of one type."""


@dataclass(frozen=True)
class ArrayHin:
    """Nodes, numbered type by type, and their edges, all at hand.

    With `first` above 0 these are new nodes beside a stored graph of that many nodes: they are
    numbered after its nodes, and their edges may point into it.
    """

    node_types: Sequence[NodeType]
    features_by_type: Sequence[Features]
    adjacency: csr_array
    first: int = 0

    @cached_property
    def type_of(self) -> Ints:
        sizes = [features.shape[0] for features in self.features_by_type]
        return np.repeat(np.arange(len(sizes), dtype=np.int16), sizes)

    def expand(self, nodes: Ints, hops: int) -> None:
        """Do nothing, since every edge is ready."""

    def edges(self, nodes: Ints) -> csr_array:
        return self.adjacency[nodes - self.first]

    def features(self, node_type: int, nodes: Ints) -> Features:
        before = sum(features.shape[0] for features in self.features_by_type[:node_type])
        return self.features_by_type[node_type][nodes - self.first - before]


@dataclass(frozen=True)
class Labelled:
    """Texts of a graph, and the classes that they belong to."""

    nodes: Ints
    classes: NDArray[np.bool_]  # [texts, classes]

    def __len__(self) -> int:
        return len(self.nodes)

    def take(self, which: Ints | NDArray[np.bool_]) -> Labelled:
        return Labelled(self.nodes[which], self.classes[which])


@dataclass(frozen=True)
class Tokens:
    """A word digraph's vocabulary. Token 0 stands for all rare and unseen words."""

    #: The words by token number. Those that have been erased are left out.
    words: dict[int, str]
    #: The nodes' uids by token number.
    uids: Ints

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {word: number for number, word in self.words.items()}

    def path(self, tokens: Sequence[str]) -> list[int]:
        return [self.numbers.get(token, 0) for token in tokens]


@dataclass(frozen=True, eq=False)
class ArrayFields:
    """A dataclass whose fields are all arrays, each saved under the prefix and its own name."""

    prefix: ClassVar[str] = ""

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {self.prefix + field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(*(arrays[cls.prefix + field.name] for field in fields(cls)))


def slices(count: int, size: int) -> Iterator[slice]:
    """Cut `count` items into runs of `size`."""
    return (slice(start, start + size) for start in range(0, count, size))


def split_mix(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Hash by SplitMix64. Stored models rely on this for their answers, so it must never change."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def in_batches(
    items: Ints, size: int, work: Callable[[Ints], None], too_large: type[Exception]
) -> None:
    """Call `work` on slices of `items`, halving them whenever it raises `too_large`."""
    start = 0
    while start < len(items):
        batch = items[start : start + size]
        try:
            work(batch)
            start += len(batch)
        except too_large:
            if len(batch) == 1:
                raise
            size = len(batch) // 2


def places_in(rising: Ints, wanted: Ints) -> Ints:
    """Return the first place of each wanted value, or -1 where there is none."""
    if not len(rising):
        return np.full(len(wanted), -1)
    place = np.searchsorted(rising, wanted).clip(max=len(rising) - 1)
    return np.where(rising[place] == wanted, place, -1)


def pack_strings(strings: Sequence[str]) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(strings).encode(), np.uint8)


def unpack_strings(packed: NDArray[np.uint8]) -> list[str]:
    return list(json.loads(packed.tobytes()))
