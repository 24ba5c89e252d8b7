"""Has Cypher take Algorithm 1's walks through a stored HIN."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import PAGE
from textkin_graphstore.graph import sampling
from textkin_models.hin.graph import TextHin
from textkin_models.hin.sampling import Sample
from textkin_schema.arrays import Features, Ints, slices
from textkin_schema.walk import Walk


@dataclass(frozen=True)
class CypherSampler:
    """A sampler that fetches only the edges that it has sampled, and keeps none."""

    store: Store
    graph: TextHin

    def sample(self, walk: Walk) -> Sample:
        graph, size = self.graph, len(self.graph.type_of)
        texts, edges = sampling.sampled_edges(
            self.store, graph.info.id, self._by_uids(walk), graph.options.as_paper
        )
        ends = graph.nodes.numbers(edges.sources), graph.nodes.numbers(edges.targets)
        once = np.unique(ends[0] * size + ends[1], return_index=True)[1]
        weights = csr_array((edges.weights[once], (ends[0][once], ends[1][once])), (size, size))
        if graph.options.as_paper:
            weights = csr_array(weights.maximum(weights.T))
        return Sample(
            np.concatenate([walk.texts, texts, texts]),
            np.concatenate([walk.nodes, *ends]),
            _FetchedHin(graph, weights),
        )

    def query(self, walk: Walk) -> str:
        graph = self.graph
        return sampling.shown_query(graph.info.id, self._by_uids(walk), graph.options.as_paper)

    def ranked(self, nodes: Ints) -> csr_array:
        """`nodes` must rise."""
        name, table, both_ways = self.graph.info.id, self.graph.nodes, self.graph.options.as_paper
        pages = [
            sampling.ranked_edges(self.store, name, table.uids[nodes[page]], both_ways)
            for page in slices(len(nodes), PAGE)
        ]
        sources = np.concatenate([table.numbers(edges.sources) for edges in pages])
        targets = np.concatenate([table.numbers(edges.targets) for edges in pages])
        weights = np.concatenate([edges.weights for edges in pages])
        order = np.argsort(sources, kind="stable")
        starts = np.append(np.searchsorted(sources[order], nodes), len(order))
        return csr_array((weights[order], targets[order], starts), (len(nodes), len(table.uids)))

    def _by_uids(self, walk: Walk) -> Walk:
        return replace(walk, nodes=self.graph.nodes.uids[walk.nodes])


class _FetchedHin:
    """A stored graph with only the edges that have these weights."""

    def __init__(self, whole: TextHin, weights: csr_array) -> None:
        self._whole, self._weights = whole, weights
        self.node_types, self.type_of = whole.node_types, whole.type_of

    def expand(self, nodes: Ints, hops: int) -> None:
        """Do nothing, since every edge is ready."""

    def edges(self, nodes: Ints) -> csr_array:
        return self._whole.normalised(self._weights[nodes], nodes)

    def features(self, node_type: int, nodes: Ints) -> Features:
        return self._whole.features(node_type, nodes)
