"""Random graphs as plain arrays. Nothing here needs a store."""

import numpy as np
from scipy.sparse import csr_array

from textkin_models.hin.adjacency import normalise_rows
from textkin_schema.arrays import ArrayHin, Labelled, NodeType


def mixed_graph(seed, one_width=False):
    """Four types: dense, sparse, one with no nodes, and dense. Text 0 has no edge but its loop."""
    random = np.random.default_rng(seed)
    sizes, widths = [7, 5, 0, 3], [6] * 4 if one_width else [6, 9, 2, 4]
    features = [random.normal(size=shape).astype("f4") for shape in zip(sizes, widths, strict=True)]
    features[1] = csr_array(features[1] * (random.random(features[1].shape) < 0.4))
    nodes = sum(sizes)
    dense = random.random((nodes, nodes)) * (random.random((nodes, nodes)) < 0.35)
    dense[0] = dense[:, 0] = 0
    np.fill_diagonal(dense, random.uniform(0.2, 1, nodes))
    names = ["Text", "Word", "Entity", "Topic"]
    types = [NodeType(name, width) for name, width in zip(names, widths, strict=True)]
    return ArrayHin(types, features, csr_array(dense.astype("f4")))


def clustered_graph(texts=240, labelled=12, seed=0):
    """Noisy texts of three classes, linked mostly within their class. Returns the classes too."""
    random = np.random.default_rng(seed)
    classes = np.arange(texts) % 3
    features = (np.eye(3, 16)[classes] + random.normal(0, 0.5, (texts, 16))).astype("f4") / 2
    words = (np.eye(3, 16)[np.arange(9) % 3]).astype("f4")
    sources = np.repeat(np.arange(texts), 6)
    targets = (sources + 3 * random.integers(1, texts // 3, len(sources))) % texts
    targets[::6] = texts + random.integers(0, 9, texts)
    size = texts + 9
    stored = csr_array((np.full(len(sources), 0.8, "f4"), (sources, targets)), (size, size))
    type_of = np.repeat([0, 1], [texts, 9])
    adjacency = normalise_rows(stored, np.arange(size), type_of)
    graph = ArrayHin([NodeType("Text", 16), NodeType("Word", 16)], [features, words], adjacency)
    known = np.arange(labelled)
    return graph, Labelled(known, np.eye(3, dtype=bool)[classes[known]]), classes
