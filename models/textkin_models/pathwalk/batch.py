"""Looks up the embeddings that some texts need, and takes a training's batch through Eq. 2-5."""

from dataclasses import dataclass

import numpy as np

from textkin_models.backends.interface import Array, Backend, Dropout
from textkin_models.pathwalk.equations import WalkEquations
from textkin_models.pathwalk.paths import UNKNOWN, Paths, pair_keys, pair_words
from textkin_models.pathwalk.sampling import Neighbours
from textkin_schema.arrays import Floats, Ints, places_in


@dataclass(frozen=True)
class Embeddings:
    """The tables of word and edge embeddings."""

    words: Array  # [words, d]
    #: Row 0 is for every edge that has no row of its own.
    edges: Array  # [1 + edges, d]
    #: The keys are in rising order.
    edge_keys: Ints  # [edges]
    ops: Backend


class Lookup:
    """The rows of the embeddings that some edges and words need. Gradients stop at these copies."""

    def __init__(
        self, tables: Embeddings, keys: Ints, words: Ints, hidden: Ints | None = None
    ) -> None:
        """The edges `keys[hidden]` are taken for unseen ones."""
        self.word_rows, local = np.unique(
            np.concatenate([*pair_words(keys), words]), return_inverse=True
        )
        self.tails, self.heads, self.places = np.split(local, [len(keys), 2 * len(keys)])
        rows = places_in(tables.edge_keys, keys) + 1
        if hidden is not None:
            rows[hidden] = UNKNOWN
        self.edge_rows, self._own = np.unique(rows, return_inverse=True)
        self.words = tables.ops.leaf(tables.words, self.word_rows)
        self.own = tables.ops.leaf(tables.edges, self.edge_rows)

    def edges(self, network: WalkEquations, drop: Dropout) -> Array:
        return network.edges(self.words, self.own, self._own, self.tails, self.heads, drop)


class Batch:
    """Some texts with their neighbours. Each distinct word, edge and detour is computed once."""

    def __init__(self, paths: Paths, neighbours: Neighbours) -> None:
        self.paths, self._ends = paths, neighbours.ends
        departing, arriving = neighbours.edges(paths)
        # All 1-simplices share the placeholder, which is put first whether or not there are any.
        departures, places = np.unique(
            np.append(np.maximum(departing, -1), -1), return_inverse=True
        )
        arrivals, arrival_of = np.unique(arriving, return_inverse=True)
        detours, self._detour_of = np.unique(
            pair_keys(arrival_of, places[:-1]), return_inverse=True
        )
        self._detours = pair_words(detours)
        uses = [departures[1:], arrivals, paths.edges()]
        self.edge_keys, self._used = np.unique(np.concatenate(uses), return_inverse=True)
        self._uses = [len(keys) for keys in uses]

    def logits(
        self, network: WalkEquations, lookup: Lookup, leanings: Floats | None, drop: Dropout
    ) -> Array:
        """Return the texts' logits. `lookup` must cover this batch's `edge_keys` and words."""
        take = network.ops.take
        edges = take(lookup.edges(network, drop), self._used)
        departing, arriving, in_text = edges.split(self._uses)
        words = take(lookup.words, lookup.places)
        positions = network.positions(self.paths, words, in_text, drop)
        terms = positions[:0]
        if len(self._ends):
            departures = network.departures(network.after_placeholder(departing), drop)
            tails = lookup.tails[self._used[len(departing) :][: len(arriving)]]
            arrivals = network.arrivals(arriving, lookup.words, tails, drop)
            terms = network.gathered_sum((arrivals, departures), self._detours)
        positions = network.attend(positions, terms, self._detour_of, self._ends)
        return network.classify(self.paths, positions, leanings, drop)
