"""Picks the texts whose labels would teach a model most."""

import numpy as np
from scipy.sparse import csr_array

from textkin_schema.arrays import Floats, Ints, slices

_ROUNDS = 10
# A text counts by its rank in doubt, raised to this power.
_DOUBT_POWER = 2
_ROWS_AT_ONCE = 2048


def doubts(scores: Floats, thresholds: Floats | None) -> Floats:
    """Return each text's uncertainty, which is higher if its answer would change more easily."""
    if thresholds is not None:
        closest: Floats = -np.abs(scores - thresholds).min(axis=1)
        return closest
    second, best = np.sort(scores, axis=1)[:, -2:].T
    gap: Floats = second - best
    return gap


def pick(texts: Floats, labelled: Floats, doubt: Floats | None, count: int) -> tuple[Ints, Ints]:
    """Return rows of `texts`, the most useful first, and how many rows each stands for.

    This is k-means on the sphere, in which doubtful texts weigh most and labelled texts are
    centres that cannot move. So picks lie in the thick of what no label covers yet.
    """
    count, rows = min(count, len(texts)), np.arange(len(texts))
    weights = np.ones(len(texts))
    if doubt is not None:
        weights = ((np.argsort(np.argsort(doubt, kind="stable")) + 1) / len(texts)) ** _DOUBT_POWER
    covered = _nearest(texts, labelled)[1] if len(labelled) else np.full(len(texts), -np.inf)
    start = np.random.default_rng(0).choice(rows, count, replace=False, p=weights / weights.sum())
    centres = texts[start]
    for _ in range(_ROUNDS):
        nearest, cosines = _nearest(texts, centres)
        claimed = (weights * (cosines > covered)).astype(np.float32)
        sums = csr_array((claimed, (nearest, rows)), (count, len(texts))) @ texts
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        centres = np.where(lengths > 0, sums / np.maximum(lengths, 1e-30), centres)

    order = np.argsort(-np.bincount(nearest, claimed, count), kind="stable")
    picks, taken = np.empty(count, np.int64), np.zeros(len(texts), bool)
    for place, centre in enumerate(centres[order]):
        picks[place] = np.where(taken, -np.inf, texts @ centre).argmax()
        taken[picks[place]] = True
    return picks, np.maximum(np.bincount(nearest, cosines > covered, count)[order], 1).astype(int)


def clusters(texts: Floats, picks: Ints, sizes: Ints) -> list[Ints]:
    """Return the rows that each pick stands for: as many as its size, of those nearest to it."""
    nearest, cosines = _nearest(texts, texts[picks])
    order = np.lexsort((-cosines, nearest))
    own = np.split(order, np.bincount(nearest, minlength=len(picks)).cumsum()[:-1])
    return [rows[:size] for rows, size in zip(own, sizes, strict=True)]


def _nearest(texts: Floats, centres: Floats) -> tuple[Ints, Floats]:
    nearest, cosines = np.empty(len(texts), np.int64), np.empty(len(texts), np.float32)
    for batch in slices(len(texts), _ROWS_AT_ONCE):
        products = texts[batch] @ centres.T
        nearest[batch], cosines[batch] = products.argmax(axis=1), products.max(axis=1)
    return nearest, cosines
