"""Takes Algorithm 1's walks in arrays, draw for draw as `textkin_schema.walk` defines them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array

from textkin_schema.arrays import Hin, Ints, split_mix
from textkin_schema.walk import (
    ATTEMPTS_PER_EDGE,
    INCREMENT,
    MULTIPLIER,
    PRIME,
    ROUNDS,
    STRIDE,
    Walk,
)


class Sample(NamedTuple):
    """What the walks of some texts have reached."""

    #: These are parallel: a text's number, and a node of its subgraph. A pair may be repeated.
    texts: Ints
    nodes: Ints
    #: This graph has at least those edges of each subgraph that the network reads.
    graph: Hin


class Sampler(Protocol):
    """Takes walks through one graph, in arrays or in Cypher."""

    def sample(self, walk: Walk) -> Sample: ...

    def query(self, walk: Walk) -> str | None:
        """Return the Cypher that shows the walk's subgraph, if the graph is in Neo4j."""

    @property
    def ranked(self) -> Callable[[Ints], csr_array]:
        """This gives the weights on some nodes' edges, with each row in the order of its ranks."""


@dataclass(frozen=True)
class ArraySampler:
    """A sampler that reads the whole row of each node that it leaves."""

    graph: Hin
    ranked: Callable[[Ints], csr_array]

    def sample(self, walk: Walk) -> Sample:
        size, (texts, nodes, seeds) = len(self.graph.type_of), (walk.texts, walk.nodes, walk.seeds)
        reached = texts * size + nodes
        for _ in range(walk.hops):
            if not len(nodes):
                break
            distinct, row_of = np.unique(nodes, return_inverse=True)
            rows = self.ranked(distinct)
            visits, places = _followed(rows, row_of, seeds, walk)
            found = texts[visits] * size + rows.indices[rows.indptr[row_of[visits]] + places]
            seeds = (seeds[visits] * MULTIPLIER + places * STRIDE) % PRIME
            order = np.argsort(seeds)
            found, least = np.unique(found[order], return_index=True)
            new = ~np.isin(found, reached)
            reached, seeds = np.append(reached, found[new]), seeds[order[least[new]]]
            texts, nodes = np.divmod(found[new], size)
        return Sample(reached // size, reached % size, self.graph)

    def query(self, walk: Walk) -> None:
        return None


def rank(rows: csr_array, ties: Ints | None = None) -> csr_array:
    """Sort each row by falling weight, and then by its nodes' `ties`, or else by their numbers."""
    later = rows.indices if ties is None else ties[rows.indices]
    order = np.lexsort((later, -rows.data, _counted(np.diff(rows.indptr))[0]))
    return csr_array((rows.data[order], rows.indices[order], rows.indptr), rows.shape)


def rank_as_drawn(rows: csr_array, nodes: Ints, how: str, seed: int) -> csr_array:
    """Rank these nodes' edges, less their self-loops, so that a row's first places are a sample.

    A draw depends on the seed and the edge's two ends alone. Models rely on it for their answers.
    """
    edges = rows.tocoo()
    others = edges.col != nodes[edges.row]
    row, column, keys = edges.row[others], edges.col[others], edges.data[others]
    if how != "top-k":
        state = np.full(len(row), seed, np.uint64)
        for part in (0, nodes[row], column):
            state = split_mix(state + np.asarray(part, np.uint64))
        luck = np.log(((state >> np.uint64(12)) + 0.5) / 2**52)
        # Efraimidis and Spirakis (2006): the largest keys are a draw without replacement.
        keys = luck / np.maximum(keys, 1e-30) if how == "weighted" else luck
    return rank(csr_array((keys, (row, column)), rows.shape))


def _followed(rows: csr_array, row_of: Ints, seeds: Ints, walk: Walk) -> tuple[Ints, Ints]:
    """List the edges that each visit to a node follows, by that visit and their place."""
    starts, lengths = rows.indptr[row_of], np.diff(rows.indptr)[row_of].astype(np.int64)
    draws = (lengths > walk.size) & (walk.sampling != "top-k")
    parts = [_counted(np.minimum(lengths, walk.size) * ~draws)]
    pending, tries = np.flatnonzero(draws), 2 * walk.size
    # Most draws end within a few attempts. The others begin again with four times as many.
    while len(pending):
        most = ATTEMPTS_PER_EDGE * lengths[pending]
        draw, attempts = _counted(np.minimum(most, tries))
        visits = pending[draw]
        rolls = seeds[visits] + attempts + 1
        for _ in range(ROUNDS):
            rolls = (rolls * rolls + INCREMENT) % PRIME
        places = rolls % lengths[visits]
        if walk.sampling == "weighted":
            heaviest, weights = (rows.data[starts[visits] + at].astype(float) for at in (0, places))
            kept = rolls * MULTIPLIER % PRIME * heaviest < PRIME * weights
            draw, places = draw[kept], places[kept]
        first = np.sort(np.unique(draw * lengths.max() + places, return_index=True)[1])
        counts = np.bincount(draw[first], minlength=len(pending))
        ended = (counts >= walk.size) | (most <= tries)
        first = first[ended[draw[first]] & (_counted(counts)[1] < walk.size)]
        parts.append((pending[draw[first]], places[first]))
        pending, tries = pending[~ended], 4 * tries
    visits, places = map(np.concatenate, zip(*parts, strict=True))
    return visits, places


def _counted(counts: Ints) -> tuple[Ints, Ints]:
    """Count from 0 up to each of these counts in turn. Return whose each number is, and it."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
