"""Finds texts in a graph, and gives those that it lacks the edges that they would have had."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.encoder.embedder import Vectors
from textkin_models.hin.adjacency import normalise_rows, normalise_symmetric
from textkin_models.hin.graph import TextHin
from textkin_models.hin.kinds.kind import TextBatch
from textkin_models.hin.subgraphs import JoinedHin
from textkin_schema.arrays import TEXT, ArrayHin, Features, Floats, Hin, Ints
from textkin_schema.examples import Text
from textkin_schema.options.abstain import NO_KNOWN_WORD, UNREAD_LANGUAGE

CUT_SHORT = "cut short by the encoder"


class Placed(NamedTuple):
    """Texts as nodes. New texts are numbered after the graph's nodes, and their own nodes last."""

    graph: JoinedHin | TextHin
    nodes: Ints
    flags: dict[str, NDArray[np.bool_]]
    #: The names of the nodes that the new texts have brought, such as unseen entities.
    new_names: Sequence[str] = ()


class Found(NamedTuple):
    """Each text's node, or -1, and the vectors of those that have none if the graph has vectors."""

    nodes: Ints
    vectors: Vectors | None


def find_texts(graph: TextHin, texts: Sequence[Text], keep_vectors: bool = False) -> Found:
    """Look texts up, and encode those that are new. Another thread may be using the graph."""
    nodes = graph.nodes.texts(np.array([text.key for text in texts], np.int64))
    unseen = [text.body for text in compress(texts, nodes < 0)]
    embedder = graph.resources.embedder
    if unseen and embedder and graph.context.dense:
        return Found(nodes, embedder.vectors(unseen, keep_vectors))
    return Found(nodes, None)


def place_texts(
    graph: TextHin, texts: Sequence[Text], found: Found | None = None, instead_of: int = -1
) -> Placed:
    """Give each text a node, inductively: the graph itself is not changed.

    No new text has the node `instead_of` among its similar texts.
    """
    counts = graph.analyser.counts(text.body for text in texts)
    found = found or find_texts(graph, texts)
    nodes = found.nodes.copy()
    known, new = np.flatnonzero(nodes >= 0), np.flatnonzero(nodes < 0)
    cut = np.zeros(len(texts), bool)
    cut[known] = graph.cut_short(nodes[known])
    flags = {NO_KNOWN_WORD: np.diff(counts.indptr) == 0, CUT_SHORT: cut}
    flags[UNREAD_LANGUAGE] = graph.analyser.read_languages.unread([text.body for text in texts])
    for kind in graph.kinds:
        flags |= kind.flags(texts)
    if not len(new):
        return Placed(graph, nodes, flags)

    unseen = [texts[row] for row in new.tolist()]
    features: Features
    if found.vectors:
        vectors, cut[new] = found.vectors
        features = graph.analyser.dense_features(vectors.copy())
    else:
        features = graph.analyser.sparse_features(counts[new])
    nodes[new] = len(graph.type_of) + np.arange(len(new))
    batch = TextBatch(unseen, np.arange(len(new)), counts[new], features, instead_of)
    added, names = _link(graph, graph, batch)
    return Placed(JoinedHin(graph, added), nodes, flags, names)


def place_names(graph: TextHin, joined: Hin, names: Sequence[str], features: Floats) -> JoinedHin:
    """Add a text node for each name after those of `joined`, which is the graph or adds to it."""
    texts = [Text(name) for name in names]
    batch = TextBatch(texts, np.arange(len(names)), graph.analyser.counts(names), features)
    # An unseen entity would make every retraining load the encoder.
    return JoinedHin(joined, _link(graph, joined, batch, without="Entity")[0])


def _link(
    graph: TextHin, joined: Hin, batch: TextBatch, without: str | None = None
) -> tuple[ArrayHin, list[str]]:
    """Return the new texts and their own nodes, with edges that lead into the graph."""
    first, count = len(joined.type_of), len(batch.texts)
    features, names, entries = [], list[str](), []
    for kind in graph.kinds:
        start, size = graph.first[kind.name], graph.info.nodes[kind.name]
        links, new = (csr_array((0, 0)), None) if kind.label == without else kind.link_new(batch)
        edges = links.tocoo()
        columns = edges.col + np.where(edges.col < size, start, first + count - size)
        entries.append((edges.data, edges.row, columns))
        features.append(new.features if new else _no_features(graph, kind.name))
        if new:
            edges = new.related.tocoo()
            entries.append((edges.data, count + edges.row, start + edges.col))
            names, count = [*names, *new.names], count + len(new.names)
    features[TEXT] = batch.features

    weights, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    edges = csr_array((weights, (rows, columns)), (count, first + count))
    nodes = first + np.arange(count)
    types = np.repeat(np.arange(len(features)), [own.shape[0] for own in features])
    if graph.options.as_paper:
        # A new entity counts one mention, however many texts of the batch have it.
        degrees = 1 + np.diff(edges.indptr) + (types != TEXT)
        degrees = np.append(graph.nodes.degrees, degrees)
        adjacency = normalise_symmetric(edges, nodes, degrees, graph.options.self_loop)
    else:
        adjacency = normalise_rows(edges, nodes, np.append(joined.type_of, types))
    return ArrayHin(graph.node_types, features, adjacency, first), names


def _no_features(graph: TextHin, node_type: str) -> Features:
    shape = 0, graph.info.widths[node_type]
    return (
        np.empty(shape, np.float32) if graph.context.dense else csr_array(shape, dtype=np.float32)
    )
