"""Holds what a model makes of the texts that it was trained on, and of a batch."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from textkin_models.classifier import Classifier
from textkin_schema.arrays import Floats
from textkin_schema.keys import body_digest
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.payloads import Answer, Question
from textkin_schema.records.reports import ModelInfo
from textkin_schema.rows import Prediction

#: The most texts that are looked at: of a batch, of those at training, and of the labelled ones.
BATCH_SAMPLE, BASELINE_SAMPLE, LABELLED_SAMPLE = 2000, 5000, 1000

_SCORED = 1000
# A label with fewer labelled texts gets the rest from those that the model is surest of.
_LANDMARKS_A_LABEL = 5


def is_student(model: ModelInfo) -> bool:
    """Say whether a model answers with no encoder, and was fitted to its graph's own texts."""
    return bool(getattr(model.recipe.fit, "student", False))


class Batch(NamedTuple):
    """A fair sample of a batch's answers. Texts that cannot be read are left out."""

    #: This counts all of the batch's texts, and `drawn` those that the sample was taken from.
    texts: int
    drawn: int
    answers: list[Answer]
    #: The answered texts have these features in the model's graph, if it has an encoder's.
    features: Floats | None

    @classmethod
    def of(
        cls, texts: int, predictions: Sequence[Prediction], features: Floats | None = None
    ) -> Self:
        answered = [row for row, one in enumerate(predictions) if one.scores]
        answers = [Answer.of(predictions[row]) for row in answered]
        return cls(
            texts, len(predictions), answers, None if features is None else features[answered]
        )


@dataclass
class Baseline:
    """A model with a fair sample of its graph's texts, and one of the labelled texts among them."""

    classifier: Classifier
    sample: Sequence[Question]
    labelled: Sequence[tuple[Question, str]]
    #: These are the digests of what the model read of the texts whose labels it learnt.
    trained_on: Collection[int]
    settings: Mapping[str, object] | None = None
    abstain: AbstainOptions = NO_ABSTAINING

    @cached_property
    def answers(self) -> list[Answer]:
        """Return the answers for unlabelled texts, since those for labelled ones flatter."""
        asked = [one for one in self.sample if not self._was_learnt(one)][:_SCORED]
        return Batch.of(
            0, self.classifier.answer(asked, self.settings, False, self.abstain)
        ).answers

    @cached_property
    def landmarks(self) -> list[tuple[Question, str]]:
        """Return texts that show where the labels lie. At least half of the sample is left over."""
        learnt = [pair for pair in self.labelled if self._was_learnt(pair[0])]
        sizes, asked = Counter(label for _, label in learnt), {one.id: one for one in self.sample}
        bare = {name for name, size in self.classifier.info.labels.items() if size < 2}
        for answer in sorted(self.answers, key=lambda one: -one.score):
            if (answer.best in bare or not self.labelled) and sizes[
                answer.best
            ] < _LANDMARKS_A_LABEL:
                sizes[answer.best] += 1
                learnt.append((asked[answer.id], answer.best))
        return learnt[: max(len(self.sample) // 2, 1)]

    @cached_property
    def others(self) -> list[Question]:
        """Return the sample's texts that are no landmarks."""
        marked = {question.id for question, _ in self.landmarks}
        return [question for question in self.sample if question.id not in marked]

    @cached_property
    def features(self) -> Floats:
        """Return the features of the others, and then of the landmarks."""
        found = self.classifier.features([*self.others, *(one for one, _ in self.landmarks)])
        assert found is not None, "A batch has features only if the model has."
        return np.asarray(found)

    def _was_learnt(self, question: Question) -> bool:
        return body_digest(self.classifier.read(question.text)) in self.trained_on
