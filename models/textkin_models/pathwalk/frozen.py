"""Freezes a PathWalk with its whole digraph, and makes it answer again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.frozen import Arrays, Frozen, ReadBlob
from textkin_models.learner import Trained
from textkin_models.pathwalk.digraph import Digraph, sampler_of
from textkin_models.pathwalk.model import TrainedWalk
from textkin_models.pathwalk.paths import UNKNOWN
from textkin_models.resources import Resources
from textkin_schema.arrays import Ints, Tokens
from textkin_schema.blobs import pack_arrays, unpack_arrays
from textkin_schema.keys import uid
from textkin_schema.options.pathwalk import WalkRecipe
from textkin_schema.progress import report_progress
from textkin_schema.records.explanation import Described
from textkin_schema.records.reports import ModelInfo


def freeze(model: TrainedWalk, info: ModelInfo) -> Frozen:
    """Keep the words as hashes, since the edges between rare words would spell out their texts."""
    report_progress("Reading the graph")
    graph, words = model.graph, model.graph.tokens.words
    tails, heads = graph.common_edges(1)
    digraph: Arrays = {
        "hashes": np.array([uid(word) for word in words.values()], np.int64),
        "numbers": np.array(list(words), np.int32),
        "are_words": graph.are_words,
        "tails": tails.astype(np.int32),
        "heads": heads.astype(np.int32),
    }
    return Frozen(model.to_arrays(), {"digraph": pack_arrays(digraph)})


def thaw(info: ModelInfo, arrays: Arrays, blob: ReadBlob, resources: Resources) -> Trained:
    graph, network = _FrozenDigraph(info, blob("digraph")), cast(WalkRecipe, info.recipe).network
    several = info.thresholds is not None
    return TrainedWalk(graph, network, arrays, several, resources.backend, trims=True)


@dataclass(frozen=True)
class _HashedTokens(Tokens):
    by_hash: dict[int, int]

    def path(self, tokens: Sequence[str]) -> list[int]:
        return [self.by_hash.get(uid(token), UNKNOWN) for token in tokens]


class _FrozenDigraph(Digraph):
    """A digraph that can find simplices. It has no counts to train with, and no texts."""

    def __init__(self, info: ModelInfo, packed: bytes) -> None:
        self._arrays = arrays = unpack_arrays(packed)
        size, ends = len(arrays["are_words"]), (arrays["tails"], arrays["heads"])
        by_hash = dict(zip(arrays["hashes"].tolist(), arrays["numbers"].tolist(), strict=True))
        outgoing = csr_array((np.ones(len(ends[0]), bool), ends), (size, size))
        network = cast(WalkRecipe, info.recipe).network
        tokens = _HashedTokens({}, np.arange(size), by_hash)
        super().__init__(info.graph, tokens, sampler_of(outgoing, network), network.max_length)

    @property
    def are_words(self) -> NDArray[np.bool_]:
        return self._arrays["are_words"]

    @property
    def lengths(self) -> Ints:
        raise TypeError("A frozen digraph cannot be trained on.")

    def common_edges(self, least: int) -> tuple[Ints, Ints]:
        raise TypeError("A frozen digraph cannot be trained on.")

    def describe(self, uids: Sequence[int]) -> dict[int, Described]:
        return {}
