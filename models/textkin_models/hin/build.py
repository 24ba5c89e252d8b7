"""Builds the HIN of a corpus in arrays. Labels play no part in it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array, vstack

from textkin_models.hin.analyser import Analyser
from textkin_models.hin.graph import WholeHin
from textkin_models.hin.kinds import kinds_of
from textkin_models.hin.kinds.kind import GraphContext, Nodes, TextBatch
from textkin_models.hin.linking import Share, link_share
from textkin_models.hin.nodes import NodeTable, pack_features
from textkin_models.hin.sampling import rank
from textkin_models.hin.subgraphs import type_totals
from textkin_models.resources import Resources
from textkin_schema.arrays import TEXT, Features, Floats, Ints, label_of, slices
from textkin_schema.blobs import pack_arrays
from textkin_schema.corpus import Corpus
from textkin_schema.jobs import TEXTS_PER_SHARE
from textkin_schema.keys import uid
from textkin_schema.options.hgat import RELATED_TO, RELATIONSHIPS, GraphOptions
from textkin_schema.progress import report_progress
from textkin_schema.records.explanation import Described
from textkin_schema.records.reports import GraphInfo


class Blobs(Protocol):
    """A graph's blobs, by name. A dictionary will do, while a worker keeps them in Neo4j."""

    def __getitem__(self, name: str, /) -> bytes: ...

    def __setitem__(self, name: str, data: bytes, /) -> None: ...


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
    blobs: Blobs


