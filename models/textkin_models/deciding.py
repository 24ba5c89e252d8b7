"""Finds the words that decide an answer, by taking each out of the text and answering again."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

import numpy as np

from textkin_models.text.fillers import Fillers
from textkin_models.text.language import language_of
from textkin_models.text.tokens import token_spans
from textkin_schema.records.explanation import WordEffect
from textkin_schema.rows import Prediction

#: One round of variants has about this many words in all, and no fewer variants than this.
_WORDS_PER_ROUND, _FEWEST_VARIANTS = 2500, 12
#: A long text's words are tried in groups, and one group in this many is looked into.
_NARROWING = 4
_MOST_DECIDING = 3
#: Words that move the score by less than this decide nothing.
_LEAST_MOVE, _LEAST_MOVE_OF_FILLER = 0.05, 0.15
#: Further words are not named once the first do this share of what all of them do.
_ENOUGH_OF_THE_MOVE = 2 / 3


class Decided(NamedTuple):
    """The words' part of an `Explanation`."""

    summary: str
    deciding_words: list[str]
    words: list[WordEffect]


@dataclass
class WordRemoval:
    """Measures what one label's score loses when words are taken out of one text."""

    prediction: Prediction
    label: str
    #: This answers edits of the text.
    answer: Callable[[list[str]], list[Prediction]]

    def decided(self, written: str) -> Decided:
        """Measure the words, and place them in `written`, the text before it was cleaned."""
        tried, spans = self._worth_trying(), self._spans_in(written)
        answers = self._answers_without([[word] for word in tried])
        words = [
            WordEffect(
                word=word, effect=self._effect(one), labels_without=one.labels, spans=spans[word]
            )
            for word, one in zip(tried, answers, strict=True)
        ]
        words.sort(key=lambda one: -one.effect)
        deciding, without = self._deciding(words)
        return Decided(self._summary(deciding, without), deciding, words)

    def _worth_trying(self) -> list[str]:
        """Return all of a short text's words, or those of a long one's weightiest passages."""
        words, length = list(self._spans), sum(map(len, self._spans.values()))
        at_once = max(_FEWEST_VARIANTS, _WORDS_PER_ROUND // max(length, 1))
        while len(words) > at_once:
            places = np.array_split(range(len(words)), _FEWEST_VARIANTS)
            groups = [[words[at] for at in group] for group in places]
            moves = [abs(self._effect(one)) for one in self._answers_without(groups)]
            kept = max(len(groups) // _NARROWING, at_once // len(groups[0]))
            weightiest = np.argsort(np.negative(moves), kind="stable")[:kept]
            words = [word for group in sorted(weightiest) for word in groups[group]]
        return words

    def _deciding(self, words: Sequence[WordEffect]) -> tuple[list[str], Prediction]:
        """Return the fewest words that move the score most, and the answer without them."""
        # What decides against a label that was not given is the words that hold it down.
        side = 1 if self.label in self.prediction.labels else -1
        fillers, strongest = Fillers.of([language_of(self.prediction.text)]), list[str]()
        for one in words[::side]:
            # A filler is named only if it is the strongest and turns the answer, as "not" may.
            turns = (self.label in one.labels_without) != (side > 0)
            leads = turns and not strongest and side * one.effect >= _LEAST_MOVE_OF_FILLER
            apart = not any(self._overlap(one.word, word) for word in strongest)
            if side * one.effect > 0 and apart and (one.word not in fillers or leads):
                strongest.append(one.word)
        sets = [strongest[: n + 1] for n in range(min(len(strongest), _MOST_DECIDING))]
        tried = [
            (gone, without, side * self._effect(without))
            for gone, without in zip(sets, self._answers_without(sets), strict=True)
            if without.scores or len(gone) == 1
        ]
        enough = max([_LEAST_MOVE, *(_ENOUGH_OF_THE_MOVE * move for *_, move in tried)])
        found = ((gone, without) for gone, without, move in tried if move >= enough)
        return next(found, ([], self.prediction))

    def _summary(self, deciding: Sequence[str], without: Prediction) -> str:
        given, score = self.label in self.prediction.labels, self.prediction.scores[self.label]
        verdict = f"This is {'' if given else 'not '}{self.label} ({score:.0%})"
        if not deciding:
            return f"{verdict}, and no single word decides that."
        *others, last = (f'"{word}"' for word in deciding)
        named, them = (f"{', '.join(others)} and {last}", "them") if others else (last, "that word")
        if not without.scores:
            outcome = "nothing is left"
        elif without.labels and (self.label in without.labels) != given:
            outcome = f"it would be {', '.join(without.labels)}"
        else:
            outcome = f"the score would be {without.scores[self.label]:.0%}"
        return f"{verdict} because of {named}: without {them}, {outcome}."

    def _effect(self, without: Prediction) -> float:
        return self.prediction.scores[self.label] - without.scores.get(self.label, 0)

    def _answers_without(self, sets: Sequence[Collection[str]]) -> list[Prediction]:
        return self.answer([self._text_without(words) for words in sets])

    def _text_without(self, words: Collection[str]) -> str:
        text, kept, done = self.prediction.text, [], 0
        for start, end in sorted(span for word in words for span in self._spans[word]):
            # An emoji may be all that parts two words.
            kept += [text[done:start], "" if text[start].isalnum() else " "]
            done = max(done, end)
        return "".join(kept) + text[done:]

    def _spans_in(self, written: str) -> dict[str, list[tuple[int, int]]]:
        """Find the words that were read, but not their repeats in a quotation or a signature."""
        whole, read = list(token_spans(written)), list(token_spans(self.prediction.text))
        matcher = SequenceMatcher(None, [one[0] for one in whole], [one[0] for one in read])
        spans: dict[str, list[tuple[int, int]]] = {word: [] for word in self._spans}
        for first, _, length in matcher.get_matching_blocks():
            for word, start, end in whole[first : first + length]:
                spans[word].append((start, end))
        return spans

    def _overlap(self, word: str, other: str) -> bool:
        """Say whether two tokens share a character, as they do in a script without spaces."""
        (start, end), *_ = self._spans[word]
        return any(start < until and since < end for since, until in self._spans[other])

    @cached_property
    def _spans(self) -> dict[str, list[tuple[int, int]]]:
        spans: dict[str, list[tuple[int, int]]] = {}
        for token, start, end in token_spans(self.prediction.text):
            spans.setdefault(token, []).append((start, end))
        return spans
