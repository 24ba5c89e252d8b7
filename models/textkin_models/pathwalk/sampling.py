"""Eq. 1: draws each word's neighbours from the simplices that the store has found."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from textkin_models.pathwalk.paths import NOWHERE, Paths, pair_keys, pair_words, ranks
from textkin_schema.arrays import Ints, places_in, split_mix
from textkin_schema.errors import InputError

#: Given distinct pairs (a, b), a fetch finds every k with a→k→b, or with k→b if a is `NOWHERE`.
#: The fetch returns each pair's count, and all the words, pair after pair and in rising order.
Fetch = Callable[[Ints, Ints], tuple[Ints, Ints]]

# A text's own words are drawn too, and thrown back.
_SPARE_DRAWS = 4


@dataclass(frozen=True)
class Neighbours:
    """Parallel arrays, in order of `ends`. An n-simplex leaves its text n - 1 words earlier."""

    ends: Ints
    simplices: Ints
    words: Ints

    def edges(self, paths: Paths) -> tuple[Ints, Ints]:
        """Return the edges by which each neighbour departs from its text and arrives back."""
        firsts = np.where(self.simplices > 1, paths.words[self.ends - self.simplices + 1], NOWHERE)
        return pair_keys(firsts, self.words), pair_keys(self.words, paths.words[self.ends])


class Sampler:
    """Asks for each distinct pair of words once, and samples from what it remembers."""

    def __init__(self, fetch: Fetch, simplices: Sequence[int]) -> None:
        self._fetch, self._simplices = fetch, np.array(simplices, np.int64)
        self._lock = threading.Lock()
        self._forget()

    def _forget(self) -> None:
        # These say where each pair's neighbours lie among the used `_words`, in order of its key.
        self._keys: Ints = np.empty(0, np.int64)
        self._starts, self._counts = self._keys, self._keys
        self._words: Ints = np.empty(0, np.int32)
        self._used = 0

    def pairs(self, paths: Paths) -> tuple[Ints, Ints]:
        """Return the distinct pairs of words that these texts' simplices start and end with."""
        return pair_words(np.unique(self._pairs(paths)[1]))

    def prefetch(self, paths: Paths, most_bytes: float = math.inf, lot_size: int = 10_000) -> None:
        """Fetch what these texts need in large lots, which is far quicker than batch by batch."""
        for start in range(0, len(paths), lot_size):
            lot = paths.take(np.arange(start, min(start + lot_size, len(paths))))
            with self._lock:
                self._remember(self._pairs(lot)[1])
            if self._bytes > most_bytes:
                raise InputError(
                    f"The neighbours of these texts need over {most_bytes / 1e9:.1f} GB of memory. "
                    "Use fewer simplices or a lower max_length, or raise TEXTKIN_MEMORY_GB."
                )

    def trim(self, most_bytes: float = 400e6) -> None:
        """Empty the cache if it has grown large. A training needs it all, and never calls this."""
        with self._lock:
            if self._bytes > most_bytes:
                self._forget()

    @property
    def _bytes(self) -> int:
        return self._words.nbytes + 3 * self._keys.nbytes

    def sample(self, paths: Paths, most: int, salt: int = 0) -> Neighbours:
        """Draw up to `most` neighbours of each word, without replacement.

        The draw is seeded by each text's words and by `salt`, so a batch plays no part in it.
        """
        possible, keys = self._pairs(paths)
        starts, counts = np.zeros((2, *possible.shape), np.int64)  # [positions, simplices]
        with self._lock:
            slots, pool = self._remember(keys), self._words
            starts[possible], counts[possible] = self._starts[slots], self._counts[slots]
        before, totals = np.cumsum(counts, axis=1) - counts, counts.sum(axis=1)
        offsets, strides = _shuffles(paths, totals, salt)
        own = np.sort(pair_keys(paths.text_of, paths.words))

        found = [np.empty((3, 0), np.int64)]
        wanted, drawn = np.full(len(totals), most), np.zeros(len(totals), np.int64)
        spare = _SPARE_DRAWS
        while (draws := np.minimum(wanted + spare, totals - drawn) * (wanted > 0)).any():
            ends = np.repeat(np.arange(len(draws)), draws)
            picks = (offsets[ends] + strides[ends] * (drawn[ends] + ranks(draws))) % totals[ends]
            columns = (before[ends] <= picks[:, None]).sum(axis=1) - 1
            words = pool[(starts - before)[ends, columns] + picks]
            kept = np.flatnonzero(places_in(own, pair_keys(paths.text_of[ends], words)) < 0)
            outside = np.bincount(ends[kept], minlength=len(draws))
            kept = kept[ranks(outside) < wanted[ends[kept]]]
            found.append(np.stack([ends[kept], self._simplices[columns[kept]], words[kept]]))
            wanted, drawn, spare = np.maximum(wanted - outside, 0), drawn + draws, spare * 4
        table = np.concatenate(found, axis=1)
        return Neighbours(*table[:, np.argsort(table[0], kind="stable")])

    def _pairs(self, paths: Paths) -> tuple[NDArray[np.bool_], Ints]:
        """Return which simplices fit before each position, and their pairs of words."""
        possible = paths.place[:, None] >= self._simplices - 1
        ends, columns = np.nonzero(possible)
        back = self._simplices[columns] - 1
        firsts = np.where(back > 0, paths.words[ends - back], NOWHERE)
        return possible, pair_keys(firsts, paths.words[ends])

    def _remember(self, keys: Ints) -> Ints:
        slots = places_in(self._keys, keys)
        missing = np.unique(keys[slots < 0])
        if not len(missing):
            return slots
        counts, words = self._fetch(*pair_words(missing))
        used = self._used + len(words)
        if used > len(self._words):
            self._words = np.resize(self._words, max(used, 2 * len(self._words)))
        self._words[self._used : used] = words
        places = np.searchsorted(self._keys, missing)
        self._keys = np.insert(self._keys, places, missing)
        self._starts = np.insert(self._starts, places, self._used + np.cumsum(counts) - counts)
        self._counts = np.insert(self._counts, places, counts)
        self._used = used
        return places_in(self._keys, keys)


def _shuffles(paths: Paths, totals: Ints, salt: int) -> tuple[Ints, Ints]:
    """Return a permutation i → (offset + stride · i) mod total for each position.

    Its first values cost nothing to find, however many thousand candidates a common word has.
    """
    place = paths.place.astype(np.uint64)
    hashes = split_mix(pair_keys(paths.place, paths.words).astype(np.uint64))
    seeds = split_mix(np.add.reduceat(hashes, paths.starts) + np.uint64(salt))
    first = split_mix(seeds[paths.text_of] + place)
    sizes = np.maximum(totals, 1)
    offsets, strides = (
        (x >> np.uint64(1)).astype(np.int64) % sizes for x in (first, split_mix(first))
    )
    pending = np.arange(len(sizes))
    while len(pending := pending[np.gcd(strides[pending], sizes[pending]) > 1]):
        strides[pending] += 1
    return offsets, strides
