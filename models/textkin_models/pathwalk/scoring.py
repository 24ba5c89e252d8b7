"""Runs a trained PathWalk. An edge's terms in Eq. 3 are worked out once, when it is first met."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from textkin_models.device import without_cudnn
from textkin_models.pathwalk.counts import LabelCounts
from textkin_models.pathwalk.network import Embeddings, Lookup, PathWalk, no_dropout, take
from textkin_models.pathwalk.paths import Paths
from textkin_models.pathwalk.sampling import Neighbours, Sampler
from textkin_schema.arrays import Floats, Ints, places_in

_NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class ScoringLimits:
    """These bound a scorer's memory. They change no answer by more than rounding."""

    positions_per_batch: int = 4096
    #: On a CPU, neighbours are attended to in pieces that stay in its cache.
    values_per_cpu_piece: int = 1 << 19
    values_remembered: int = 1 << 26


class WalkScorer:
    """Scores texts with a trained network. A scorer serves one thread at a time."""

    def __init__(
        self,
        network: PathWalk,
        tables: Embeddings,
        counts: LabelCounts | None,
        blend: Floats,
        sampler: Sampler,
        limits: ScoringLimits | None = None,
    ) -> None:
        self._network, self._tables, self._sampler = network, tables, sampler
        self._counts, self._blend = counts, blend
        self._limits = limits = limits or ScoringLimits()
        self._departures = _Memo(self._departure_terms, tables.words, limits.values_remembered)
        self._arrivals = _Memo(self._arrival_terms, tables.words, limits.values_remembered)

    def logits(self, paths: Paths) -> Floats:
        """Return the blended logits: [texts, classes]."""
        return self.parts(paths) @ self._blend

    def parts(self, paths: Paths, on_batch: Callable[[], None] = lambda: None) -> Floats:
        """Return the network's logits, and the sum of the counts' leanings: [texts, classes, 2]."""
        network = self._network
        parts = np.zeros((len(paths), network.classifier.out_features, 2), np.float32)
        with torch.no_grad(), without_cudnn():
            for texts in _batches(paths.lengths, self._limits.positions_per_batch):
                batch = paths.take(texts)
                parts[texts] = self._parts(batch, self.neighbours(batch))
                on_batch()
        return parts

    @torch.no_grad()
    def sentences(self, paths: Paths) -> Floats:
        """Return the vectors that the classifier reads: [texts, 2 hidden]."""
        network = self._network
        vectors = np.empty((len(paths), network.classifier.in_features), np.float32)
        for texts in _batches(paths.lengths, self._limits.positions_per_batch):
            batch = paths.take(texts)
            positions = self._attended(batch, self.neighbours(batch))
            leanings = self._counts.leanings(batch) if self._counts else None
            vectors[texts] = network.sentences(batch, positions, leanings, no_dropout).cpu().numpy()
        return vectors

    def neighbours(self, paths: Paths) -> Neighbours:
        return self._sampler.sample(paths, self._network.options.neighbours)

    @torch.no_grad()
    def logits_with(self, paths: Paths, neighbours: Neighbours) -> Floats:
        """Return the logits with these neighbours, in place of those that would be drawn."""
        return self._parts(paths, neighbours) @ self._blend

    @torch.no_grad()
    def attention(self, paths: Paths, neighbours: Neighbours) -> Floats:
        """Return each neighbour's share of its word's attention."""
        if not len(neighbours.ends):
            return np.empty(0, np.float32)
        positions, departing, arriving = self._prepare(paths, neighbours)
        terms = take(self._departures.table, departing) + take(self._arrivals.table, arriving)
        return self._network.attention_paid(positions, terms, neighbours.ends).cpu().numpy()

    def _parts(self, paths: Paths, neighbours: Neighbours) -> Floats:
        leanings = self._counts.leanings(paths) if self._counts else None
        positions = self._attended(paths, neighbours)
        logits = self._network.classify(paths, positions, leanings, no_dropout).cpu().numpy()
        if leanings is None:
            return np.stack([logits, np.zeros_like(logits)], axis=2)
        return np.stack([logits, np.add.reduceat(leanings.sum(axis=1), paths.starts)], axis=2)

    def _prepare(self, paths: Paths, neighbours: Neighbours) -> tuple[Tensor, Ints, Ints]:
        """Return the positions of Eq. 2, and each neighbour's rows among the remembered terms."""
        network = self._network
        lookup = Lookup(self._tables, paths.edges(), paths.words)
        words, edges = take(lookup.words, lookup.places), lookup.edges(network, no_dropout)
        positions = network.positions(paths, words, edges, no_dropout)
        departing, arriving = neighbours.edges(paths)
        departing = self._departures.rows(np.maximum(departing, -1))
        return positions, departing, self._arrivals.rows(arriving)

    def _attended(self, paths: Paths, neighbours: Neighbours) -> Tensor:
        network, ends = self._network, neighbours.ends
        positions, departing, arriving = self._prepare(paths, neighbours)
        limits, on_cpu = self._limits, network.device.type == "cpu"
        values = limits.values_per_cpu_piece if on_cpu else limits.values_remembered
        size = max(1, values * len(positions) // max(1, len(ends) * positions.shape[1]))
        pieces = []
        for start in range(0, len(positions), size):
            piece = slice(*np.searchsorted(ends, [start, start + size]))
            terms = take(self._departures.table, departing[piece])
            terms += take(self._arrivals.table, arriving[piece])
            pieces.append(
                network.attend(positions[start : start + size], terms, ends[piece] - start)
            )
        return torch.cat(pieces)

    def _departure_terms(self, keys: Ints) -> Tensor:
        edges = Lookup(self._tables, keys[keys >= 0], _NONE).edges(self._network, no_dropout)
        if keys[0] < 0:
            edges = torch.cat([self._network.placeholder, edges])
        return self._network.departures(edges, no_dropout)

    def _arrival_terms(self, keys: Ints) -> Tensor:
        lookup = Lookup(self._tables, keys, _NONE)
        edges = lookup.edges(self._network, no_dropout)
        return self._network.arrivals(edges, lookup.words, lookup.tails, no_dropout)


class _Memo:
    """A table whose rows are computed on demand, for keys in rising order."""

    def __init__(self, compute: Callable[[Ints], Tensor], like: Tensor, most_values: int) -> None:
        self._compute, self.table, self._most_values = compute, like[:0], most_values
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
                spare = self.table.new_empty(needed * 3 // 2 - used, width)
                self.table = torch.cat([self.table[:used], spare])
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
