"""Learns from a corpus which sentences of a long text matter.

The texts alone propose a few kinds of sentence that nearly every long text has once. They cannot
tell a request from a polite last line, so the labels choose among these and the whole text.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.cleaning.cleaner import WINDOW, is_long
from textkin_models.cleaning.focus import feature_key, features, point_of
from textkin_models.normalisation import unit_rows
from textkin_models.text.tokens import tokenize
from textkin_models.text.vocabulary import Vocabulary
from textkin_schema.arrays import Floats, Ints
from textkin_schema.cleaning import Focus

_MOST_WORDS = 10_000
_SMOOTHING = 20.0
_ROUNDS = 12
_SEED_WORDS = 24
_PROPOSALS = 6
_SHORT_SHARE = 0.5
_FEWEST_TEXTS, _MOST_TEXTS = 20, 1000
_FEWEST_LABELLED, _MOST_ENCODED = 6, 150
# A proposal must tell the classes apart beyond doubt, and far better than what it leaves out.
_SIGNIFICANT, _BETTER = 3.0, 2.0

#: Texts as their sentences, each with its labels.
Labelled = Iterable[tuple[list[str], list[str]]]
#: This gives texts their unit vectors.
Encode = Callable[[list[str]], Floats]


def learn_focus(
    long: Sequence[Sequence[str]], short: Sequence[str], labelled: Labelled, encode: Encode | None
) -> Focus | None:
    """Return None if long texts are best read whole. Only many long texts need the labels."""
    mostly_short = len(short) >= max(len(long), _FEWEST_TEXTS)
    long, short = long[:_MOST_TEXTS], short[:_MOST_TEXTS]
    known = list(labelled) if len(long) >= _FEWEST_TEXTS else []
    if sum(is_long("".join(text)) for text, _ in known) < _FEWEST_LABELLED:
        return _like_short_texts(short) if mostly_short else None
    proposals = _Sentences(long, short[: len(long)]).proposals()
    by_words = _Judge(known, _word_cosines)
    if (chosen := by_words.choose(proposals)) or not encode:
        return chosen
    if by_words.agreement([text for text, _ in known]) > _SIGNIFICANT:
        return None

    def cosines(texts: list[str]) -> Floats:
        vectors = encode([text[:WINDOW] for text in texts])
        # What all texts have in common would swamp the cosines of some encoders.
        vectors = unit_rows(vectors - vectors.mean(axis=0))
        return vectors @ vectors.T

    # A few headlines on one subject may share no word, and only an encoder sees that they agree.
    return _Judge(known[:_MOST_ENCODED], cosines).choose(proposals)


@dataclass(frozen=True)
class _Judge:
    """Compares readings of the labelled texts by how well they tell the classes apart."""

    known: Sequence[tuple[list[str], list[str]]]
    cosines: Callable[[list[str]], Floats]

    def choose(self, proposals: Sequence[Focus]) -> Focus | None:
        best, chosen = _SIGNIFICANT, None
        for focus in proposals:
            points, rests = [], []
            for (text, _), cut in zip(self.known, self._are_long, strict=True):
                points.append(point := point_of(text, focus) if cut else text)
                rests.append([one for one in text if not (cut and one in point)])
            told = self.agreement(points)
            if told > best and told > _BETTER * self.agreement(rests):
                best, chosen = told, focus
        return chosen

    def agreement(self, texts: Sequence[Sequence[str]]) -> float:
        """Return a z-score for how much more alike two texts are when they share a label."""
        labels = [names for _, names in self.known]
        classes = Vocabulary.fit(labels, 1).counts(labels)
        pairs = np.triu(self._are_long[:, None] | self._are_long, 1)
        same = (classes @ classes.T).toarray()[pairs] > 0
        cosines = self.cosines(["".join(sentences).strip() for sentences in texts])[pairs]
        if not (pairs.any() and same.std() and cosines.std()):
            return 0
        return float(np.corrcoef(same, cosines)[0, 1] * len(same) ** 0.5)

    @cached_property
    def _are_long(self) -> NDArray[np.bool_]:
        return np.array([is_long("".join(text)) for text, _ in self.known], bool)


def _word_cosines(texts: list[str]) -> Floats:
    vocabulary = Vocabulary.fit(words := list(map(tokenize, texts)), 1)
    vectors = csr_array(unit_rows(vocabulary.weights(vocabulary.counts(words))))
    cosines: Floats = (vectors @ vectors.T).toarray()
    return cosines


def _like_short_texts(short: Sequence[str]) -> Focus:
    """Favour sentences in the words of the short texts, where no long ones show the contrast."""
    counts = Counter(chain.from_iterable(map(features, short)))
    total, words = counts.total(), {}
    for word, count in counts.most_common(_MOST_WORDS):
        # In any language a word is the rarer the longer it is, which stands in for other talk.
        usual = max(0.06 * 0.36 ** len(word), 2e-5)
        odds = _SHORT_SHARE * count / total / usual + 1 - _SHORT_SHARE
        words[feature_key(word)] = round(math.log(odds), 2)
    return Focus(words=words, unknown_word=math.log(1 - _SHORT_SHARE))


@dataclass
class _Sentences:
    """The sentences of some long texts, followed by short texts, as rows of their features."""

    long: Sequence[Sequence[str]]
    short: Sequence[str]

    def proposals(self) -> list[Focus]:
        """Return the likeliest accounts of the long texts that differ from each other."""
        kept: list[Floats] = []
        for _, shares in sorted(map(self._fit, self._seeds()), key=lambda fit: -fit[0]):
            if all(np.minimum(shares, other).sum() < len(self.long) / 2 for other in kept):
                kept.append(shares)
        return [self._focus(shares) for shares in kept[:_PROPOSALS]]

    def _seeds(self) -> Iterator[Floats]:
        """Yield first guesses at each sentence's share in its text's point."""
        size = len(self._text_of)
        for ends in self._ends:
            yield np.bincount(ends, minlength=size).astype(np.float32)
        if self.short:
            yield np.zeros(size, np.float32)
        rows = self._rows[:size]
        # The point may be the sentence with the rarest words.
        rare = np.append(1, self._totals[1:] < len(self.long) / 20)
        rarity = rows @ (2 * rare - 1)
        yield (rarity == np.maximum.reduceat(rarity, self._starts)[self._text_of]).astype(
            np.float32
        )
        # A word of the point seldom comes twice in a text, however many texts have it.
        in_texts = self._by_text @ rows
        counts, texts = rows.sum(axis=0), (in_texts > 0).sum(axis=0)
        expected = len(self.long) * -np.expm1(-counts / len(self.long))
        surprise = (texts - expected) / np.sqrt(counts - expected + 1)
        for word in np.argsort(-surprise, kind="stable")[:_SEED_WORDS]:
            has = rows[:, [word]].toarray()[:, 0]
            yield has / np.maximum(self._by_text @ has, 1)[self._text_of]

    def _fit(self, shares: Floats) -> tuple[float, Floats]:
        """Improve a guess by expectation and maximisation. Say how evenly it is spread."""
        rows, size = self._rows, len(shares)
        entries = slice(0, rows.indptr[size])
        columns = rows.indices[entries]
        row_of = np.repeat(np.arange(size), np.diff(rows.indptr[: size + 1]))
        for _ in range(_ROUNDS):
            point, rest, share = self._counts(shares)
            # A sentence's own words are left out, or every guess would confirm itself.
            own = shares[row_of]
            weights = _log_odds(point[columns] - own, rest[columns] - 1 + own, share)
            scores = np.bincount(row_of, weights * rows.data[entries], size)
            placed = scores.astype(np.float64)
            for ends, prior in zip(self._ends, self._priors(shares), strict=True):
                placed[ends] += prior
            odds = np.exp(placed - np.maximum.reduceat(placed, self._starts)[self._text_of])
            sums = np.add.reduceat(odds, self._starts)
            shares = (odds / sums[self._text_of]).astype(np.float32)
        # Were the best sentences a topic like any other, a third of the texts would have none.
        best = np.argsort(-scores, kind="stable")[: len(self.long)]
        return len(np.unique(self._text_of[best])) / len(self.long), shares

    def _counts(self, shares: Floats) -> tuple[Floats, Floats, float]:
        point = self._rows.T @ np.append(shares, np.ones(len(self.short), np.float32))
        totals = self._totals
        return point, totals - point, float(point.sum() / totals.sum())

    def _focus(self, shares: Floats) -> Focus:
        unknown, *weights = _log_odds(*self._counts(shares)).astype(float).round(2).tolist()
        first, last = self._priors(shares)
        words = dict(zip(map(feature_key, self._words), weights, strict=True))
        return Focus(words=words, unknown_word=unknown, first=first, last=last, always=True)

    def _priors(self, shares: Floats) -> list[float]:
        """Return the log-odds of the first and the last sentence against one in between."""
        # Half of the prior stays even, so that a clear point is found in an unusual place too.
        even = len(self.long) / len(shares)
        first, last = (float(shares[ends].mean()) for ends in self._ends)
        between = even * max(2 - first - last, 1)
        return [round(math.log((even + share) / between), 2) for share in (first, last)]

    @cached_property
    def _ends(self) -> tuple[Ints, Ints]:
        return self._starts, np.append(self._starts[1:], len(self._text_of)) - 1

    @cached_property
    def _features(self) -> list[list[str]]:
        return list(map(features, chain(*self.long, self.short)))

    @cached_property
    def _words(self) -> list[str]:
        common = Counter(chain.from_iterable(self._features)).most_common(_MOST_WORDS)
        return [word for word, count in common if count > 1]

    @cached_property
    def _rows(self) -> csr_array:
        """Return the counts, in which column 0 stands for all rare words: [sentences, words]."""
        column = {word: at for at, word in enumerate(self._words, 1)}
        columns = [column.get(word, 0) for word in chain.from_iterable(self._features)]
        starts = np.cumsum([0, *map(len, self._features)])
        shape = len(self._features), 1 + len(column)
        return csr_array((np.ones(len(columns), np.float32), columns, starts), shape)

    @cached_property
    def _totals(self) -> Floats:
        totals: Floats = self._rows.sum(axis=0)
        return totals

    @cached_property
    def _text_of(self) -> Ints:
        return np.repeat(np.arange(len(self.long)), list(map(len, self.long)))

    @cached_property
    def _starts(self) -> Ints:
        return np.searchsorted(self._text_of, np.arange(len(self.long)))

    @cached_property
    def _by_text(self) -> csr_array:
        size = len(self._text_of)
        return csr_array((np.ones(size, np.float32), (self._text_of, np.arange(size))))


def _log_odds(point: Floats, rest: Floats, share: float) -> Floats:
    """Return how much likelier each word is in a point. `share` of all words are in points."""
    # Where every text is one sentence, all words are in points.
    share = min(max(share, 1e-6), 1 - 1e-6)
    odds: Floats = np.log((point / share + _SMOOTHING) / (rest / (1 - share) + _SMOOTHING))
    return odds
