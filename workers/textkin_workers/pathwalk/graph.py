"""A stored word digraph, as a network sees it."""

from collections.abc import Iterable
from functools import cached_property, lru_cache, partial

import numpy as np

from textkin_graphstore.blobs import read_arrays
from textkin_graphstore.connection import Store
from textkin_graphstore.graph.digraph import Tokens
from textkin_graphstore.graph.graphs import erasures, graph_uid
from textkin_graphstore.graph.simplices import find_neighbours
from textkin_models.pathwalk.paths import UNKNOWN, Paths
from textkin_models.pathwalk.sampling import Sampler
from textkin_models.pathwalk.tokens import Units, walk_tokens
from textkin_schema.arrays import Ints
from textkin_schema.options.pathwalk import DigraphOptions, WalkNetworkOptions
from textkin_schema.records.reports import GraphInfo


def units_of(graph: GraphInfo) -> Units:
    assert isinstance(graph.options, DigraphOptions) and graph.options.units != "auto"
    return graph.options.units


@lru_cache(maxsize=1)
def remembered(
    store: Store, graph: str, version: int, simplices: tuple[int, ...]
) -> tuple[Tokens, Sampler]:
    """What a training has fetched serves the classifying after it, and the next training too."""
    tokens = Tokens.read(store, graph)
    return tokens, Sampler(partial(find_neighbours, store, tokens), simplices)


class StoredDigraph:
    """It holds the vocabulary. Edges stay in the store, and are asked for pair by pair."""

    def __init__(self, store: Store, graph: GraphInfo, options: WalkNetworkOptions) -> None:
        self._store, self._id = store, graph.id
        self.units, self._max_length = units_of(graph), options.max_length
        version = erasures(store, graph.id)
        self.tokens, self.sampler = remembered(store, graph.id, version, options.patterns)

    @cached_property
    def lengths(self) -> Ints:
        """Of the graph's texts, in tokens."""
        return read_arrays(self._store, graph_uid(self._id), "nodes")["lengths"]

    def paths(self, bodies: Iterable[str]) -> tuple[Paths, Ints]:
        """The texts as far as the network reads them, and their whole lengths."""
        paths, lengths = [], []
        for body in bodies:
            tokens = walk_tokens(body, self.units)
            paths.append(self.tokens.path(tokens[: self._max_length]) or [UNKNOWN])
            lengths.append(len(tokens))
        return Paths.of(paths), np.array(lengths, np.int64)
