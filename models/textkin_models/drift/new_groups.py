"""Finds groups of alike texts that a batch has, and that the texts at training lacked.

This is a scan statistic (Kulldorff, 1997). The two sets are pooled, and each neighbourhood of the
more novel texts is asked whether too many of its texts are the batch's. The answer is judged
against the most lopsided neighbourhood of each of many random relabellings. So the chance of a
false alarm is known, whatever the encoder and the sizes of the two sets.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import bdtrc, rel_entr

from textkin_models.advice.communities import (
    SMALLEST_GROUP,
    members,
    random_walk,
    similar_texts,
    typical_first,
)
from textkin_models.normalisation import unit_rows
from textkin_schema.arrays import Floats, Ints

#: A batch that is like the texts at training has a group this often, at most.
FALSE_ALARMS = 0.025

_RELABELLINGS = 400
_NEIGHBOURHOODS = (6, 9, 13, 19, 28, 42, 64, 96, 144)
# Only texts above this rank in novelty are scanned, which clears the known classes away.
_SCANNED_ABOVE = 0.7
_SIMILAR_TEXTS, _KIN_SHARE = 10, 0.6
_ROUNDS, _EDGE = 3, 0.6
# In a large batch even slight changes are beyond chance.
_LEAST_SHARE, _LEAST_GROWTH = 0.01, 3
# A label covers a group whose texts are no more novel than this, or that holds its labelled texts.
_COVERED_UP_TO, _FEWEST_TO_COVER = 0.6, 3


@dataclass
class Scan:
    """A pool of texts as centred unit vectors, in random order, of which `in_batch` marks some.

    `labelled` has the vectors of labelled texts that are not in the pool, and `classes` numbers
    their labels from 0.
    """

    points: Floats
    in_batch: NDArray[np.bool_]
    labelled: Floats
    classes: Ints

    def new_groups(self) -> list[Ints]:
        """Return the batch's rows of each group. Large groups, and typical texts, come first."""
        groups, free = [], np.ones(len(self.points), bool)
        for neighbourhood in self._lopsided():
            seeds = neighbourhood[self.in_batch[neighbourhood]]
            # What is left around a group that has been found is no group of its own.
            if free[seeds].mean() < 0.75:
                continue
            grown = self._grown(seeds[free[seeds]], np.flatnonzero(free))
            free[grown] = free[seeds] = False
            if self._is_large(grown) and not self._is_covered(own := grown[self.in_batch[grown]]):
                groups.append(typical_first(self.points, own))
        return sorted(groups, key=len, reverse=True)

    def _lopsided(self) -> list[Ints]:
        """Return the neighbourhoods with more batch texts than chance explains, the worst first."""
        rows = np.flatnonzero((self._novelty > _SCANNED_ABOVE) & self.points.any(axis=1))
        if not (sizes := [size for size in _NEIGHBOURHOODS if size <= len(rows)]):
            return []
        distances = -(self._smoothed[rows] @ self._smoothed[rows].T)
        near = np.argpartition(distances, sizes[-1] - 1, axis=1)[:, : sizes[-1]]
        order = np.argsort(np.take_along_axis(distances, near, 1), axis=1, kind="stable")
        near = rows[np.take_along_axis(near, order, 1)]

        # The first column has the true marks.
        marks = np.tile(self.in_batch[:, None], _RELABELLINGS).astype(np.uint8)
        marks[:, 1:] = np.random.default_rng(0).permuted(marks[:, 1:], axis=0)
        counts = np.zeros((len(rows), _RELABELLINGS), np.uint8)
        found, by_chance = [], np.ones(_RELABELLINGS)
        for size, neighbours in enumerate(near.T, 1):
            counts += marks[neighbours]
            if size in sizes:
                chances = bdtrc(np.arange(size + 1) - 1, size, self.in_batch.mean())
                found.append(chances[counts[:, 0]])
                by_chance = np.minimum(by_chance, chances[counts.max(axis=0)])
        least, best = np.min(found, axis=0), np.argmin(found, axis=0)
        beyond = (least < np.quantile(by_chance, FALSE_ALARMS, method="higher")).sum()
        return [near[at, : sizes[best[at]]] for at in np.argsort(least, kind="stable")[:beyond]]

    def _grown(self, seeds: Ints, rows: Ints) -> Ints:
        """Return the ball of `rows` around the seeds in which the batch's excess is likeliest."""
        share, points = self.in_batch.mean(), self._smoothed[rows]
        sizes = np.arange(1, len(rows) + 1)
        for _ in range(_ROUNDS):
            centre = self._smoothed[seeds].sum(axis=0)
            order = rows[np.argsort(-(points @ centre), kind="stable")]
            rates = np.maximum(self.in_batch[order].cumsum() / sizes, share)
            evidence = sizes * (rel_entr(rates, share) + rel_entr(1 - rates, 1 - share))
            ball = order[: evidence.argmax() + 1]
            seeds = ball[self.in_batch[ball]]
        # The likeliest edge takes in any batch text that happens to lie next, however far that is.
        cosines = self._smoothed[ball] @ centre
        near: Ints = ball[cosines >= _EDGE * np.median(cosines)]
        return near

    def _is_large(self, ball: Ints) -> bool:
        new, old = self.in_batch[ball].sum(), (~self.in_batch[ball]).sum()
        now, before = new / self.in_batch.sum(), old / (~self.in_batch).sum()
        return bool(new >= SMALLEST_GROUP and now >= max(_LEAST_SHARE, _LEAST_GROWTH * before))

    def _is_covered(self, rows: Ints) -> bool:
        usual = self._novelty[~self.in_batch]
        if (usual < np.median(self._novelty[rows])).mean() <= _COVERED_UP_TO:
            return True
        # Each text is measured against the others' centre, as a labelled one is.
        own, total = self.points[rows], self.points[rows].sum(axis=0)
        edge = np.quantile(np.einsum("ij,ij->i", own, unit_rows(total - own)), 0.25)
        inside = self.labelled @ unit_rows(total[None])[0] >= edge
        held, sizes = np.bincount(self.classes, inside), np.bincount(self.classes)
        return bool(((held >= _FEWEST_TO_COVER) & (held >= sizes / 2)).any())

    @cached_property
    def _walk(self) -> csr_array:
        return random_walk(similar_texts(self.points, _SIMILAR_TEXTS))

    @cached_property
    def _smoothed(self) -> Floats:
        step = self._walk @ self.points
        return unit_rows(self.points + 2 * step + self._walk @ step)

    @cached_property
    def _novelty(self) -> Floats:
        """Rank the texts from 0 to 1, as `NoveltyDetector` does.

        A model's own novelty would not do: some have none, and some favour their stored texts.
        """
        means = unit_rows(members(self.classes) @ self.labelled)
        own = (self.points @ self.labelled.T).max(axis=1) + (self.points @ means.T).max(axis=1)
        far = (_KIN_SHARE - 1) * own - _KIN_SHARE * (self._walk @ own)
        # Ties share a rank. scipy.stats would do this too, but is slow to import.
        _, places, ties = np.unique(far, return_inverse=True, return_counts=True)
        ranks: Floats = (ties.cumsum() - (ties - 1) / 2)[places]
        return ranks / len(ranks)