@dataclass(frozen=True)
class Outline:
    """All of a graph that needs the whole corpus. The other edges are left to `link_share`."""

    parts: HinParts
    #: The texts are in this order in the shares. Alike texts together are quicker to link.
    order: Ints
    counts: csr_array  # [texts, words]
    #: With an encoder, these are the bodies' features and whether each was cut short.
    vectors: tuple[Floats, NDArray[np.bool_]] | None

    @property
    def share_count(self) -> int:
        return -(-len(self.order) // TEXTS_PER_SHARE)

    def shares(self) -> Iterator[Share]:
        found = {name: all_of for name, all_of in self.parts.edges.items() if name != RELATED_TO}
        for some in slices(len(self.order), TEXTS_PER_SHARE):
            texts = self.order[some]
            own = {name: weights[texts] for name, weights in found.items() if weights.nnz}
            yield Share(texts, self.counts[texts], own)


def build_hin(corpus: Corpus, options: GraphOptions, resources: Resources, name: str) -> HinParts:
    """Outline the graph of all the corpus's texts, and link every share."""
    outline = outline_hin(corpus, options, resources, name, {})
    graph, edges = MemoryHin(outline.parts, corpus, resources), dict(outline.parts.edges)
    if outline.vectors:
        graph.keep_features(*outline.vectors)
    linked = [link_share(graph, share) for share in outline.shares()]
    for relationship in linked[0] if linked else ():
        weights = vstack([own[relationship] for own in linked], format="csr")
        edges[relationship] = _placed(weights[np.argsort(outline.order)], 0, 0, weights.shape[1])
    counts = {relationship: weights.nnz for relationship, weights in edges.items()}
    return replace(outline.parts, info=graph.info.model_copy(update={"edges": counts}), edges=edges)


def outline_hin(
    corpus: Corpus, options: GraphOptions, resources: Resources, name: str, blobs: Blobs
) -> Outline:
    """Find a graph's nodes and their features. Its `name` goes into the uids of its nodes.

    Each blob goes into `blobs` as soon as it is made, so only one node type's are held at a time.
    """
    report_progress("Finding words and topics")
    texts = list(corpus.read(corpus.uids))
    keys = np.array([text.key for text in texts], np.int64)
    order, digests, original_of = _originals_first(corpus.digests, keys)
    texts = [texts[place] for place in order]
    bodies = [text.body for text in texts[: len(digests)]]

    context = GraphContext(options, resources, blobs.__getitem__, lambda: features)
    vectors, cut = None, np.zeros(len(bodies), bool)
    if resources.embedder and context.dense:
        vectors, cut = resources.embedder.vectors(bodies, keep=True)
    analyser, counts = Analyser.fit(options, bodies, vectors, resources.embedder)
    context.analyser, blobs["analyser"] = analyser, pack_arrays(analyser.to_arrays())
    features: Features
    features = (
        analyser.sparse_features(counts) if vectors is None else analyser.dense_features(vectors)
    )

    batch = TextBatch(texts, original_of, counts, features)
    tally = _Tally()
    cells: Ints = np.zeros(len(bodies), np.int32)
    for kind in kinds_of(context):
        nodes = kind.build(batch)
        for key in nodes.blobs:
            blobs[key] = nodes.blobs[key]
        # The encoder's vectors have their own cache.
        if kind.name != "Text" or vectors is None:
            blobs[f"features/{kind.name}"] = pack_arrays(pack_features(nodes.features))
        if kind.linked_in_shares:
            nodes = replace(nodes, links=csr_array((0, 0)))
        cells = cells if nodes.cells is None else nodes.cells
        tally.add(kind.name, len(texts if kind.name == "Text" else nodes.properties), nodes)
        # The features go before the next type is built.
        del kind, nodes

    edges = tally.take_edges()
    # Only the paper's normalisation needs the degrees, which count each node's self-loop.
    degrees = 1 + np.diff(_joined(edges, True).indptr) if options.as_paper else np.empty(0)
    # These uids rise with the nodes' numbers, so that a walk breaks ties alike in every build.
    others = uid(name, "nodes") // 2 + np.arange(len(texts), sum(tally.sizes.values()))
    uids = np.concatenate([corpus.uids[order], others])
    table = NodeTable(uids, digests, original_of, keys[order], degrees.astype(np.int32), cells)
    if options.as_paper:
        totals = type_totals(_joined(edges, True), tally.sizes.values(), options.self_loop)
        table = replace(table, totals=totals)
    blobs["nodes"] = pack_arrays(table.to_arrays())
    info = GraphInfo(
        id=name,
        options=options,
        encoder=resources.encoder,
        entity_sources=tally.sources,
        nodes=tally.sizes,
        edges={relationship: weights.nnz for relationship, weights in edges.items()},
        widths=tally.widths,
        cut_short=int(cut[original_of].sum()),
    )
    return Outline(
        HinParts(info, uids, tally.properties, edges, blobs),
        np.lexsort((original_of, cells[original_of])),
        counts[original_of],
        None if vectors is None else (features, cut),
    )


def _originals_first(digests: Ints, keys: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the texts' order in the graph, the distinct digests, and each text's original.

    Texts are sorted by hash, so that the graph does not depend on the order in which they came.
    """
    order = np.lexsort((keys, digests))
    distinct, first, body_of = np.unique(digests[order], return_index=True, return_inverse=True)
    places = np.concatenate([first, np.setdiff1d(np.arange(len(order)), first)])
    return order[places], distinct, body_of[places]


class _Tally:
    """A tally keeps what a graph needs of each node type once that type's blobs are saved."""

    def __init__(self) -> None:
        self.sizes: dict[str, int] = {}
        self.widths: dict[str, int] = {}
        self.properties: dict[str, list[dict[str, Any]]] = {}
        self.sources: list[str] = []
        self._blocks: dict[str, list[csr_array]] = {
            name: [] for name in (*RELATIONSHIPS.values(), RELATED_TO)
        }

    def add(self, node_type: str, size: int, nodes: Nodes) -> None:
        first = sum(self.sizes.values())
        self.sizes[node_type], self.widths[node_type] = size, nodes.features.shape[1]
        self.properties[node_type] = nodes.properties
        self.sources += nodes.sources
        if nodes.links is not None:
            relationship = RELATIONSHIPS[label_of(node_type)]
            self._blocks[relationship].append(_placed(nodes.links, 0, first, first + size))
        if nodes.related is not None:
            self._blocks[RELATED_TO].append(_placed(nodes.related, first, first, first + size))

    def take_edges(self) -> dict[str, csr_array]:
        """Return each relationship's weights, [nodes, nodes], and let go of their blocks."""
        size, edges = sum(self.sizes.values()), {}
        for name in list(self._blocks):
            if blocks := self._blocks.pop(name):
                for block in blocks:
                    block.resize((size, size))
                edges[name] = sum(blocks[1:], blocks[0])
        return edges


def _placed(block: csr_array, row: int, column: int, size: int) -> csr_array:
    """Return a square matrix that holds the block with its corner at this row and column."""
    entries = block.tocoo()
    places = entries.row + row, entries.col + column
    return csr_array(coo_array((entries.data, places), (size, size)), dtype=np.float32)


def _joined(edges: Mapping[str, csr_array], both_ways: bool) -> csr_array:
    first, *others = edges.values()
    weights = sum(others, first)
    return csr_array(weights.maximum(weights.T)) if both_ways else weights


class MemoryHin(WholeHin):
    """A graph that has just been built, and stays in arrays."""

    def __init__(self, parts: HinParts, corpus: Corpus, resources: Resources) -> None:
        super().__init__(parts.info, resources)
        self._parts, self._corpus = parts, corpus

    def blob(self, name: str) -> bytes:
        return self._parts.blobs[name]

    def blob_names(self) -> list[str]:
        return list(cast(Mapping[str, bytes], self._parts.blobs))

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

    @cached_property
    def _ranked(self) -> csr_array:
        """Break ties as Cypher does: texts by the digests of their stored bodies, and then uids."""
        given, uids, is_text = (
            self._corpus.given or self._corpus,
            self.nodes.uids,
            self.type_of == TEXT,
        )
        digests = np.zeros(len(uids), np.int64)
        digests[is_text] = given.digests[
            np.argsort(given.uids)[np.searchsorted(np.sort(given.uids), uids[is_text])]
        ]
        ties = np.argsort(np.lexsort((uids, digests, ~is_text)))
        return rank(_joined(self._parts.edges, self.options.as_paper), ties)
