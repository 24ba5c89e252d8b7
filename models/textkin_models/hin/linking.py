"""Finds the edges that leave one share of a graph's texts, apart from all the other shares."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.hin.graph import TextHin
from textkin_models.hin.kinds.kind import TextBatch
from textkin_models.hin.nodes import pack_features, unpack_features
from textkin_schema.arrays import TEXT, Ints
from textkin_schema.options.hgat import RELATIONSHIPS

_COUNTS = "counts"


@dataclass(frozen=True)
class Share:
    """Some texts of an outlined graph, with all that is needed of their bodies."""

    texts: Ints
    counts: csr_array  # [texts, words]
    #: The outline has found the edges of these relationships: [texts, nodes].
    found: Mapping[str, csr_array]

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {"texts": self.texts} | {
            f"{name}/{key}": array
            for name, matrix in {_COUNTS: self.counts, **self.found}.items()
            for key, array in pack_features(matrix).items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        grouped: dict[str, dict[str, NDArray[Any]]] = {}
        for name, _, key in (name.partition("/") for name in sorted(arrays) if name != "texts"):
            grouped.setdefault(name, {})[key] = arrays[f"{name}/{key}"]
        matrices = {name: unpack_features(own) for name, own in grouped.items()}
        return cls(arrays["texts"], matrices.pop(_COUNTS), matrices)


def link_share(graph: TextHin, share: Share) -> dict[str, csr_array]:
    """Return the weights of the edges that the outline has left open: [texts, nodes].

    The graph needs no edges for this.
    """
    if not (kinds := [kind for kind in graph.kinds if kind.linked_in_shares]):
        return {}
    originals = graph.nodes.original_of[share.texts]
    bodies, first, body_of = np.unique(originals, return_index=True, return_inverse=True)
    batch = TextBatch((), body_of, share.counts[first], graph.features(TEXT, bodies), bodies)
    shape, edges = (len(share.texts), len(graph.type_of)), {}
    for kind in kinds:
        links = kind.links(batch)
        parts = links.data, links.indices + graph.first[kind.name], links.indptr
        edges[RELATIONSHIPS[kind.label]] = csr_array(parts, shape, np.float32)
    return edges
