"""The HGAT paper's Algorithm 1: new texts are scored on what they reach of the stored graph."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from textkin_models.hgat.equations import HgatEquations
from textkin_models.hgat.scoring import Scorer
from textkin_models.hin.adjacency import RowCache
from textkin_models.hin.graph import TextHin
from textkin_models.hin.sampling import ArraySampler, Sampler, rank_as_drawn
from textkin_models.hin.subgraphs import ApartHin, JoinedHin, JointHin
from textkin_schema.arrays import Floats, Ints, slices, split_mix
from textkin_schema.options.hgat import MOST_SAMPLED_HOPS, ExpansionOptions
from textkin_schema.walk import PRIME, Walk

_TEXTS_AT_ONCE = 64
# A walk holds all its visits to nodes in memory, and a text starts at about this many.
_VISITS_AT_ONCE, _USUAL_STARTS = 300_000, 30


class Expansion:
    """Scores new texts by expanding, and perhaps sampling, their neighbourhoods."""

    def __init__(
        self, stored: TextHin, network: HgatEquations, smoothing: float, seed: int
    ) -> None:
        self._stored, self._network, self._smoothing, self._seed = stored, network, smoothing, seed
        self.scorer = Scorer(network, stored, smoothing)
        self._size = len(stored.type_of)
        # L layers read L - 1 hops past the shared nodes, and smoothing one more.
        self._depth = network.options.layers - 1 + (smoothing > 0)
        self._rankings: dict[str, RowCache] = {}

    def scores(
        self, joined: JoinedHin, texts: Ints, keys: Ints, options: ExpansionOptions
    ) -> Floats:
        """Score `texts`, which must be all the new texts of `joined`. `keys` seed their draws."""
        if options.joint:
            return self._joint(joined, texts, keys, options)
        at_once = _TEXTS_AT_ONCE
        if options.sampling != "none":
            reach = _USUAL_STARTS * options.sample_size ** min(options.hops, MOST_SAMPLED_HOPS)
            at_once = int(np.clip(_VISITS_AT_ONCE // min(reach, self._size), 1, at_once))
        elif options.hops >= self._depth:
            # This gives what the whole graph does, so each stored node's part can be reused.
            return self.scorer.new(joined)
        batches = slices(len(texts), at_once)
        return np.concatenate([self._apart(joined, texts[b], keys[b], options) for b in batches])

    def query(
        self, joined: JoinedHin, text: Ints, key: Ints, options: ExpansionOptions
    ) -> str | None:
        """Return the Cypher that gives the stored edges which the network reads for one text."""
        walk = self._walk(self._linked(joined, text), key, options)
        if options.draws_by_node:
            # Cypher cannot take this walk, so it is told the nodes that were reached.
            texts, nodes, _ = self._sampler(options).sample(walk)
            walk = replace(walk, texts=texts, nodes=nodes, seeds=0 * nodes, hops=0, depth=1)
        return self._stored.sampler.query(walk)

    def _apart(
        self, joined: JoinedHin, texts: Ints, keys: Ints, options: ExpansionOptions
    ) -> Floats:
        own, stored = self._linked(joined, texts), self._stored
        sample = self._sampler(options).sample(self._walk(own, keys, options))
        reached = csr_array((np.ones(len(sample.nodes)), (sample.texts, sample.nodes)), own.shape)
        # The paper's graph of format 1 has no totals, so only whole rows say what a sample lost.
        rows = stored if stored.options.as_paper and not len(stored.nodes.totals) else sample.graph
        graph = ApartHin(JoinedHin(rows, joined.new_nodes), own + reached, stored.nodes.totals)
        return Scorer(self._network, graph, self._smoothing).stored(graph.place_of(texts))

    def _joint(
        self, joined: JoinedHin, texts: Ints, keys: Ints, options: ExpansionOptions
    ) -> Floats:
        new = joined.new_nodes.adjacency.tocoo()
        shared = np.unique(new.col[new.col < self._size])
        if options.sampling == "none":
            reached = self._stored.reach(shared, options.hops)
            sources, targets = self._stored.edges_among(reached)
        else:
            together = csr_array((np.ones(len(shared)), shared, [0, len(shared)]), (1, self._size))
            walk = self._walk(together, keys.sum(keepdims=True), options)
            # Degrees are counted afresh, so even the farthest edges matter.
            sample = self._sampler(options).sample(replace(walk, depth=walk.hops + 1))
            reached = np.unique(sample.nodes)
            sample.graph.expand(reached, 1)
            among = sample.graph.edges(reached)[:, reached].tocoo()
            sources, targets = reached[among.row], reached[among.col]
        nodes = np.concatenate([reached, np.arange(self._size, len(joined.type_of))])
        ends = np.append(sources, self._size + new.row), np.append(targets, new.col)
        graph = JointHin(joined, nodes, *ends, self._stored.options.self_loop)
        return Scorer(self._network, graph, self._smoothing).stored(np.searchsorted(nodes, texts))

    def _linked(self, joined: JoinedHin, texts: Ints) -> csr_array:
        """A subgraph starts with a text, its neighbours, and its new entities' related ones."""
        rows = joined.edges(texts)
        return rows + rows[:, self._size :] @ joined.new_nodes.adjacency

    def _walk(self, linked: csr_array, keys: Ints, options: ExpansionOptions) -> Walk:
        shared = linked[:, : self._size].sorted_indices().tocoo()
        texts, nodes = shared.row.astype(np.int64), shared.col.astype(np.int64)
        own = split_mix(keys.astype(np.uint64) + np.uint64(self._seed))
        seeds = split_mix(own[texts] + nodes.astype(np.uint64)) % np.uint64(PRIME)
        hops, how, size = options.hops, options.sampling, min(options.sample_size, self._size)
        if how == "none":
            hops, how, size = min(hops, self._depth), "top-k", self._size
        elif options.draws_by_node:
            how = "top-k"
        return Walk(texts, nodes, seeds.astype(np.int64), hops, how, size, self._depth)

    def _sampler(self, options: ExpansionOptions) -> Sampler:
        if options.sampling == "none":
            return ArraySampler(self._stored, self._rows)
        if options.draws_by_node:
            return ArraySampler(self._stored, partial(self._ranked, options.sampling))
        return self._stored.sampler

    def _rows(self, nodes: Ints) -> csr_array:
        self._stored.expand(nodes, 1)
        return self._stored.edges(nodes)

    def _ranked(self, how: str, nodes: Ints) -> csr_array:
        if how not in self._rankings:
            self._rankings[how] = RowCache(self._size)
        known = self._rankings[how]
        if len(missing := nodes[~known.has(nodes)]):
            self._stored.expand(missing, 1)
            weigh = self._stored.edges if how == "random" else self.scorer.attention
            known.put(missing, rank_as_drawn(weigh(missing), missing, how, self._seed))
        return known.take(nodes)
