"""Builds the HIN of a corpus in arrays. Labels play no part in it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array

from textkin_models.hin.analyser import Analyser
from textkin_models.hin.graph import TextHin
from textkin_models.hin.kinds import kinds_of
from textkin_models.hin.kinds.kind import GraphContext, Nodes, TextBatch
from textkin_models.hin.nodes import NodeTable, pack_features
from textkin_models.resources import Resources
from textkin_schema.arrays import Features, Ints, label_of
from textkin_schema.blobs import pack_arrays
from textkin_schema.corpus import Corpus
from textkin_schema.keys import uid
from textkin_schema.options.hgat import RELATED_TO, RELATIONSHIPS, GraphOptions
from textkin_schema.progress import report_progress
from textkin_schema.records.explanation import Described
from textkin_schema.records.reports import GraphInfo


@dataclass(frozen=True)
class HinParts:
    """All that a build makes. A worker writes these into Neo4j, and `MemoryHin` uses them as is."""

    info: GraphInfo
    #: Every node's uid, by its number.
    uids: Ints
    #: The properties of each type's nodes. Texts have none here.
    properties: Mapping[str, list[dict[str, Any]]]
    #: The weights of each relationship's edges: [nodes, nodes].
    edges: Mapping[str, csr_array]
    blobs: Mapping[str, bytes]


def build_hin(corpus: Corpus, options: GraphOptions, resources: Resources, name: str) -> HinParts:
    """Build the graph of all the corpus's texts. Its `name` goes into the uids of its nodes."""
    report_progress("Finding words and topics")
    texts = list(corpus.read(corpus.uids))
    keys = np.array([text.key for text in texts], np.int64)
    order, digests, original_of = _originals_first(corpus.digests, keys)
    texts = [texts[place] for place in order]
    bodies = [text.body for text in texts[: len(digests)]]

    blobs: dict[str, bytes] = {}
    context = GraphContext(options, resources, blobs.__getitem__, lambda: features)
    vectors, cut = None, np.zeros(len(bodies), bool)
    if resources.embedder and context.dense:
        vectors, cut = resources.embedder.vectors(bodies, keep=True)
    analyser, counts = Analyser.fit(options, bodies, vectors)
    context.analyser, blobs["analyser"] = analyser, pack_arrays(analyser.to_arrays())
    features: Features
    features = (
        analyser.sparse_features(counts) if vectors is None else analyser.dense_features(vectors)
    )

    batch = TextBatch(texts, original_of, counts, features)
    built = {kind.name: kind.build(batch) for kind in kinds_of(context)}
    uids = {"Text": corpus.uids[order]}
    for node_type, nodes in built.items():
        blobs |= nodes.blobs
        # The encoder's vectors have their own cache.
        if node_type != "Text" or vectors is None:
            blobs[f"features/{node_type}"] = pack_arrays(pack_features(nodes.features))
        numbered = [uid(name, node_type, number) for number in range(len(nodes.properties))]
        uids.setdefault(node_type, np.array(numbered, np.int64))

    sizes = {node_type: len(nodes) for node_type, nodes in uids.items()}
    edges = _by_relationship(built, sizes)
    # Only the paper's normalisation needs the degrees, which count each node's self-loop.
    degrees = 1 + np.diff(_joined(edges, True).indptr) if options.as_paper else np.empty(0)
    all_uids = np.concatenate(list(uids.values()))
    table = NodeTable(all_uids, digests, original_of, keys[order], degrees.astype(np.int32))
    blobs["nodes"] = pack_arrays(table.to_arrays())
    info = GraphInfo(
        id=name,
        options=options,
        encoder=resources.encoder,
        entity_sources=[source for nodes in built.values() for source in nodes.sources],
        nodes=sizes,
        edges={relationship: weights.nnz for relationship, weights in edges.items()},
        widths={node_type: nodes.features.shape[1] for node_type, nodes in built.items()},
        cut_short=int(cut[original_of].sum()),
    )
    return HinParts(
        info, all_uids, {t: nodes.properties for t, nodes in built.items()}, edges, blobs
    )


def _originals_first(digests: Ints, keys: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the texts' order in the graph, the distinct digests, and each text's original.

    Texts are sorted by hash, so that the graph does not depend on the order in which they came.
    """
    order = np.lexsort((keys, digests))
    distinct, first, body_of = np.unique(digests[order], return_index=True, return_inverse=True)
    places = np.concatenate([first, np.setdiff1d(np.arange(len(order)), first)])
    return order[places], distinct, body_of[places]


def _by_relationship(built: Mapping[str, Nodes], sizes: Mapping[str, int]) -> dict[str, csr_array]:
    first, size = 0, sum(sizes.values())
    blocks: dict[str, list[csr_array]] = {
        name: [] for name in (*RELATIONSHIPS.values(), RELATED_TO)
    }
    for node_type, nodes in built.items():
        if nodes.links is not None:
            blocks[RELATIONSHIPS[label_of(node_type)]].append(_placed(nodes.links, 0, first, size))
        if nodes.related is not None:
            blocks[RELATED_TO].append(_placed(nodes.related, first, first, size))
        first += sizes[node_type]
    return {name: sum(parts[1:], parts[0]) for name, parts in blocks.items() if parts}


def _placed(block: csr_array, row: int, column: int, size: int) -> csr_array:
    """Return a square matrix that holds the block with its corner at this row and column."""
    entries = block.tocoo()
    places = entries.row + row, entries.col + column
    return csr_array(coo_array((entries.data, places), (size, size)), dtype=np.float32)


def _joined(edges: Mapping[str, csr_array], both_ways: bool) -> csr_array:
    first, *others = edges.values()
    weights = sum(others, first)
    return csr_array(weights.maximum(weights.T)) if both_ways else weights


class MemoryHin(TextHin):
    """A graph whose edges are all in arrays."""

    def __init__(self, parts: HinParts, corpus: Corpus, resources: Resources) -> None:
        super().__init__(parts.info, resources)
        self._parts, self._corpus = parts, corpus

    def blob(self, name: str) -> bytes:
        return self._parts.blobs[name]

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

    def describe(self, uids: Iterable[int]) -> dict[int, Described]:
        wanted = list(uids)
        numbers = self.nodes.numbers(np.array(wanted, np.int64))
        return dict(zip(wanted, map(self._describe, wanted, numbers), strict=True))

    def _describe(self, key: int, node: int) -> Described:
        node_type = self.node_types[self.type_of[node]].name
        if node_type == "Text":
            (body,) = self._corpus.bodies([key])
            return Described(body, str(key), self._corpus.labels.get(key, []))
        own = self._parts.properties[node_type][node - self.first[node_type]]
        return Described(own.get("name") or "{kind}: {value}".format(**own), None, [])

    @cached_property
    def _adjacency(self) -> csr_array:
        weights = _joined(self._parts.edges, self.options.as_paper)
        return self.normalised(weights, np.arange(len(self.type_of)))
