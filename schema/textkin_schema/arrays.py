"""The arrays that pass between the store and the networks."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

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
        """Each node's place in `node_types`."""

    def expand(self, nodes: Ints, hops: int) -> None:
        """Make ready every edge on a walk of up to `hops` steps from these nodes."""

    def edges(self, nodes: Ints) -> csr_array:
        """These rows of the normalised adjacency matrix. An expansion must have covered them."""

    def features(self, node_type: int, nodes: Ints) -> Features:
        """The features of some nodes of one type."""


@dataclass(frozen=True)
class ArrayHin:
    """Nodes, numbered type by type, and their edges, all at hand.

    With `first` above 0 these are newcomers to a stored graph of that many nodes: they are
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
        """There is nothing to fetch."""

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
    """The first place of each wanted value, or -1 where there is none."""
    if not len(rising):
        return np.full(len(wanted), -1)
    place = np.searchsorted(rising, wanted).clip(max=len(rising) - 1)
    return np.where(rising[place] == wanted, place, -1)


def pack_strings(strings: Sequence[str]) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(strings).encode(), np.uint8)


def unpack_strings(packed: NDArray[np.uint8]) -> list[str]:
    return list(json.loads(packed.tobytes()))
