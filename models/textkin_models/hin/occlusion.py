"""Copies of a text that each lack some of its edges, to see what those edges did."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from textkin_models.hin.joined import JoinedHin
from textkin_schema.arrays import TEXT, ArrayHin, Hin, Ints


def copies_without(graph: Hin, text: int, gone: Sequence[Ints], rescale: bool) -> JoinedHin:
    """The graph with a copy of the text for each set of nodes, which that copy is not linked to.

    With `rescale`, the edges that a copy keeps to a type take over the weight of those it lost.
    """
    row, first = graph.edges(np.array([text])), len(graph.type_of)
    others, count = row.indices != text, len(gone)
    nodes, types = row.indices[others], graph.type_of[row.indices[others]]
    weights = row.data[others] * ~np.array([np.isin(nodes, lost) for lost in gone])
    if rescale:
        same_type = (types[:, None] == types).astype(np.float32)
        weights *= (row.data[others] @ same_type) / np.maximum(weights @ same_type, 1e-30)
    copy, edge = np.nonzero(weights)
    own = np.arange(count)
    entries = np.append(weights[copy, edge], np.repeat(row.data[~others], count))
    places = np.append(copy, own), np.append(nodes[edge], first + own)
    features = [
        graph.features(kind, np.full(count * (kind == TEXT), text))
        for kind in range(len(graph.node_types))
    ]
    adjacency = csr_array((entries.astype(np.float32), places), (count, first + count))
    return JoinedHin(graph, ArrayHin(graph.node_types, features, adjacency, first))
