"""PathWalk (Pang, Duan and Li, "Within-Dataset Graph Enhancement for Short Text Classification").

Eq. 2-5, arranged so that little is done twice. A linear map of a concatenation is a sum of maps of
its parts, so each part is mapped once for each distinct word or edge, and gathered afterwards.

Shapes: d is the width, W and E count distinct words and edges, T positions and N neighbours.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, gelu

from textkin_models.pathwalk.paths import UNKNOWN, Paths, pair_words, ranks
from textkin_models.pathwalk.sampling import Neighbours
from textkin_schema.arrays import Floats, Ints, places_in

if TYPE_CHECKING:
    from textkin_schema.options.pathwalk import WalkNetworkOptions

Dropout = Callable[[Tensor], Tensor]


def no_dropout(values: Tensor) -> Tensor:
    return values


def take(table: Tensor, rows: Ints) -> Tensor:
    return table.index_select(0, torch.as_tensor(rows, device=table.device))


class PathWalk(nn.Module):
    """The network without its tables of word and edge embeddings, which are updated by rows."""

    def __init__(self, classes: int, options: WalkNetworkOptions, start: torch.Generator) -> None:
        super().__init__()
        self.options, d, hidden = options, options.width, options.hidden
        # Layers made on a real device would draw on torch's global generator.
        with torch.device("meta"):
            # W_e of Eq. 2, by blocks
            self.edge_own, self.edge_difference = nn.Linear(d, d), nn.Linear(d, d, bias=False)
            # W_v of Eq. 2
            self.word, self.word_norm = nn.Linear(2 * d, d), nn.LayerNorm(d)
            # W_o of Eq. 3, by blocks
            self.departure, self.arrival = (nn.Linear(d, d, bias=False) for _ in range(2))
            self.neighbour, self.neighbour_norm = nn.Linear(d, d), nn.LayerNorm(d)
            #: The placeholder stands for the edge that a 1-simplex lacks.
            self.placeholder = nn.Parameter(torch.empty(1, d))
            # W_1 and W_2 of Eq. 4
            self.attention, self.score = nn.Linear(d, d), nn.Linear(2 * d, 1)
            # Eq. 5: both directions of both layers
            self.lstms = nn.ModuleList(nn.LSTM(n, hidden) for n in (d, d, 2 * hidden, 2 * hidden))
            self.classifier = nn.Linear(2 * hidden, classes)
            if options.label_counts:
                self.leaning = nn.Linear(2 * classes, d, bias=False)
        self.to_empty(device="cpu")
        self._initialise(start)

    @torch.no_grad()
    def _initialise(self, start: torch.Generator) -> None:
        """Initialise the layers as torch would if they were not split into blocks."""

        def fill(layer: nn.Module, inputs: int) -> None:
            for parameter in layer.parameters():
                parameter.uniform_(-(inputs**-0.5), inputs**-0.5, generator=start)

        blocks = {self.edge_own: 2, self.edge_difference: 2}
        blocks |= dict.fromkeys([self.departure, self.neighbour, self.arrival], 3)
        self.placeholder.zero_()
        for layer in self.modules():
            if isinstance(layer, nn.LayerNorm):
                layer.reset_parameters()
            elif isinstance(layer, nn.Linear):
                fill(layer, layer.in_features * blocks.get(layer, 1))
            elif isinstance(layer, nn.LSTM):
                fill(layer, layer.hidden_size)

    @property
    def device(self) -> torch.device:
        return self.placeholder.device

    def edges(
        self, words: Tensor, own: Tensor, rows: Ints, tails: Ints, heads: Ints, drop: Dropout
    ) -> Tensor:
        """Apply Eq. 2, line 1, to edges `own[rows]` from words `tails` to `heads`: [E, d]."""
        mapped = self.edge_difference(drop(words))  # [W, d]
        return gelu(
            take(self.edge_own(drop(own)), rows) + take(mapped, heads) - take(mapped, tails)
        )

    def departures(self, edges: Tensor, drop: Dropout) -> Tensor:
        """Return Eq. 3's term for the edge from the text to a neighbour: [E, d]."""
        return self.departure.forward(drop(edges))

    def arrivals(self, edges: Tensor, words: Tensor, tails: Ints, drop: Dropout) -> Tensor:
        """Return Eq. 3's terms for the edge back into the text and the neighbour at its tail."""
        return self.arrival.forward(drop(edges)) + take(self.neighbour(drop(words)), tails)

    def positions(self, paths: Paths, words: Tensor, edges: Tensor, drop: Dropout) -> Tensor:
        """Apply Eq. 2, lines 2 and 3: [T, d].

        A word takes the edge that leaves it; the last has none.
        """
        leaving = torch.zeros_like(words)
        if self.options.text_edges:
            continued = torch.as_tensor(paths.continued, device=self.device)
            leaving = leaving.index_copy(0, continued, edges)
        return self.word_norm.forward(gelu(self.word(drop(torch.cat([words, leaving], dim=1)))))

    def attend(self, positions: Tensor, terms: Tensor, ends: Ints) -> Tensor:
        """Apply Eq. 3 and 4: [T, d]. `terms` [N, d] sums each neighbour's departure and arrival.

        Neighbours are listed in order of `ends`, so there is no padding to compete with them.
        """
        if not len(ends):
            return gelu(positions)
        neighbours = self.neighbour_norm(gelu(terms))  # [N, d]
        counts = np.bincount(ends, minlength=len(positions))
        sums = embedding_bag(
            torch.arange(len(ends), device=self.device),
            neighbours,
            torch.as_tensor(np.cumsum(counts) - counts, device=self.device),
            mode="sum",
            per_sample_weights=self._weights(positions, neighbours, ends),
        )
        return gelu(positions + sums)

    def attention_paid(self, positions: Tensor, terms: Tensor, ends: Ints) -> Tensor:
        """Return the weights that `attend` gives one or more neighbours."""
        return self._weights(positions, self.neighbour_norm(gelu(terms)), ends)

    def _weights(self, positions: Tensor, neighbours: Tensor, ends: Ints) -> Tensor:
        """Return the attention weights φ: [N]."""
        # W_2 [W_1 h + b_1, W_1 n + b_1] + b_2 is two dot products and a constant.
        halves = self.score.weight.view(2, -1)
        for_word, for_neighbour = halves @ self.attention.weight
        constant = self.score.bias + (halves @ self.attention.bias).sum()
        scores = gelu(take(positions @ for_word + constant, ends) + neighbours @ for_neighbour)

        counts = np.bincount(ends, minlength=len(positions))
        slots = torch.as_tensor(ends * counts.max() + ranks(counts), device=self.device)
        grid = scores.new_full((len(counts) * counts.max(),), torch.finfo(scores.dtype).min)
        grid = grid.index_copy(0, slots, scores).view(len(counts), -1)  # [T, K]
        return grid.softmax(dim=1).view(-1).index_select(0, slots)

    def classify(
        self, paths: Paths, positions: Tensor, leanings: Floats | None, drop: Dropout
    ) -> Tensor:
        """Return the logits of Eq. 5: [texts, classes]."""
        return self.classifier.forward(drop(self.sentences(paths, positions, leanings, drop)))

    def sentences(
        self, paths: Paths, positions: Tensor, leanings: Floats | None, drop: Dropout
    ) -> Tensor:
        """Run Eq. 5's BiLSTM: [texts, 2 hidden]. The paper has no `leanings` [T, 2, classes].

        Each direction reads its texts with the padding last, where it cannot reach a real word.
        On a CPU that is much quicker than a packed sequence.
        """
        if leanings is not None:
            counted = torch.as_tensor(leanings, device=self.device)
            positions = positions + self.leaning(counted.flatten(1))
        texts, steps = len(paths), np.arange(paths.lengths.max())[:, None]
        inside = steps < paths.lengths  # [L, texts]
        mirror = (
            np.where(inside, paths.lengths - 1 - steps, steps) * texts + np.arange(texts)
        ).ravel()
        states = take(positions, np.where(inside, paths.starts + steps, 0).ravel())  # [L·texts, d]
        for layer in range(2):
            states = drop(states)
            forwards, backwards = (
                self.lstms[2 * layer + direction](inputs.view(len(steps), texts, -1))[0].flatten(
                    0, 1
                )
                for direction, inputs in enumerate([states, take(states, mirror)])
            )
            states = torch.cat([forwards, backwards if layer else take(backwards, mirror)], dim=1)
        if self.options.pooling == "last":
            pooled = take(states, (paths.lengths - 1) * texts + np.arange(texts))
        else:
            padding = torch.as_tensor(~inside[:, :, None], device=self.device)
            pooled = (
                states.view(len(steps), texts, -1).masked_fill(padding, -math.inf).max(0).values
            )
        return pooled

    def load_arrays(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.load_state_dict({name: torch.tensor(arrays[name]) for name in self.state_dict()})


@dataclass(frozen=True)
class Embeddings:
    """The tables of word and edge embeddings."""

    words: Tensor  # [words, d]
    #: Row 0 is for every edge that has no row of its own.
    edges: Tensor  # [1 + edges, d]
    #: The keys are in rising order.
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
    """Some texts with their neighbours. Each distinct word and edge is looked up once."""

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
        """Return the texts' logits. `lookup` must cover this batch's `edge_keys` and words."""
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
