"""Defines what every kind of node provides, for the texts of a graph and for new ones alike."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.hin.analyser import Analyser
from textkin_models.hin.nodes import NodeTable
from textkin_models.normalisation import unit_rows
from textkin_models.resources import Resources
from textkin_schema.arrays import Features, Ints
from textkin_schema.blobs import unpack_arrays
from textkin_schema.examples import Text
from textkin_schema.options.hgat import GraphOptions


@dataclass
class GraphContext:
    """The options, resources and blobs that all node kinds of one graph share."""

    options: GraphOptions
    resources: Resources
    #: This gives a blob that was saved when the graph was built.
    blob: Callable[[str], bytes]
    #: This gives the features of the graph's distinct bodies.
    text_features: Callable[[], Features]

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        return unpack_arrays(self.blob(name))

    @cached_property
    def analyser(self) -> Analyser:
        return Analyser.from_arrays(self.options, self.arrays("analyser"))

    @cached_property
    def nodes(self) -> NodeTable:
        return NodeTable(**self.arrays("nodes"))

    @property
    def dense(self) -> bool:
        """Say whether the texts' features are an encoder's vectors, and not TF-IDF."""
        return self.resources.embedder is not None and not self.options.as_paper


@dataclass(frozen=True)
class TextBatch:
    """Texts to be linked. Distinct bodies come first, and any copies of them follow."""

    texts: Sequence[Text]
    #: This has the row of each text's body in `counts` and `features`.
    original_of: Ints
    counts: csr_array  # [bodies, words]
    features: Features  # [bodies, width]
    #: The bodies stand in for the stored one with this number, or each for one of these.
    instead_of: int | Ints = -1

    @cached_property
    def bodies(self) -> list[str]:
        return [text.body for text in self.texts[: self.counts.shape[0]]]


@dataclass(frozen=True)
class Nodes:
    """A graph's nodes of one type, with their edges."""

    #: People see these properties on each node in Neo4j.
    properties: list[dict[str, Any]]
    features: Features
    #: The edges from the texts: [texts, nodes]. None if there are none, or none yet.
    links: csr_array | None
    #: The edges among these nodes: [nodes, nodes].
    related: csr_array | None = None
    #: The kind reads these blobs back in order to link new texts.
    blobs: Mapping[str, bytes] = field(default_factory=dict)
    #: The names of the lists or services that the nodes came from.
    sources: Sequence[str] = ()
    #: Texts that have similar texts give `NodeTable.cells`.
    cells: Ints | None = None


@dataclass(frozen=True)
class NewNodes:
    """Nodes that only new texts have. They last for one batch, and are never stored."""

    names: Sequence[str]
    features: Features
    #: These edges lead to the graph's own nodes of this type: [new nodes, nodes].
    related: csr_array


class NodeKind(ABC):
    """One node type of one graph. A new kind needs `label`, `links` and `describe`."""

    #: The nodes' label in Neo4j, which is also a key of `RELATIONSHIPS`.
    label: ClassVar[str]
    #: This says whether edges leave these nodes too.
    has_edges: ClassVar[bool] = False

    def __init__(self, context: GraphContext, name: str) -> None:
        self.context, self.options, self.name = context, context.options, name

    @classmethod
    def type_names(cls, options: GraphOptions) -> list[str]:
        """Name the node types of this kind that a graph with these options has."""
        return [cls.label]

    @property
    def dense_columns(self) -> int:
        """Return how many of the first columns of sparse features are all filled in."""
        return 0

    @property
    def linked_in_shares(self) -> bool:
        """Say whether `links` is left to the shares, which have only counts and features."""
        return False

    @abstractmethod
    def links(self, batch: TextBatch) -> csr_array:
        """Return the weights of the texts' edges to this type: [texts, nodes]."""

    @abstractmethod
    def describe(self) -> list[dict[str, Any]]:
        """Return each node's properties. An explanation shows the one called `name`."""

    def fit(self, corpus: TextBatch) -> Mapping[str, bytes]:
        """Learn from the corpus which nodes there are, and return the blobs that record it."""
        return {}

    def features(self, corpus: TextBatch, links: csr_array) -> Features:
        """Return the nodes' features. By default each is the mean of its texts' distinct bodies."""
        return unit_rows(csr_array(links[: len(corpus.bodies)].T) @ corpus.features)

    def build(self, corpus: TextBatch) -> Nodes:
        blobs, links = self.fit(corpus), self.links(corpus)
        return Nodes(self.describe(), self.features(corpus, links), links, blobs=blobs)

    def link_new(self, batch: TextBatch) -> tuple[csr_array, NewNodes | None]:
        """Link new texts. Any nodes that they bring take the columns after the graph's own."""
        return self.links(batch), None

    def flags(self, texts: Sequence[Text]) -> dict[str, NDArray[np.bool_]]:
        """Return any reasons to doubt an answer, each with the texts that it holds for."""
        return {}
