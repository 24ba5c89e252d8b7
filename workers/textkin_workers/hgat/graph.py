"""A graph in Neo4j, as the networks see it. Cypher fetches each part when it is first needed."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_graphstore.blobs import read_arrays, read_blob
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import PAGE
from textkin_graphstore.corpus.vectors import Vectors
from textkin_graphstore.graph import hin
from textkin_graphstore.graph.graphs import graph_uid
from textkin_models.entities.space import PAPER_WIDTH
from textkin_models.hin.adjacency import normalise_rows, normalise_symmetric
from textkin_models.hin.analyser import Analyser
from textkin_models.hin.nodes import NodeTable, unpack_features
from textkin_models.hin.row_cache import RowCache
from textkin_models.search.approximate import ApproximateSearch
from textkin_models.search.exact import ExactSearch
from textkin_models.search.nearest import Search
from textkin_schema.arrays import TEXT, Features, Ints, NodeType
from textkin_schema.options.hgat import GraphOptions
from textkin_schema.records.reports import GraphInfo

_EDGES_PER_READ = 200_000
# Between reads, a walk that has stopped growing is ended.
_HOPS_PER_READ = 4


class StoredHin:
    """Implements `Hin`. A published graph never changes, so whatever is fetched can be kept."""

    def __init__(self, store: Store, project: str, info: GraphInfo) -> None:
        assert isinstance(info.options, GraphOptions)
        self.store, self.info, self.options = store, info, info.options
        ref, self._both_ways = info.encoder, self.options.as_paper
        self.vectors = (
            Vectors(store, project, ref.identity) if ref and not self._both_ways else None
        )
        self.nodes = NodeTable(**self._arrays("nodes"))
        self.node_types = [
            NodeType(
                name, info.widths[name], PAPER_WIDTH * (self.options.as_paper and name == "Entity")
            )
            for name in info.nodes
        ]
        sizes = list(info.nodes.values())
        self.type_of: Ints = np.repeat(np.arange(len(sizes), dtype=np.int16), sizes)
        #: The number of each type's first node.
        self.first = dict(zip(info.nodes, np.cumsum([0, *sizes]).tolist(), strict=False))

        self._rows = RowCache(len(self.type_of))
        # How many hops from each node the edges are known for.
        self._depth = np.zeros(len(self.type_of), np.int8)
        if not self._both_ways:
            ends = np.array([name not in hin.SOURCES for name in info.nodes])
            others = np.flatnonzero(ends[self.type_of])
            self._keep(others, csr_array((len(others), len(self.type_of)), dtype=np.float32))

        self._features: dict[int, Features] = {}
        self._attribute_keys: dict[str, Ints] = {}
        # An erased body's vector is gone. Its zeros are similar to nothing.
        self._has_vector = ~self.nodes.bodies_left
        self._cut = np.zeros(len(self.nodes.digests), bool)

    @cached_property
    def analyser(self) -> Analyser:
        return Analyser.from_arrays(self.options, self._arrays("analyser"))

    def expand(self, nodes: Ints, hops: int) -> None:
        seeds = nodes[self._depth[nodes] < hops]
        if hops == 2:
            self._note_covered(seeds[self._depth[seeds] == 1])
            seeds = seeds[self._depth[seeds] < hops]
        if not len(seeds):
            return
        reached = self.reach(seeds, hops - 1)
        missing = reached[self._depth[reached] == 0]
        sizes = self.nodes.degrees[missing] if self._both_ways else np.zeros(len(missing))
        pages = np.maximum(sizes, _EDGES_PER_READ / PAGE).cumsum() // _EDGES_PER_READ
        for page in np.unique(pages):
            self._fetch_edges(missing[pages == page])
        self._depth[seeds] = hops

    def reach(self, nodes: Ints, hops: int) -> Ints:
        """All nodes within `hops` steps of these, in rising order."""
        reached, before = np.unique(nodes), 0
        while hops > 0 and len(reached) > before:
            uids, steps = self.nodes.uids[reached], min(hops, _HOPS_PER_READ)
            found = self.nodes.numbers(
                hin.reach(self.store, self.info.id, uids, steps, self._both_ways)
            )
            reached, before, hops = (
                np.union1d(reached, found[found >= 0]),
                len(reached),
                hops - steps,
            )
        return reached

    def edges_among(self, nodes: Ints) -> tuple[Ints, Ints]:
        """Their sources and targets."""
        found = hin.edges_among(self.store, self.info.id, self.nodes.uids[nodes])
        return self.nodes.numbers(found.sources), self.nodes.numbers(found.targets)

    def edges(self, nodes: Ints) -> csr_array:
        return self._rows.take(nodes)

    def features(self, node_type: int, nodes: Ints) -> Features:
        name = self.node_types[node_type].name
        rows = self.nodes.original_of[nodes] if node_type == TEXT else nodes - self.first[name]
        if node_type == TEXT and self.vectors:
            return self._with_vectors(self.vectors, rows)[rows]
        if node_type not in self._features:
            self._features[node_type] = unpack_features(self._arrays(f"features/{name}"))
        return self._features[node_type][rows]

    def no_features(self, name: str) -> Features:
        """The features of none of a type's nodes."""
        shape = 0, self.info.widths[name]
        return np.empty(shape, np.float32) if self.vectors else csr_array(shape, dtype=np.float32)

    def attribute_keys(self, node_type: str) -> Ints:
        if node_type not in self._attribute_keys:
            self._attribute_keys[node_type] = self._arrays(f"values/{node_type}")["keys"]
        return self._attribute_keys[node_type]

    def original_features(self, vectors: Vectors) -> Features:
        """The features of every original text, with no copy made."""
        return self._with_vectors(vectors, np.arange(len(self.nodes.digests)))

    def search(self, vectors: Vectors, device: torch.device) -> Search:
        """The same kind of search that linked the stored texts."""
        if len(self.nodes.digests) <= self.options.exact_up_to:
            return ExactSearch(self.original_features(vectors), device)
        return ApproximateSearch.from_bytes(read_blob(self.store, graph_uid(self.info.id), "index"))

    def cut_short(self, texts: Ints) -> NDArray[np.bool_]:
        originals = self.nodes.original_of[texts]
        if self.vectors:
            self._with_vectors(self.vectors, originals)
        return self._cut[originals]

    def _with_vectors(self, vectors: Vectors, originals: Ints) -> Features:
        if TEXT not in self._features:
            # Pages that are never written cost no memory.
            self._features[TEXT] = np.zeros(
                (len(self._cut), self.node_types[TEXT].width), np.float32
            )
        missing = np.unique(originals[~self._has_vector[originals]])
        for start in range(0, len(missing), PAGE):
            page = missing[start : start + PAGE]
            found, self._cut[page] = vectors.read(self.nodes.digests[page])
            self._features[TEXT][page] = self.analyser.dense_features(found)
            self._has_vector[page] = True
        return self._features[TEXT]

    def _note_covered(self, nodes: Ints) -> None:
        """Earlier expansions from elsewhere may have brought all that lies two hops from a node."""
        rows = self._rows.take(nodes)
        if len(nodes):
            covered = np.minimum.reduceat(self._depth[rows.indices], rows.indptr[:-1]) > 0
            self._depth[nodes[covered]] = 2

    def _fetch_edges(self, nodes: Ints) -> None:
        edges = hin.edges_from(self.store, self.info.id, self.nodes.uids[nodes], self._both_ways)
        rows = np.searchsorted(nodes, self.nodes.numbers(edges.sources))
        columns = self.nodes.numbers(edges.targets)
        ours = columns >= 0
        shape = len(nodes), len(self.type_of)
        self._keep(nodes, csr_array((edges.weights[ours], (rows[ours], columns[ours])), shape))

    def _keep(self, nodes: Ints, stored: csr_array) -> None:
        if self._both_ways:
            self._rows.put(nodes, normalise_symmetric(stored, nodes, self.nodes.degrees))
        else:
            self._rows.put(nodes, normalise_rows(stored, nodes, self.type_of))
        self._depth[nodes] = 1

    def _arrays(self, name: str) -> dict[str, NDArray[Any]]:
        return read_arrays(self.store, graph_uid(self.info.id), name)
