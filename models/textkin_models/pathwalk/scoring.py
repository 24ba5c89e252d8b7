"""Runs a trained PathWalk. An edge's terms in Eq. 3 are worked out once, when it is first met."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from textkin_models.backends.interface import Array, Backend, no_dropout
from textkin_models.pathwalk.batch import Embeddings, Lookup
from textkin_models.pathwalk.counts import LabelCounts
from textkin_models.pathwalk.equations import WalkEquations
from textkin_models.pathwalk.grams import Grams
from textkin_models.pathwalk.paths import Paths
from textkin_models.pathwalk.sampling import Neighbours, Sampler
from textkin_schema.arrays import Floats, Ints, places_in

if TYPE_CHECKING:
    from textkin_schema.options.pathwalk import WalkNetworkOptions

_NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class ScoringLimits:
    """These bound a scorer's memory. They change no answer by more than rounding."""

    positions_per_batch: int = 4096
    #: On a CPU, neighbours are attended to in pieces that stay in its cache.
    values_per_cpu_piece: int = 1 << 19
    values_remembered: int = 1 << 26


def scorer_of(
    arrays: Mapping[str, NDArray[Any]], options: WalkNetworkOptions, sampler: Sampler, ops: Backend
) -> WalkScorer:
    """Make a scorer from the arrays that a training gave."""
    weights = {name: ops.floats(own) for name, own in arrays.items() if own.dtype == np.float32}
    tables = Embeddings(weights["words"], weights["edges"], arrays["edge_keys"], ops)
    counts = LabelCounts.from_arrays(arrays) if options.label_counts else None
    network = WalkEquations(weights, options, ops)
    grams = Grams.from_arrays(arrays) if f"{Grams.prefix}keys" in arrays else None
    return WalkScorer(network, tables, counts, arrays["blend"], sampler, grams=grams)


