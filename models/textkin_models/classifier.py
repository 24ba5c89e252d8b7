"""A trained model of any method, ready to answer for the texts of its graph and for new ones."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import repeat
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from textkin_models.cleaning.cleaner import Cleaner
from textkin_models.deciding import WordRemoval
from textkin_models.evaluation.answering import Answering
from textkin_models.evaluation.calibration import calibrated
from textkin_models.learner import EncodesAhead, Inquiry, Trained
from textkin_models.text.tokens import has_content
from textkin_schema.answers import Answers, one_by_one
from textkin_schema.arrays import Floats
from textkin_schema.cleaning import Cleaning
from textkin_schema.examples import Scored, Text
from textkin_schema.keys import normalise
from textkin_schema.names import stored_name
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.options.groups import AnswerOptions
from textkin_schema.options.training import answering
from textkin_schema.payloads import Question
from textkin_schema.records.explanation import Explanation
from textkin_schema.records.reports import ClassifyReport, ModelInfo
from textkin_schema.rows import Prediction

# One lock serves all models, since they share encoders and a digraph's remembered neighbours.
_one_at_a_time = threading.RLock()


class Classifier:
    """Turns a network's scores into calibrated predictions and explanations."""

    def __init__(
        self, model: Trained, info: ModelInfo, precisions: Floats, cleaning: Cleaning | None = None
    ) -> None:
        self.model, self.info, self._names = model, info, list(info.labels)
        self._cleaner = Cleaner(cleaning)
        #: This gives what the model reads of a text.
        self.read = self._cleaner.read
        self._answering = Answering(
            self._names, info.calibration, info.thresholds, precisions, self.read
        )

    def classify(self, texts: Iterable[str | Text]) -> list[Prediction]:
        """Return a prediction for each text. Its id is its place in the list."""
        given = (text if isinstance(text, Text) else Text(text) for text in texts)
        return self.answer(
            [Question(str(n), t.body, None, t.attributes) for n, t in enumerate(given)]
        )

    def report(self, abstain: AbstainOptions) -> ClassifyReport:
        """Return a report with the scores that labels need, and no texts yet."""
        return self._answering.report(self.info.number, abstain)

    def answer(
        self,
        questions: Sequence[Question],
        settings: Mapping[str, object] | None = None,
        stored: bool = False,
        abstain: AbstainOptions = NO_ABSTAINING,
    ) -> list[Prediction]:
        """Return a prediction for each question. `stored` says that the project holds the texts."""
        return self.answers(questions, settings, stored, abstain).predictions()

    def answers(
        self,
        questions: Sequence[Question],
        settings: Mapping[str, object] | None = None,
        stored: bool = False,
        abstain: AbstainOptions = NO_ABSTAINING,
    ) -> Answers:
        """Return the predictions of `answer` as arrays, which is quicker for a large batch."""
        options = answering(self.info.recipe, settings or {})
        score = partial(self._score, options, stored)
        return self._answering.answers(questions, score, options.at_least_one, abstain)

    def decisions(
        self, questions: Sequence[str] | Sequence[Question], abstain: AbstainOptions
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """Return only the scores and the labels that `answer` gives: both [questions, labels]."""
        if questions and isinstance(questions[0], str):
            texts = Text.each(map(self.read, cast(Sequence[str], questions)), repeat(()))
        else:
            texts = self._answering.readable(cast(Sequence[Question], questions))
        options = self.info.recipe.answer
        score = partial(self._score, options, False)
        return self._answering.decisions(texts, score, options.at_least_one, abstain)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the arrays that go with the model's own: the precisions and the cleaning."""
        cleaning = self._cleaner.cleaning
        return {"lines": self._answering.precisions} | (cleaning.to_arrays() if cleaning else {})

    def explain(
        self,
        question: Question,
        label: str | None = None,
        settings: Mapping[str, object] | None = None,
    ) -> Explanation:
        """Explain an answer by the effects on the score of `label`, or else of the best label."""
        label = None if label is None else stored_name(label, self._names, "model")
        options = answering(self.info.recipe, settings or {})
        (prediction,) = self.answer([question], settings)
        found = Explanation(model=self.info.number, method=self.info.method, prediction=prediction)
        found.read = self._cleaner.excerpt(question.text)
        if not prediction.scores:
            found.summary = f"The model gives no answer: {prediction.abstained}."
            return found
        found.label = label or next(iter([*prediction.labels, *prediction.scores]))
        column = self._names.index(found.label)

        def effects_of(raw: Floats) -> Floats:
            scores = calibrated(raw, self.info.calibration, bool(self.info.thresholds))[:, column]
            # An edge does not change the chance that the text is junk, so that stays as it is.
            fitting = min(prediction.scores[self._names[column]] / max(scores[0], 1e-12), 1)
            lost: Floats = fitting * (scores[0] - scores[1:])
            return lost

        text = self._answering.text_of(question)
        as_read = prediction.model_copy(update={"text": text.body})
        answer_edited = partial(self._answer_as_read, options, text)
        decided = WordRemoval(as_read, found.label, answer_edited).decided(question.text)
        effects = {one.word: one.effect for one in decided.words}
        with _one_at_a_time:
            inquiry = Inquiry(text, column, self._names, effects_of, effects, options)
            reasons = self.model.explain(inquiry)
        return Explanation.model_validate(dict(found) | decided._asdict() | reasons._asdict())

    def embed(self, questions: Sequence[Question]) -> Floats:
        """Return the learnt vectors of one or more stored texts that have content."""
        with _one_at_a_time:
            return self.model.embed(list(map(self._answering.text_of, questions)))

    def features(self, questions: Sequence[Question], stored: bool = False) -> Floats | None:
        """Return each text's centred encoder vector, if the model has one, or 0 if it is unread.

        Texts that have just been answered are not encoded again.
        """
        texts = list(self._answering.readable(questions))
        read = list({text: None for text in texts if has_content(text.body)})
        with _one_at_a_time:
            found = self.model.features(read, stored) if read else None
        if found is None:
            return None
        row_of = {text: row for row, text in enumerate(read)}
        return np.pad(found, ((0, 1), (0, 0)))[[row_of.get(text, -1) for text in texts]]

    def warm_up(self) -> bool:
        """Take one short step towards quicker answers. Return False if none was left."""
        with _one_at_a_time:
            if task := next(self._warm_ups, None):
                task()
            return task is not None

    def _score(
        self, options: AnswerOptions, stored: bool, texts: list[Text], edited: Text | None = None
    ) -> Scored:
        if edited is None and hasattr(self.model, "encode_ahead"):
            cast(EncodesAhead, self.model).encode_ahead(texts, stored)
        with _one_at_a_time:
            return self.model.score(texts, options, stored, edited)

    def _answer_as_read(
        self, options: AnswerOptions, edited: Text, bodies: list[str]
    ) -> list[Prediction]:
        """Answer for edits of what was read of a text, which must not be cleaned again."""
        plain = replace(self._answering, read=normalise)
        questions = [Question("", body, None, edited.attributes) for body in bodies]
        # In a joint batch, the variants would affect each other's answers.
        batches = [[one] for one in questions] if getattr(options, "joint", False) else [questions]
        score = partial(self._score, options, False, edited=edited)
        found = (plain.answers(one, score, options.at_least_one, NO_ABSTAINING) for one in batches)
        return list(one_by_one(found))

    @cached_property
    def _warm_ups(self) -> Iterator[Callable[[], object]]:
        return iter(self.model.warm_ups())
