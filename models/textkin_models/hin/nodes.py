"""Numbers a graph's nodes, and packs their features for saving."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_schema.arrays import ArrayFields, Features, Floats, Ints, places_in

ERASED = 0
NO_TOTALS = np.empty((0, 0), np.float32)


@dataclass(frozen=True)
class NodeTable(ArrayFields):
    """Nodes are numbered type by type, texts first.

    The first texts are the originals: one for each distinct body, in the order of their digests.
    Copies follow. They have an original's edges, and no text is similar to them.
    """

    uids: Ints
    #: The originals' digests are in rising order.
    digests: Ints
    #: This has the number of each text's original.
    original_of: Ints
    #: This has the key of each text's body and attributes, or ERASED.
    keys: Ints
    #: Only an undirected graph keeps its nodes' degrees.
    degrees: Ints
    #: This has each original's cell, which it shares with alike ones. Format 1 has no cells.
    cells: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    #: What a node's edges to each type weigh is kept with the degrees, except in format 1.
    totals: Floats = field(default_factory=NO_TOTALS.copy)

    def numbers(self, uids: Ints) -> Ints:
        """Return the number of each uid, or -1 where the graph has no such node."""
        place = places_in(self._sorted_uids, uids)
        return np.where(place < 0, -1, self._order[place])

    def texts(self, keys: Ints) -> Ints:
        """Return the number of the first text with each key, or -1 where there is none."""
        place = places_in(self._sorted_keys, keys)
        return np.where(place < 0, -1, self._key_order[place])

    @cached_property
    def bodies_left(self) -> NDArray[np.bool_]:
        """Say of each original whether it or a copy has not been erased."""
        left = self.original_of[self.keys != ERASED]
        return np.bincount(left, minlength=len(self.digests)) > 0

    @cached_property
    def _key_order(self) -> Ints:
        return np.argsort(self.keys, kind="stable")

    @cached_property
    def _sorted_keys(self) -> Ints:
        return self.keys[self._key_order]

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self.uids)

    @cached_property
    def _sorted_uids(self) -> Ints:
        return self.uids[self._order]


def pack_features(features: Features) -> dict[str, NDArray[Any]]:
    if isinstance(features, np.ndarray):
        return {"dense": features}
    parts = {"data": features.data, "indices": features.indices, "indptr": features.indptr}
    return parts | {"shape": np.array(features.shape)}


def unpack_features(arrays: Mapping[str, NDArray[Any]]) -> Features:
    if "dense" in arrays:
        return arrays["dense"]
    return csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), tuple(arrays["shape"]))
