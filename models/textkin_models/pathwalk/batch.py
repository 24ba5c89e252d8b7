"""One batch through the network, with each distinct word and edge looked up once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from textkin_models.pathwalk.network import Dropout, PathWalk, take
from textkin_models.pathwalk.paths import UNKNOWN, Paths, pair_words
from textkin_models.pathwalk.sampling import Neighbours
from textkin_schema.arrays import Floats, Ints, places_in


@dataclass(frozen=True)
class Embeddings:
    words: Tensor  # [words, d]
    #: Row 0 is for every edge that has no row of its own.
    edges: Tensor  # [1 + edges, d]
    #: In rising order.
    edge_keys: Ints  # [edges]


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
        self.words = _leaf(tables.words, self.word_rows)
        self.own = _leaf(tables.edges, self.edge_rows)

    def edges(self, network: PathWalk, drop: Dropout) -> Tensor:
        return network.edges(self.words, self.own, self._own, self.tails, self.heads, drop)


def _leaf(table: Tensor, rows: Ints) -> Tensor:
    return take(table.detach(), rows).requires_grad_(torch.is_grad_enabled())


class Batch:
    def __init__(self, paths: Paths, neighbours: Neighbours) -> None:
        self.paths, self._ends = paths, neighbours.ends
        departing, arriving = neighbours.edges(paths)
        # All 1-simplices share the placeholder, which is put first whether or not there are any.
        departures, places = np.unique(
            np.append(np.maximum(departing, -1), -1), return_inverse=True
        )
        self._departure_of = places[:-1]
        arrivals, self._arrival_of = np.unique(arriving, return_inverse=True)
        uses = [departures[1:], arrivals, paths.edges()]
        self.edge_keys, places = np.unique(np.concatenate(uses), return_inverse=True)
        self._uses = np.split(places, np.cumsum([len(keys) for keys in uses[:-1]]))

    def logits(
        self, network: PathWalk, lookup: Lookup, leanings: Floats | None, drop: Dropout
    ) -> Tensor:
        """`lookup` is of this batch's `edge_keys` and words."""
        departing, arriving, in_text = self._uses
        edges = lookup.edges(network, drop)
        words = take(lookup.words, lookup.places)
        positions = network.positions(self.paths, words, take(edges, in_text), drop)
        terms = positions[:0]
        if len(self._ends):
            departures = torch.cat([network.placeholder, take(edges, departing)])
            departures = network.departures(departures, drop)
            tails = lookup.tails[arriving]
            arrivals = network.arrivals(take(edges, arriving), lookup.words, tails, drop)
            terms = take(departures, self._departure_of).add_(take(arrivals, self._arrival_of))
        positions = network.attend(positions, terms, self._ends)
        return network.classify(self.paths, positions, leanings, drop)
