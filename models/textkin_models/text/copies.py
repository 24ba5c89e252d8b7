"""Finds near-copies, such as one template filled in with other names and numbers."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from textkin_models.normalisation import unit_rows
from textkin_models.text.tokens import tokenize
from textkin_schema.arrays import Ints, slices
from textkin_schema.examples import Examples

# Four words of five are too few, and rounding must not decide that.
_LEAST_COSINE = 0.801
# Leaving out commoner words keeps the time linear in the texts.
_MOST_TEXTS_OF_A_WORD = 200
_TEXTS_AT_ONCE = 2000


def near_copies(bodies: Sequence[str], kinds: Ints | None = None) -> Ints:
    """Number the groups of texts that share nearly all their words, numbers aside.

    With `kinds`, texts that differ at all are grouped only if they are of one kind.
    """
    count, wordings = len(bodies), list(map(_wording, bodies))
    kinds = np.zeros(count, np.int64) if kinds is None else kinds
    pairs = [_equal(bodies), _equal(zip(wordings, kinds.tolist(), strict=True))]
    words, leader_of = _telling_words(wordings), np.full(count, -1)
    for rows in slices(count, _TEXTS_AT_ONCE):
        close = csr_array(words[rows] @ words.T > _LEAST_COSINE)
        for row, others in enumerate(np.split(close.indices, close.indptr[1:-1]), rows.start):
            # Only a group's first text gathers others, or a chain could join a whole class.
            if leader_of[row] < 0:
                free = others[(leader_of[others] < 0) & (kinds[others] == kinds[row])]
                leader_of[free], leader_of[row] = row, row
    ends = np.hstack([*pairs, [np.arange(count), leader_of]])
    links = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), (count, count))
    groups: Ints = connected_components(links, directed=False)[1]
    return groups


def labelled_copies(examples: Examples) -> Ints:
    """Number the groups of labelled texts that give away each other's labels."""
    if examples.copies is not None:
        return np.unique(examples.copies, return_inverse=True)[1]
    kinds = np.unique(examples.classes, axis=0, return_inverse=True)[1].ravel()
    return near_copies([text.body for text in examples.texts], kinds)


def with_copies(examples: Examples) -> Examples:
    """Return examples that know their near-copies, as does any part that is taken of them."""
    return replace(examples, copies=labelled_copies(examples)) if examples else examples


def _equal(keys: Iterable[Hashable]) -> Ints:
    """Pair each row with the first that has its key: [2, rows]."""
    first: dict[Hashable, int] = {}
    pairs = [(row, first.setdefault(key, row)) for row, key in enumerate(keys)]
    return np.array(pairs, np.int64).reshape(-1, 2).T


def _wording(body: str) -> tuple[str, ...]:
    tokens = tokenize(body)
    return tuple([word for word in tokens if not any(map(str.isdigit, word))] or tokens)


def _telling_words(wordings: list[tuple[str, ...]]) -> csr_array:
    """Return unit rows of each text's words, without those that a form puts into most texts."""
    columns: dict[str, int] = {}
    rows = [{columns.setdefault(word, len(columns)) for word in wording} for wording in wordings]
    places = np.array([column for row in rows for column in row], np.int64)
    telling = np.bincount(places)[places] <= min(len(rows) / 2, _MOST_TEXTS_OF_A_WORD)
    starts = np.cumsum([0, *map(len, rows)])
    words = csr_array((telling.astype(np.float32), places, starts), (len(rows), len(columns)))
    words.eliminate_zeros()
    return csr_array(unit_rows(words))