class WalkScorer:
    """Scores texts with a trained network. A scorer serves one thread at a time."""

    def __init__(
        self,
        network: WalkEquations,
        tables: Embeddings,
        counts: LabelCounts | None,
        blend: Floats,
        sampler: Sampler,
        limits: ScoringLimits | None = None,
        grams: Grams | None = None,
    ) -> None:
        self._network, self._tables, self._sampler, self._grams = network, tables, sampler, grams
        self._counts, self._blend, self._ops = counts, blend, network.ops
        self._limits = limits = limits or ScoringLimits()
        self._departures = _Memo(self._departure_terms, tables, limits.values_remembered)
        self._arrivals = _Memo(self._arrival_terms, tables, limits.values_remembered)

    def logits(self, paths: Paths) -> Floats:
        """Return the blended logits: [texts, classes]."""
        return self.parts(paths) @ self._blend

    def parts(self, paths: Paths, on_batch: Callable[[], None] = lambda: None) -> Floats:
        """Return the network's logits and a linear model's scores: [texts, classes, 2].

        The linear model is the n-grams' if there is one, and else the sum of the counts' leanings.
        """
        parts = np.zeros((len(paths), self._network.classes, 2), np.float32)
        for texts in _batches(paths.lengths, self._limits.positions_per_batch):
            batch = paths.take(texts)
            parts[texts] = self._parts(batch, self.neighbours(batch))
            on_batch()
        return parts

    def sentences(self, paths: Paths) -> Floats:
        """Return the vectors that the classifier reads: [texts, 2 hidden]."""
        network = self._network
        vectors = np.empty((len(paths), 2 * network.options.hidden), np.float32)
        for texts in _batches(paths.lengths, self._limits.positions_per_batch):
            batch = paths.take(texts)
            leanings = self._leanings(batch)
            with self._ops.inference():
                positions = self._attended(batch, self.neighbours(batch))
                pooled = network.sentences(batch, positions, leanings, no_dropout)
            vectors[texts] = self._ops.to_numpy(pooled)
        return vectors

    def neighbours(self, paths: Paths) -> Neighbours:
        return self._sampler.sample(paths, self._network.options.neighbours)

    def logits_with(self, paths: Paths, neighbours: Neighbours) -> Floats:
        """Return the logits with these neighbours, in place of those that would be drawn."""
        return self._parts(paths, neighbours) @ self._blend

    def attention(self, paths: Paths, neighbours: Neighbours) -> Floats:
        """Return each neighbour's share of its word's attention."""
        if not len(neighbours.ends):
            return np.empty(0, np.float32)
        with self._ops.inference():
            positions, departing, arriving = self._prepare(paths, neighbours)
            terms = self._terms(departing, arriving)
            paid = self._network.attention_paid(positions, terms, neighbours.ends)
        return self._ops.to_numpy(paid)

    def _parts(self, paths: Paths, neighbours: Neighbours) -> Floats:
        leanings = self._leanings(paths)
        with self._ops.inference():
            positions = self._attended(paths, neighbours)
            found = self._network.classify(paths, positions, leanings, no_dropout)
        logits = self._ops.to_numpy(found)
        if self._grams:
            return np.stack([logits, self._grams.scores(paths)], axis=2)
        if leanings is None:
            return np.stack([logits, np.zeros_like(logits)], axis=2)
        return np.stack([logits, np.add.reduceat(leanings.sum(axis=1), paths.starts)], axis=2)

    def _leanings(self, paths: Paths) -> Floats | None:
        return self._counts.leanings(paths, letters=bool(self._grams)) if self._counts else None

    def _prepare(self, paths: Paths, neighbours: Neighbours) -> tuple[Array, Ints, Ints]:
        """Return the positions of Eq. 2, and each neighbour's rows among the remembered terms."""
        network = self._network
        lookup = Lookup(self._tables, paths.edges(), paths.words)
        words = self._ops.take(lookup.words, lookup.places)
        positions = network.positions(paths, words, lookup.edges(network, no_dropout), no_dropout)
        departing, arriving = neighbours.edges(paths)
        departing = self._departures.rows(np.maximum(departing, -1))
        return positions, departing, self._arrivals.rows(arriving)

    def _attended(self, paths: Paths, neighbours: Neighbours) -> Array:
        network, ends = self._network, neighbours.ends
        positions, departing, arriving = self._prepare(paths, neighbours)
        limits, on_cpu = self._limits, self._ops.on_cpu
        values = limits.values_per_cpu_piece if on_cpu else limits.values_remembered
        size = max(1, values * len(positions) // max(1, len(ends) * positions.shape[1]))
        pieces = []
        for start in range(0, len(positions), size):
            piece = slice(*np.searchsorted(ends, [start, start + size]))
            terms = self._terms(departing[piece], arriving[piece])
            some, rows = positions[start : start + size], np.arange(len(terms))
            pieces.append(network.attend(some, terms, rows, ends[piece] - start))
        return self._ops.xp.concat(pieces)

    def _terms(self, departing: Ints, arriving: Ints) -> Array:
        terms = self._ops.take(self._departures.table, departing)
        terms += self._ops.take(self._arrivals.table, arriving)
        return terms

    def _departure_terms(self, keys: Ints) -> Array:
        edges = Lookup(self._tables, keys[keys >= 0], _NONE).edges(self._network, no_dropout)
        if keys[0] < 0:
            edges = self._network.after_placeholder(edges)
        return self._network.departures(edges, no_dropout)

    def _arrival_terms(self, keys: Ints) -> Array:
        lookup = Lookup(self._tables, keys, _NONE)
        edges = lookup.edges(self._network, no_dropout)
        return self._network.arrivals(edges, lookup.words, lookup.tails, no_dropout)


class _Memo:
    """A table whose rows are computed on demand, for keys in rising order."""

    def __init__(
        self, compute: Callable[[Ints], Array], tables: Embeddings, most_values: int
    ) -> None:
        self._compute, self.table, self._most_values = compute, tables.words[:0], most_values
        self._ops = tables.ops
        self._keys: Ints = _NONE
        self._rows: Ints = _NONE

    def rows(self, keys: Ints) -> Ints:
        width = self.table.shape[1]
        if len(self._keys) * width > self._most_values:
            self._keys = self._rows = _NONE
        distinct, places = np.unique(keys, return_inverse=True)
        missing = distinct[places_in(self._keys, distinct) < 0]
        if len(missing):
            used, needed = len(self._keys), len(self._keys) + len(missing)
            if needed > len(self.table):
                spare = self._ops.floats(np.empty((needed * 3 // 2 - used, width), np.float32))
                self.table = self._ops.xp.concat([self.table[:used], spare])
            self.table[used:needed] = self._compute(missing)
            at = np.searchsorted(self._keys, missing)
            self._keys = np.insert(self._keys, at, missing)
            self._rows = np.insert(self._rows, at, np.arange(used, needed))
        return self._rows[places_in(self._keys, distinct)][places]


def _batches(lengths: Ints, positions: int) -> Iterator[Ints]:
    """Texts of like length go together, which keeps padding low."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        longest = lengths[order[0]]
        texts = order[: max(1, positions // longest)]
        texts = texts[4 * lengths[texts] >= 3 * longest]
        yield texts
        order = order[len(texts) :]
