"""Packs a HIN with all its edges and vectors into blobs, and reads it back from them."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.hin.graph import TextHin, WholeHin
from textkin_models.hin.nodes import pack_features, unpack_features
from textkin_models.resources import Resources
from textkin_schema.arrays import TEXT, Floats
from textkin_schema.blobs import pack_arrays
from textkin_schema.progress import report_progress
from textkin_schema.records.explanation import Described
from textkin_schema.records.reports import GraphInfo


def frozen_blobs(graph: TextHin, sampled: bool) -> dict[str, bytes]:
    """Return the graph's own blobs, and others for what a store keeps as edges and vectors.

    A graph that is to be `sampled` needs its edges' weights too.
    """
    report_progress("Reading the graph")
    nodes, originals = np.arange(len(graph.type_of)), np.arange(len(graph.nodes.digests))
    blobs = {name: graph.blob(name) for name in graph.blob_names()}
    graph.expand(nodes, 1)
    blobs["adjacency"] = pack_arrays(pack_features(graph.edges(nodes)))
    if sampled:
        blobs["ranked"] = pack_arrays(pack_features(graph.sampler.ranked(nodes)))
    if graph.context.dense:
        vectors = {"features": graph.features(TEXT, originals), "cut": graph.cut_short(originals)}
        blobs["vectors"] = pack_arrays(vectors)
    if given := graph.options.entity_vectors:
        blobs[upload_blob(given.rpartition("#")[2])] = graph.resources.read(given)
    return blobs


def upload_blob(key: str) -> str:
    return f"uploads/{key}"


class FrozenHin(WholeHin):
    """A graph that has been exported. It knows its texts only by their hashes and features."""

    def __init__(self, info: GraphInfo, resources: Resources, read: Callable[[str], bytes]) -> None:
        super().__init__(info, resources)
        self._read = read

    def blob(self, name: str) -> bytes:
        return self._read(name)

    def blob_names(self) -> list[str]:
        raise TypeError("A frozen graph cannot be frozen again.")

    def describe(self, uids: Iterable[int]) -> dict[int, Described]:
        return {}

    @cached_property
    def _adjacency(self) -> csr_array:
        return unpack_features(self.context.arrays("adjacency"))

    @cached_property
    def _ranked(self) -> csr_array:
        return unpack_features(self.context.arrays("ranked"))

    @cached_property
    def _vectors(self) -> tuple[Floats, NDArray[np.bool_], NDArray[np.bool_]]:
        arrays = self.context.arrays("vectors")
        return arrays["features"], arrays["cut"], np.ones(len(arrays["cut"]), bool)
