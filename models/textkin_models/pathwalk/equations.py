"""PathWalk (Pang, Duan and Li, "Within-Dataset Graph Enhancement for Short Text Classification").

Eq. 2-5, arranged so that little is done twice. A linear map of a concatenation is a sum of maps of
its parts, so each part is mapped once for each distinct word or edge, and gathered afterwards.

Shapes: d is the width, W, E and D count distinct words, edges and detours, T positions and
N neighbours.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from textkin_models.backends.interface import Array, Backend, Dropout
from textkin_models.pathwalk.paths import Paths
from textkin_schema.arrays import Floats, Ints

if TYPE_CHECKING:
    from textkin_schema.options.pathwalk import WalkNetworkOptions

_LSTM_WEIGHTS = "weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0"


@dataclass(frozen=True)
class WalkEquations:
    """The network without its tables of word and edge embeddings. `network.py` has the weights."""

    weights: Mapping[str, Array]
    options: WalkNetworkOptions
    ops: Backend

    @property
    def classes(self) -> int:
        return len(self.weights["classifier.bias"])

    def edges(
        self, words: Array, own: Array, rows: Ints, tails: Ints, heads: Ints, drop: Dropout
    ) -> Array:
        """Apply Eq. 2, line 1, to edges `own[rows]` from words `tails` to `heads`: [E, d]."""
        mapped = self._linear("edge_difference", drop(words))  # [W, d]
        tables = self._linear("edge_own", drop(own)), mapped, -mapped
        return self.ops.gelu(self.gathered_sum(tables, (rows, heads, tails)))

    def gathered_sum(self, tables: Sequence[Array], rows: Sequence[Ints]) -> Array:
        """Return the sum of `table[rows]` over the tables, with no copy of each one's rows."""
        firsts = np.cumsum([0, *map(len, tables)])
        columns = (np.stack(rows, axis=1) + firsts[:-1]).ravel()
        links = self.ops.edges(np.arange(0, len(columns) + 1, len(rows)), columns, int(firsts[-1]))
        ones = self.ops.floats(np.ones(len(columns), np.float32))
        return self.ops.weighted_sum(links, ones, self.ops.xp.concat(list(tables)))

    def after_placeholder(self, edges: Array) -> Array:
        """Put first the row that stands for the edge that a 1-simplex lacks."""
        return self.ops.xp.concat([self.weights["placeholder"], edges])

    def departures(self, edges: Array, drop: Dropout) -> Array:
        """Return Eq. 3's term for the edge from the text to a neighbour: [E, d]."""
        return self._linear("departure", drop(edges))

    def arrivals(self, edges: Array, words: Array, tails: Ints, drop: Dropout) -> Array:
        """Return Eq. 3's terms for the edge back into the text and the neighbour at its tail."""
        arriving = self._linear("arrival", drop(edges))
        return arriving + self.ops.take(self._linear("neighbour", drop(words)), tails)

    def positions(self, paths: Paths, words: Array, edges: Array, drop: Dropout) -> Array:
        """Apply Eq. 2, lines 2 and 3: [T, d].

        A word takes the edge that leaves it; the last has none.
        """
        xp, rows = self.ops.xp, np.full(len(words), len(edges))
        if self.options.text_edges:
            rows[paths.continued] = np.arange(len(edges))
        leaving = self.ops.take(xp.concat([edges, xp.zeros_like(words[:1])]), rows)
        fused = self._linear("word", drop(xp.concat([words, leaving], axis=1)))
        return self._normalised("word_norm", self.ops.gelu(fused))

    def attend(self, positions: Array, terms: Array, rows: Ints, ends: Ints) -> Array:
        """Apply Eq. 3 and 4: [T, d]. `terms[rows]` sums each neighbour's departure and arrival.

        Neighbours are listed in order of `ends`, so there is no padding to compete with them.
        """
        ops = self.ops
        if not len(ends):
            return ops.gelu(positions)
        detours = self._normalised("neighbour_norm", ops.gelu(terms))  # [D, d]
        starts = np.searchsorted(ends, np.arange(len(positions) + 1))
        weights = self._attention(positions, detours, rows, ends)
        links = ops.edges(starts, rows, len(detours))
        return ops.gelu(positions + ops.weighted_sum(links, weights, detours))

    def attention_paid(self, positions: Array, terms: Array, ends: Ints) -> Array:
        """Return the weights that `attend` gives one or more neighbours, each with its own term."""
        detours = self._normalised("neighbour_norm", self.ops.gelu(terms))
        return self._attention(positions, detours, np.arange(len(ends)), ends)

    def classify(
        self, paths: Paths, positions: Array, leanings: Floats | None, drop: Dropout
    ) -> Array:
        """Return the logits of Eq. 5: [texts, classes]."""
        return self._linear("classifier", drop(self.sentences(paths, positions, leanings, drop)))

    def sentences(
        self, paths: Paths, positions: Array, leanings: Floats | None, drop: Dropout
    ) -> Array:
        """Run Eq. 5's BiLSTM: [texts, 2 hidden]. The paper has no `leanings` [T, kinds, classes].

        Each direction reads its texts with the padding last, where it cannot reach a real word.
        On a CPU that is much quicker than a packed sequence.
        """
        ops, take = self.ops, self.ops.take
        if leanings is not None:
            counted = ops.floats(leanings.reshape(len(leanings), -1))
            positions = positions + self._linear("leaning", counted)
        texts, steps = len(paths), np.arange(paths.lengths.max())[:, None]
        inside = steps < paths.lengths  # [L, texts]
        mirror = (
            np.where(inside, paths.lengths - 1 - steps, steps) * texts + np.arange(texts)
        ).ravel()
        states = take(positions, np.where(inside, paths.starts + steps, 0).ravel())  # [L·texts, d]
        for layer in range(2):
            states = drop(states)
            forwards = self._lstm(2 * layer, states, texts)
            backwards = self._lstm(2 * layer + 1, take(states, mirror), texts)
            backwards = backwards if layer else take(backwards, mirror)
            states = ops.xp.concat([forwards, backwards], axis=1)
        if self.options.pooling == "last":
            return take(states, (paths.lengths - 1) * texts + np.arange(texts))
        padding = ops.floats(np.where(inside, 0, -math.inf)[:, :, None])
        return ops.xp.amax(states.reshape(len(steps), texts, -1) + padding, 0)

    def _attention(self, positions: Array, detours: Array, rows: Ints, ends: Ints) -> Array:
        """Return the attention weights φ: [N]."""
        # W_2 [W_1 h + b_1, W_1 n + b_1] + b_2 is two dot products and a constant.
        ops, halves = self.ops, self.weights["score.weight"].reshape(2, -1)
        for_word, for_neighbour = halves @ self.weights["attention.weight"]
        constant = self.weights["score.bias"] + (halves @ self.weights["attention.bias"]).sum()
        scores = ops.take(positions @ for_word + constant, ends)
        scores = scores + ops.take(detours @ for_neighbour, rows)
        return ops.group_softmax(ops.gelu(scores), ops.indices(ends), len(positions))

    def _linear(self, name: str, inputs: Array) -> Array:
        weight, bias = self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")
        return self.ops.linear(inputs, weight, bias)

    def _normalised(self, name: str, inputs: Array) -> Array:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.ops.layer_norm(inputs, weight, bias)

    def _lstm(self, number: int, inputs: Array, texts: int) -> Array:
        """Run one direction of one layer over [L·texts, width]."""
        weights = [self.weights[f"lstms.{number}.{name}"] for name in _LSTM_WEIGHTS]
        states = self.ops.lstm(inputs.reshape(-1, texts, inputs.shape[1]), weights)
        return states.reshape(len(inputs), -1)
