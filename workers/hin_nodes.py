"""How a stored graph numbers its nodes, and the features that it keeps for them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin.schema.arrays import Features, Ints


@dataclass(frozen=True)
class NodeTable:
    """Nodes are numbered type by type, texts first.

    The first texts are the originals: one for each distinct body, in the order of their digests.
    Copies follow. They have an original's edges, but no edge leads to them.
    """

    uids: Ints
    #: Of the originals, rising.
    digests: Ints
    #: For each text, the number of its original.
    original_of: Ints

    def numbers(self, uids: Ints) -> Ints:
        """The number of each uid, or -1 where the graph has no such node."""
        place = _places(self._sorted_uids, uids)
        return np.where(place < 0, -1, self._order[place])

    def originals(self, digests: Ints) -> Ints:
        """The number of the original with each body, or -1 where there is none."""
        return _places(self.digests, digests)

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self.uids)

    @cached_property
    def _sorted_uids(self) -> Ints:
        return self.uids[self._order]

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {"uids": self.uids, "digests": self.digests, "original_of": self.original_of}


def pack_features(features: Features) -> dict[str, NDArray[Any]]:
    if isinstance(features, np.ndarray):
        return {"dense": features}
    parts = {"data": features.data, "indices": features.indices, "indptr": features.indptr}
    return parts | {"shape": np.array(features.shape)}


def unpack_features(arrays: Mapping[str, NDArray[Any]]) -> Features:
    if "dense" in arrays:
        return arrays["dense"]
    return csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), tuple(arrays["shape"]))


def _places(rising: Ints, wanted: Ints) -> Ints:
    place = np.searchsorted(rising, wanted).clip(max=len(rising) - 1)
    return np.where(rising[place] == wanted, place, -1)
