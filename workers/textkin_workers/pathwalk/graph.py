"""A word digraph in Neo4j: it is written once, and Cypher finds its simplices pair by pair."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache, partial

import numpy as np

from textkin_graphstore.blobs import read_arrays, write_arrays
from textkin_graphstore.connection import Store
from textkin_graphstore.graph import digraph, evidence, graphs
from textkin_graphstore.graph.digraph import find_neighbours
from textkin_models.pathwalk.digraph import Digraph, build_digraph
from textkin_models.pathwalk.sampling import Sampler
from textkin_schema.arrays import Ints, Tokens
from textkin_schema.corpus import Corpus
from textkin_schema.jobs import Job
from textkin_schema.options.pathwalk import DigraphOptions, WalkNetworkOptions
from textkin_schema.records.explanation import Described
from textkin_schema.records.reports import GraphInfo


def write_digraph(
    store: Store, job: Job, options: DigraphOptions, corpus: Corpus, tag: str = ""
) -> GraphInfo:
    """Build and write the corpus's digraph, unless it is there already under the same `tag`."""
    recipe = f"digraph {options.model_dump_json()} {tag}".encode()
    fingerprint = hashlib.sha256(
        recipe + np.sort(corpus.uids ^ corpus.digests).tobytes()
    ).hexdigest()
    if found := graphs.hold_graph(store, job.project, fingerprint, job.id):
        return found
    name = graphs.begin_graph(store, job.project, job.id)
    parts = build_digraph(corpus, options, name)
    digraph.write_tokens(store, name, parts.tokens, parts.token_counts)
    digraph.write_edges(store, parts.tokens, parts.edge_counts)
    members = {"uids": corpus.uids, "lengths": parts.lengths}
    # Erasing a text takes off the words that were read of it.
    members |= corpus.cleaning.to_arrays() if corpus.cleaning else {}
    write_arrays(store, graphs.graph_uid(name), "nodes", members)
    graphs.publish_graph(store, parts.info, fingerprint)
    return parts.info


class StoredDigraph(Digraph):
    """A digraph whose edges stay in the store."""

    def __init__(
        self,
        store: Store,
        project: str,
        info: GraphInfo,
        tokens: Tokens,
        sampler: Sampler,
        max_length: int,
    ) -> None:
        super().__init__(info, tokens, sampler, max_length)
        self._store, self._project = store, project

    @cached_property
    def lengths(self) -> Ints:
        return read_arrays(self._store, graphs.graph_uid(self.info.id), "nodes")["lengths"]

    def common_edges(self, least: int) -> tuple[Ints, Ints]:
        return digraph.common_edges(self._store, self.tokens, least)

    def describe(self, uids: Sequence[int]) -> dict[int, Described]:
        return evidence.describe(self._store, self._project, uids)

    def path_query(self, pairs: Iterable[tuple[int, int]]) -> str:
        return evidence.path_query(pairs)


def open_digraph(
    store: Store, project: str, info: GraphInfo, options: WalkNetworkOptions
) -> StoredDigraph:
    tokens, sampler = _kept(store, info.id, graphs.erasures(store, info.id), options.patterns)
    return StoredDigraph(store, project, info, tokens, sampler, options.max_length)


@lru_cache(maxsize=1)
def _kept(
    store: Store, graph: str, version: int, simplices: tuple[int, ...]
) -> tuple[Tokens, Sampler]:
    # What a training has fetched serves the classifying after it, and the next training too.
    tokens = digraph.read_tokens(store, graph)
    return tokens, Sampler(partial(find_neighbours, store, tokens), simplices)
