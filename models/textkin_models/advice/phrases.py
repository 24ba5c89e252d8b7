"""Finds the phrases that set a group of texts apart from the others, and names it after them."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from os.path import commonprefix
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from textkin_models.text.fillers import Fillers
from textkin_models.text.language import language_of, languages_in
from textkin_models.text.tokens import tokenize
from textkin_models.text.vocabulary import Vocabulary
from textkin_schema.arrays import Floats, Ints
from textkin_schema.keys import label_key

#: This is the name of a group whose texts share no phrase.
UNNAMED = "miscellaneous"

_LONGEST, _LISTED, _CANDIDATES = 3, 8, 50
_WORDS_READ, _LARGE_GROUP = 100, 30
# A phrase says more than a word, and so wins against one that is up to this much more telling.
_PHRASE_BONUS = 1.8
# Two words are taken for forms of one if they differ only in this many last letters.
_ENDING, _SHORTEST_STEM = 3, 4
_ASKED_THEIR_LANGUAGE = 5


@dataclass(frozen=True)
class Phrases:
    """The phrases of up to three words that occur in at least two of some texts."""

    bodies: Sequence[str]
    phrases: list[str]
    #: This is 1 where a text has a phrase: [texts, phrases].
    present: csr_array
    #: This counts the texts that have each phrase.
    totals: Floats

    @classmethod
    def of(cls, bodies: Sequence[str]) -> Self:
        fillers = Fillers.of(languages_in(bodies))
        found = [_phrases_in(body, fillers) for body in bodies]
        vocabulary = Vocabulary.fit(found)
        present = vocabulary.counts(found)
        return cls(bodies, vocabulary.words, present, present.sum(axis=0))

    def telling(
        self, rows: Ints, aptness: Callable[[list[str]], Floats] | None = None
    ) -> list[str]:
        """Return phrases that are common in these rows and rare in others. No two share a word.

        `aptness` says how near each of some phrases comes to the rows in meaning. It tells a
        subject from a word that only happens to be common there, as counts cannot among few texts.
        """
        columns, inside = np.unique(self.present[rows].indices, return_counts=True)
        others = len(self.bodies) - len(rows)
        # With no others to compare with, the commonest phrases are the best there are.
        outside = (self.totals[columns] - inside + 1) / (others + 1 if others else len(rows))
        # A phrase that is only somewhat commoner inside does not count.
        merit = inside * np.log(np.maximum(inside / len(rows) / outside / 1.5, 1))
        # In a large group, two texts that share a phrase are most likely near-copies.
        merit *= inside >= (2 if len(rows) < _LARGE_GROUP else 3)
        merit[[" " in self.phrases[column] for column in columns.tolist()]] *= _PHRASE_BONUS
        best = np.argsort(-merit, kind="stable")[: min((merit > 0).sum(), _CANDIDATES)]
        ranked = [self.phrases[column] for column in columns[best].tolist()]
        if aptness and len(ranked) > 1:
            near = aptness(ranked)
            worth = np.log(merit[best]) + near / max(near.std(), 1e-6)
            ranked = [ranked[at] for at in np.argsort(-worth, kind="stable")]
        # A group may be in a language that the rest of the corpus is not.
        fillers = Fillers.of({language_of(self.bodies[r]) for r in rows[:_ASKED_THEIR_LANGUAGE]})
        chosen, used = [], list[str]()
        for phrase in ranked:
            words = [word for word in phrase.split() if word not in fillers]
            if words and not any(_same_word(word, other) for word in words for other in used):
                chosen.append(phrase)
                used += words
        return chosen[:_LISTED]


def name_from(phrases: Sequence[str], taken: Container[str] = ()) -> str:
    """Join the first two or three phrases into a name whose key is not `taken`."""
    names = [" & ".join(phrases[:count]) or UNNAMED for count in (2, 3)]
    name, number = next((one for one in names if label_key(one) not in taken), names[0]), 1
    while label_key(name) in taken:
        name = f"{names[0]} {(number := number + 1)}"
    return name


def _phrases_in(body: str, fillers: Container[str]) -> list[str]:
    tokens, folded = tokenize(body)[:_WORDS_READ], body.casefold()
    telling = [at for at, token in enumerate(tokens) if token not in fillers]
    runs = (
        " ".join(tokens[first : last + 1])
        for place, first in enumerate(telling)
        for last in telling[place + 1 : place + _LONGEST]
        if last - first < _LONGEST
    )
    # A run that the text does not spell so has crossed punctuation, or is of an unspaced script.
    return list({*(tokens[at] for at in telling), *(run for run in runs if run in folded)})


def _same_word(word: str, other: str) -> bool:
    stem = len(commonprefix([word, other]))  # noqa: RUF071 - These are no paths.
    if not (word.isascii() or other.isascii()) and max(len(word), len(other)) <= 2:
        # An unspaced script's tokens are overlapping pairs of letters.
        return not set(word).isdisjoint(other)
    return word == other or stem >= max(_SHORTEST_STEM, max(len(word), len(other)) - _ENDING)
