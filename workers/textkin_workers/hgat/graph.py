"""A HIN in Neo4j, of which Cypher fetches each part when it is first needed."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from textkin_graphstore.blobs import blob_names, read_blob
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import PAGE
from textkin_graphstore.graph import evidence, graphs, hin
from textkin_models.hin.adjacency import RowCache
from textkin_models.hin.graph import TextHin
from textkin_schema.arrays import Ints
from textkin_schema.records.explanation import Described
from textkin_schema.records.reports import GraphInfo
from textkin_workers.encoding import resources_for
from textkin_workers.hgat.sampling import CypherSampler

_EDGES_PER_READ = 200_000
# Between reads, a walk that has stopped growing is ended.
_HOPS_PER_READ = 4
_MOST_SEEDS_WALKED = 5000


class StoredHin(TextHin):
    """A graph whose k-hop expansion is done by Cypher."""

    def __init__(self, store: Store, project: str, info: GraphInfo) -> None:
        super().__init__(info, resources_for(store, project, info.encoder))
        self.store, self._both_ways = store, self.options.as_paper
        self._project, self._rows = project, RowCache(len(self.type_of))

    def blob(self, name: str) -> bytes:
        return read_blob(self.store, graphs.graph_uid(self.info.id), name)

    def blob_names(self) -> list[str]:
        return blob_names(self.store, graphs.graph_uid(self.info.id))

    def expand(self, nodes: Ints, hops: int) -> None:
        seeds = nodes[self._depth[nodes] < hops]
        if hops == 2:
            self._note_covered(seeds[self._depth[seeds] == 1])
            seeds = seeds[self._depth[seeds] < hops]
        if not len(seeds):
            return
        # Once much of a large graph is wanted, walking it again costs more than fetching the rest.
        if hops > 1 and len(seeds) > _MOST_SEEDS_WALKED:
            seeds, hops = np.arange(len(self._depth)), np.iinfo(self._depth.dtype).max
            reached: Ints = seeds
        else:
            reached = self.reach(seeds, hops - 1)
        missing = reached[self._depth[reached] == 0]
        sizes = self.nodes.degrees[missing] if self._both_ways else np.zeros(len(missing))
        pages = np.maximum(sizes, _EDGES_PER_READ / PAGE).cumsum() // _EDGES_PER_READ
        for page in np.split(missing, np.unique(pages, return_index=True)[1])[1:]:
            self._fetch_edges(page)
        self._depth[seeds] = hops

    def reach(self, nodes: Ints, hops: int) -> Ints:
        reached, before = np.unique(nodes), 0
        while hops > 0 and len(reached) > before:
            uids, steps = self.nodes.uids[reached], min(hops, _HOPS_PER_READ)
            found = self.nodes.numbers(
                hin.reach(self.store, self.info.id, uids, steps, self._both_ways)
            )
            before, hops = len(reached), hops - steps
            reached = np.union1d(reached, found[found >= 0])
        return reached

    def edges_among(self, nodes: Ints) -> tuple[Ints, Ints]:
        found = hin.edges_among(self.store, self.info.id, self.nodes.uids[nodes])
        return self.nodes.numbers(found.sources), self.nodes.numbers(found.targets)

    def edges(self, nodes: Ints) -> csr_array:
        return self._rows.take(nodes)

    @property
    def sampler(self) -> CypherSampler:
        return CypherSampler(self.store, self)

    def describe(self, uids: Iterable[int]) -> dict[int, Described]:
        return evidence.describe(self.store, self._project, uids)

    def evidence_query(self, text: int | None, uids: Iterable[int]) -> str:
        return evidence.links_query(self.info.id, text, uids)

    @cached_property
    def _depth(self) -> Ints:
        """Return, for each node, the number of hops within which all edges have been fetched."""
        depth = np.zeros(len(self.type_of), np.int8)
        if not self._both_ways:
            # No edge leaves a word, a topic or an attribute, so Cypher is never asked for one.
            ends = np.flatnonzero(np.array([not k.has_edges for k in self.kinds])[self.type_of])
            nothing = csr_array((len(ends), len(self.type_of)), dtype=np.float32)
            self._rows.put(ends, self.normalised(nothing, ends))
            depth[ends] = 1
        return depth

    def _note_covered(self, nodes: Ints) -> None:
        """Mark the nodes for which earlier expansions have brought all that lies two hops away."""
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
        weights = csr_array((edges.weights[ours], (rows[ours], columns[ours])), shape)
        self._rows.put(nodes, self.normalised(weights, nodes))
        self._depth[nodes] = 1
