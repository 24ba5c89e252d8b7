"""A HIN that has been built from texts, as HGAT sees it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.hin.adjacency import normalise_rows, normalise_symmetric
from textkin_models.hin.analyser import Analyser
from textkin_models.hin.kinds import kind_named
from textkin_models.hin.kinds.kind import GraphContext
from textkin_models.hin.nodes import NodeTable, unpack_features
from textkin_models.hin.sampling import ArraySampler, Sampler
from textkin_models.resources import Resources
from textkin_schema.arrays import TEXT, Features, Floats, Ints, NodeType
from textkin_schema.options.hgat import GraphOptions
from textkin_schema.records.explanation import Described
from textkin_schema.records.reports import GraphInfo

_VECTORS_PER_READ = 5000


class TextHin(ABC):
    """A `Hin` with all that is needed to link new texts to it and to explain an answer.

    A subclass says where the edges and the blobs are: in arrays, or in Neo4j. A graph never
    changes once it is built, so whatever has been read is kept.
    """

    def __init__(self, info: GraphInfo, resources: Resources) -> None:
        self.info, self.resources = info, resources
        self.options = cast(GraphOptions, info.options)
        self.context = GraphContext(self.options, resources, self.blob, self._original_features)
        self.kinds = [kind_named(self.context, name) for name in info.nodes]
        self.node_types = [
            NodeType(k.name, info.widths[k.name], k.dense_columns) for k in self.kinds
        ]
        sizes = list(info.nodes.values())
        self.type_of: Ints = np.repeat(np.arange(len(sizes), dtype=np.int16), sizes)
        #: The number of each type's first node.
        self.first = dict(zip(info.nodes, np.cumsum([0, *sizes]).tolist(), strict=False))
        self._features: dict[str, Features] = {}

    @abstractmethod
    def blob(self, name: str) -> bytes: ...

    @abstractmethod
    def blob_names(self) -> list[str]: ...

    @abstractmethod
    def expand(self, nodes: Ints, hops: int) -> None:
        """Make ready every edge on a walk of up to `hops` steps from these nodes."""

    @abstractmethod
    def edges(self, nodes: Ints) -> csr_array:
        """Return these rows of the normalised adjacency matrix."""

    @abstractmethod
    def reach(self, nodes: Ints, hops: int) -> Ints:
        """Return all nodes within `hops` steps of these, in rising order."""

    @abstractmethod
    def edges_among(self, nodes: Ints) -> tuple[Ints, Ints]:
        """Return the sources and the targets of the edges that have both ends among these nodes."""

    @property
    @abstractmethod
    def sampler(self) -> Sampler:
        """Return what takes Algorithm 1's sampled walks through this graph."""

    @abstractmethod
    def describe(self, uids: Iterable[int]) -> dict[int, Described]: ...

    def evidence_query(self, text: int | None, uids: Iterable[int]) -> str | None:
        """Return the Cypher that shows these nodes of an explanation, if they are in Neo4j."""
        return None

    @property
    def nodes(self) -> NodeTable:
        return self.context.nodes

    @property
    def analyser(self) -> Analyser:
        return self.context.analyser

    def features(self, node_type: int, nodes: Ints) -> Features:
        name = self.node_types[node_type].name
        rows = self.nodes.original_of[nodes] if node_type == TEXT else nodes - self.first[name]
        if node_type == TEXT and self.context.dense:
            return self._with_vectors(rows)[0][rows]
        if name not in self._features:
            self._features[name] = unpack_features(self.context.arrays(f"features/{name}"))
        return self._features[name][rows]

    def keep_features(self, features: Floats, cut: NDArray[np.bool_]) -> None:
        """Take the bodies' features from the graph's outline, in place of reading them again."""
        self._vectors = features, cut, np.ones(len(cut), bool)

    def cut_short(self, texts: Ints) -> NDArray[np.bool_]:
        """Say of each text whether the encoder read only its beginning."""
        if not self.context.dense:
            return np.zeros(len(texts), bool)
        originals = self.nodes.original_of[texts]
        return self._with_vectors(originals)[1][originals]

    def normalised(self, weights: csr_array, nodes: Ints) -> csr_array:
        """Turn the weights on these nodes' edges into their rows of the adjacency matrix."""
        if self.options.as_paper:
            return normalise_symmetric(weights, nodes, self.nodes.degrees, self.options.self_loop)
        return normalise_rows(weights, nodes, self.type_of)

    def _original_features(self) -> Features:
        return self._with_vectors(np.arange(len(self.nodes.digests)))[0]

    def _with_vectors(self, originals: Ints) -> tuple[Floats, NDArray[np.bool_]]:
        """Return every body's features and whether it was cut, once these have been read."""
        features, cut, known = self._vectors
        assert self.resources.embedder
        missing = np.unique(originals[~known[originals]])
        for start in range(0, len(missing), _VECTORS_PER_READ):
            page = missing[start : start + _VECTORS_PER_READ]
            found, cut[page] = self.resources.embedder.cache.read(self.nodes.digests[page])
            features[page], known[page] = self.analyser.dense_features(found), True
        return features, cut

    @cached_property
    def _vectors(self) -> tuple[Floats, NDArray[np.bool_], NDArray[np.bool_]]:
        # Pages that are never written cost no memory.
        features = np.zeros((len(self.nodes.digests), self.node_types[TEXT].width), np.float32)
        # An erased body's vector is gone. Its zeros are similar to nothing.
        return features, np.zeros(len(features), bool), ~self.nodes.bodies_left


class WholeHin(TextHin):
    """A graph whose edges are all in arrays."""

    @property
    @abstractmethod
    def _adjacency(self) -> csr_array:
        """Return the normalised adjacency matrix."""

    @property
    @abstractmethod
    def _ranked(self) -> csr_array:
        """Return the weights on all edges, with each row in the order of its ranks."""

    @property
    def sampler(self) -> Sampler:
        return ArraySampler(self, lambda nodes: self._ranked[nodes])

    def expand(self, nodes: Ints, hops: int) -> None:
        """Do nothing, since every edge is ready."""

    def edges(self, nodes: Ints) -> csr_array:
        return self._adjacency[nodes]

    def reach(self, nodes: Ints, hops: int) -> Ints:
        reached, before = np.unique(nodes), 0
        while hops > 0 and len(reached) > before:
            before, hops = len(reached), hops - 1
            reached = np.unique(self._adjacency[reached].indices)
        return reached

    def edges_among(self, nodes: Ints) -> tuple[Ints, Ints]:
        among = self._adjacency[nodes][:, nodes].tocoo()
        return nodes[among.row], nodes[among.col]
