"""Takes deleted texts out of a heterogeneous graph's arrays."""

from dataclasses import replace

import numpy as np

from textkin_graphstore.blobs import read_arrays, replace_arrays
from textkin_graphstore.connection import Store
from textkin_graphstore.graph import hin
from textkin_graphstore.graph.graphs import graph_uid
from textkin_models.hin.nodes import ERASED, NodeTable, pack_features, unpack_features
from textkin_schema.arrays import Ints
from textkin_schema.options.hgat import GraphOptions
from textkin_schema.records.reports import GraphInfo


def erase_texts(store: Store, graph: GraphInfo, uids: Ints) -> None:
    """Remove texts from the graph's arrays. Their edges and vectors are deleted elsewhere."""
    assert isinstance(graph.options, GraphOptions)
    owner = graph_uid(graph.id)
    table = NodeTable(**read_arrays(store, owner, "nodes"))
    erased = np.isin(table.uids[: len(table.keys)], uids)
    if not erased.any():
        return
    table = replace(table, keys=np.where(erased, ERASED, table.keys))
    if graph.encoder is None or graph.options.as_paper:
        _blank(store, owner, "Text", np.flatnonzero(~table.bodies_left))
    # The mean of one text is that text.
    lone, first = table.numbers(hin.linked_only_by(store, graph.id, uids)), 0
    for node_type, size in graph.nodes.items():
        _blank(store, owner, node_type, lone[(first <= lone) & (lone < first + size)] - first)
        first += size
    replace_arrays(store, owner, "nodes", table.to_arrays())


def _blank(store: Store, owner: int, node_type: str, rows: Ints) -> None:
    if not len(rows):
        return
    features = unpack_features(read_arrays(store, owner, f"features/{node_type}"))
    if isinstance(features, np.ndarray):
        features[rows] = 0
    else:
        features.data[np.isin(features.tocoo().row, rows)] = 0
        features.eliminate_zeros()
    replace_arrays(store, owner, f"features/{node_type}", pack_features(features))
