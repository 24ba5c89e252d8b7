"""Finds texts in a stored graph, and gives those that it lacks the edges they would have had."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from textkin.analysis.neighbours import Search, nearest
from textkin.graphstore.connection import Store
from textkin.models.adjacency import normalise_rows
from textkin.models.device import choose_device
from textkin.models.joined import JoinedHin
from textkin.schema.arrays import TEXT, ArrayHin, Features, Floats, Hin, Ints
from textkin.schema.examples import Text
from textkin.schema.keys import body_digest
from textkin.workers.encoding import load_encoder
from textkin.workers.families import NO_KNOWN_WORD
from textkin.workers.stored_hin import StoredHin

CUT_SHORT = "cut short by the encoder"


class Placed(NamedTuple):
    #: The stored graph, with the new texts numbered after its nodes.
    graph: Hin
    nodes: Ints
    flags: dict[str, NDArray[np.bool_]]


class Placer:
    def __init__(self, store: Store, project: str, graph: StoredHin) -> None:
        self._store, self._project, self.graph = store, project, graph

    def place(self, texts: Sequence[Text], keep_vectors: bool = False) -> Placed:
        graph = self.graph
        counts = graph.analyser.counts(text.body for text in texts)
        nodes = graph.nodes.originals(np.array([text.key for text in texts], np.int64))
        stored, new = np.flatnonzero(nodes >= 0), np.flatnonzero(nodes < 0)
        cut = np.zeros(len(texts), bool)
        cut[stored] = graph.cut_short(nodes[stored])
        joined: Hin = graph
        if len(new):
            features: Features
            if graph.vectors:
                vectors, cut[new] = self.vectors([texts[row] for row in new], keep_vectors)
                features = graph.analyser.dense_features(vectors)
            else:
                features = graph.analyser.sparse_features(counts[new])
            joined = JoinedHin(graph, self._newcomers(features, counts[new]))
            nodes[new] = len(graph.type_of) + np.arange(len(new))
        return Placed(joined, nodes, {NO_KNOWN_WORD: np.diff(counts.indptr) == 0, CUT_SHORT: cut})

    def vectors(
        self, texts: Sequence[Text], keep: bool = False
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """The encoder's vectors, from the store if it has them, and whether it cut each text."""
        stored, ref = self.graph.vectors, self.graph.info.encoder
        assert stored and ref
        digests = np.array([body_digest(text.body) for text in texts], np.int64)
        vectors = np.empty((len(texts), self.graph.node_types[TEXT].width), np.float32)
        cut = np.empty(len(texts), bool)
        present = stored.present(digests)
        if present.any():
            vectors[present], cut[present] = stored.read(digests[present])
        if len(missing := np.flatnonzero(~present)):
            encoder = load_encoder(self._store, self._project, ref)
            vectors[missing], cut[missing] = encoder.encode([texts[row].body for row in missing])
            if keep:
                stored.write(digests[missing], vectors[missing], cut[missing])
        return vectors, cut

    def _newcomers(self, features: Features, counts: csr_array) -> ArrayHin:
        graph, count = self.graph, counts.shape[0]
        links = graph.analyser.links(counts)
        if graph.vectors and (neighbours := graph.options.neighbours):
            originals = graph.original_features(graph.vectors)
            links["Text"] = nearest(self._search, originals, features, neighbours)
        columns = []
        for node_type, size in graph.info.nodes.items():
            columns.append(links.get(node_type, csr_array((count, size), dtype=np.float32)))
            columns[-1].resize((count, size))
        stored = hstack([*columns, csr_array((count, count), dtype=np.float32)], format="csr")
        first = len(graph.type_of)
        adjacency = normalise_rows(stored, first + np.arange(count), graph.type_of)
        by_type = [features if kind == TEXT else features[:0] for kind in range(len(columns))]
        return ArrayHin(graph.node_types, by_type, adjacency, first)

    @cached_property
    def _search(self) -> Search:
        assert self.graph.vectors
        return self.graph.search(self.graph.vectors, choose_device(self._store.settings.device))
