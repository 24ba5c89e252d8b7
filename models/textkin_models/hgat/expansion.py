"""The HGAT paper's Algorithm 1: new texts are scored on what they reach of the stored graph."""

import numpy as np
from scipy.sparse import csr_array

from textkin_models.hgat.equations import HgatEquations
from textkin_models.hgat.scoring import Scorer
from textkin_models.hin.adjacency import RowCache
from textkin_models.hin.graph import TextHin
from textkin_models.hin.subgraphs import ApartHin, JoinedHin, JointHin, sample_rows
from textkin_schema.arrays import Floats, Ints
from textkin_schema.options.hgat import ExpansionOptions

_TEXTS_AT_ONCE = 64


class Expansion:
    """Scores new texts by expanding, and perhaps sampling, their neighbourhoods."""

    def __init__(
        self, stored: TextHin, network: HgatEquations, smoothing: float, seed: int
    ) -> None:
        self._stored, self._network, self._smoothing, self._seed = stored, network, smoothing, seed
        self.scorer = Scorer(network, stored, smoothing)
        self._size = len(stored.type_of)
        # Samples are kept for one way of sampling at a time.
        self._sampling: tuple[str, int] | None = None
        self._samples = RowCache(self._size)

    def scores(self, joined: JoinedHin, texts: Ints, options: ExpansionOptions) -> Floats:
        """Score `texts`, which must be all the new texts of `joined`."""
        if options.joint:
            return self._joint(joined, texts, options)
        # L layers read L - 1 hops past the shared nodes, and smoothing one more. An expansion that
        # covers those gives what the whole graph does, so each stored node's part can be reused.
        read = self._network.options.layers - 1 + (self._smoothing > 0)
        if options.sampling == "none" and options.hops >= read:
            return self.scorer.new(joined)
        batches = np.split(texts, range(_TEXTS_AT_ONCE, len(texts), _TEXTS_AT_ONCE))
        return np.concatenate([self._apart(joined, batch, options) for batch in batches])

    def _apart(self, joined: JoinedHin, texts: Ints, options: ExpansionOptions) -> Floats:
        # A subgraph starts with a text, its neighbours, and its new entities' related ones.
        rows = joined.edges(texts)
        own = rows + rows[:, self._size :] @ joined.new_nodes.adjacency
        reached = self._reach(own[:, : self._size], options)
        reached.resize(own.shape)
        graph = ApartHin(joined, own + reached)
        return Scorer(self._network, graph, self._smoothing).stored(graph.place_of(texts))

    def _joint(self, joined: JoinedHin, texts: Ints, options: ExpansionOptions) -> Floats:
        new = joined.new_nodes.adjacency.tocoo()
        shared = np.unique(new.col[new.col < self._size])
        if options.sampling == "none":
            reached = self._stored.reach(shared, options.hops)
        else:
            together = csr_array((np.ones(len(shared)), shared, [0, len(shared)]), (1, self._size))
            reached = np.sort(self._reach(together, options).indices)
        sources, targets = self._stored.edges_among(reached)
        nodes = np.concatenate([reached, np.arange(self._size, len(joined.type_of))])
        ends = np.append(sources, self._size + new.row), np.append(targets, new.col)
        graph = JointHin(joined, nodes, *ends, self._stored.options.self_loop)
        return Scorer(self._network, graph, self._smoothing).stored(np.searchsorted(nodes, texts))

    def _reach(self, reached: csr_array, options: ExpansionOptions) -> csr_array:
        """Expand each row's set of nodes, by lines 5 to 16. A node's edges are fetched once."""
        for _ in range(options.hops):
            nodes, before = np.unique(reached.indices), reached.nnz
            reached = reached + reached[:, nodes] @ self._followed(nodes, options)
            reached.data[:] = 1
            if reached.nnz == before:
                break
        return reached

    def _followed(self, nodes: Ints, options: ExpansionOptions) -> csr_array:
        self._stored.expand(nodes, 1)
        if options.sampling == "none":
            return self._stored.edges(nodes)
        if self._sampling != (options.sampling, options.sample_size):
            self._sampling = options.sampling, options.sample_size
            self._samples = RowCache(self._size)
        if len(missing := nodes[~self._samples.has(nodes)]):
            weigh = self._stored.edges if options.sampling == "random" else self.scorer.attention
            self._samples.put(
                missing, sample_rows(weigh(missing), missing, *self._sampling, self._seed)
            )
        return self._samples.take(nodes)
