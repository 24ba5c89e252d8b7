"""Finds texts in a stored graph, and gives those that it lacks the edges they would have had."""

from collections.abc import Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack, vstack

from textkin_graphstore.connection import Store
from textkin_models.device import choose_device
from textkin_models.entities.entity import Entity
from textkin_models.entities.space import RELATED_ABOVE
from textkin_models.hin import attributes
from textkin_models.hin.adjacency import normalise_rows, normalise_symmetric
from textkin_models.hin.joined import JoinedHin
from textkin_models.search.exact import ExactSearch
from textkin_models.search.nearest import Search, nearest
from textkin_schema.arrays import TEXT, ArrayHin, Features, Floats, Ints
from textkin_schema.examples import Text
from textkin_schema.keys import body_digest
from textkin_schema.options.abstain import NO_KNOWN_WORD
from textkin_schema.options.hgat import HASHTAGS
from textkin_workers.encoding import load_encoder
from textkin_workers.hgat.entity_linking import EntityLinking
from textkin_workers.hgat.graph import StoredHin

CUT_SHORT = "cut short by the encoder"
_FEW = 4


class Placed(NamedTuple):
    #: The stored graph. The new texts are numbered after its nodes, and new entities after them.
    graph: JoinedHin | StoredHin
    nodes: Ints
    flags: dict[str, NDArray[np.bool_]]
    new_entities: Sequence[Entity] = ()


class InductiveLinker:
    def __init__(self, store: Store, project: str, graph: StoredHin) -> None:
        self._store, self.graph = store, graph
        self._encoder = cache(partial(load_encoder, store, project))
        self._entities = EntityLinking(
            store, project, graph.info.id, graph.options, graph.info.encoder
        )

    def place(self, texts: Sequence[Text], keep_vectors: bool = False) -> Placed:
        graph = self.graph
        counts = graph.analyser.counts(text.body for text in texts)
        nodes = graph.nodes.texts(np.array([text.key for text in texts], np.int64))
        stored, new = np.flatnonzero(nodes >= 0), np.flatnonzero(nodes < 0)
        cut = np.zeros(len(texts), bool)
        cut[stored] = graph.cut_short(nodes[stored])
        flags = {NO_KNOWN_WORD: np.diff(counts.indptr) == 0, CUT_SHORT: cut}
        for column in graph.options.link:
            if column != HASHTAGS:
                flags[f"no {column}"] = np.array([column not in dict(t.attributes) for t in texts])
        if not len(new):
            return Placed(graph, nodes, flags)
        newcomers = [texts[row] for row in new.tolist()]
        features: Features
        if graph.vectors:
            vectors, cut[new] = self.vectors(newcomers, keep_vectors)
            features = graph.analyser.dense_features(vectors)
        else:
            features = graph.analyser.sparse_features(counts[new])
        nodes[new] = len(graph.type_of) + np.arange(len(new))
        linked, entities = self._link(newcomers, features, counts[new])
        return Placed(JoinedHin(graph, linked), nodes, flags, entities)

    def vectors(
        self, texts: Sequence[Text], keep: bool = False
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """The encoder's vectors, from the store if it has them, and whether it cut each text."""
        stored, ref = self.graph.vectors, self.graph.info.encoder
        assert stored and ref
        digests = np.array([body_digest(text.body) for text in texts], np.int64)
        vectors = np.empty((len(texts), self.graph.node_types[TEXT].width), np.float32)
        cut = np.empty(len(texts), bool)
        # New texts are seldom stored, so for a few the round trip is not worth its time.
        hurried = not keep and len(texts) <= _FEW and self._encoder.cache_info().currsize
        present = np.zeros(len(texts), bool) if hurried else stored.present(digests)
        if present.any():
            vectors[present], cut[present] = stored.read(digests[present])
        if len(missing := np.flatnonzero(~present)):
            vectors[missing], cut[missing] = self._encoder(ref).encode(
                [texts[row].body for row in missing.tolist()]
            )
            if keep:
                stored.write(digests[missing], vectors[missing], cut[missing])
        return vectors, cut

    def _link(
        self, texts: list[Text], features: Features, counts: csr_array
    ) -> tuple[ArrayHin, Sequence[Entity]]:
        graph, options = self.graph, self.graph.options
        links = graph.analyser.links(counts)
        if graph.vectors and options.neighbours:
            originals = graph.original_features(graph.vectors)
            links["Text"] = nearest(self._text_search, originals, features, options.neighbours)
        for column in options.link:
            node_type = attributes.node_type(column)
            links[node_type] = attributes.links(texts, column, graph.attribute_keys(node_type))
        by_type = {node_type: graph.no_features(node_type) for node_type in graph.info.nodes}
        by_type["Text"] = features
        to_new = csr_array((len(texts), 0), dtype=np.float32)
        related = _blank(0, 0)
        entities: Sequence[Entity] = ()
        if options.has_entities:
            found = self._entities.link([text.body for text in texts])
            mentions, entities = self._entities.space.mentions(found)
            by_type["Entity"], related = self._new_entities(entities)
            known = graph.info.nodes["Entity"]
            links["Entity"], to_new = mentions[:, :known], mentions[:, known:]

        first, count = len(graph.type_of), len(texts) + to_new.shape[1]
        rows = [
            hstack([*self._columns(links, len(texts)), _blank(len(texts), len(texts)), to_new]),
            hstack(
                [
                    *self._columns({"Entity": related}, to_new.shape[1]),
                    _blank(to_new.shape[1], count),
                ]
            ),
        ]
        edges, nodes = vstack(rows, format="csr"), first + np.arange(count)
        kinds = np.repeat(np.arange(len(by_type)), [f.shape[0] for f in by_type.values()])
        if options.as_paper:
            # A new entity counts one mention, however many texts of the batch have it.
            own = 1 + np.diff(edges.indptr) + (kinds != TEXT)
            adjacency = normalise_symmetric(
                edges, nodes, np.concatenate([graph.nodes.degrees, own])
            )
        else:
            adjacency = normalise_rows(edges, nodes, np.concatenate([graph.type_of, kinds]))
        return ArrayHin(graph.node_types, list(by_type.values()), adjacency, first), entities

    def _new_entities(self, new: Sequence[Entity]) -> tuple[Features, csr_array]:
        """Their features, and their edges to the graph's own."""
        linking, space, cap = self._entities, self._entities.space, self.graph.options.related
        related = _blank(len(new), len(space.ids))
        if not new:
            return self.graph.no_features("Entity"), related
        vectors = linking.vectors(new)
        if space.ids and cap:
            closest = nearest(ExactSearch(space.vectors, self._device), space.vectors, vectors, cap)
            related = csr_array(closest.multiply(closest > RELATED_ABOVE))
        return linking.features(new, vectors, self.graph.analyser), related

    def _columns(self, links: dict[str, csr_array], rows: int) -> list[csr_array]:
        """A block for each of the stored graph's types, as wide as it has nodes."""
        blocks = []
        for node_type, size in self.graph.info.nodes.items():
            blocks.append(links.get(node_type, _blank(rows, size)))
            blocks[-1].resize((rows, size))
        return blocks

    @cached_property
    def _device(self) -> torch.device:
        return choose_device(self._store.settings.device)

    @cached_property
    def _text_search(self) -> Search:
        assert self.graph.vectors
        return self.graph.search(self.graph.vectors, self._device)


def _blank(rows: int, columns: int) -> csr_array:
    return csr_array((rows, columns), dtype=np.float32)
