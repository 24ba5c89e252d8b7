"""A trained model of any method, ready to answer for stored texts and new ones."""

import threading
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from textkin.analysis.familiarity import FAR_ABOVE
from textkin.analysis.tokens import has_content
from textkin.graphstore import trained
from textkin.graphstore.connection import Store
from textkin.models.calibration import calibrated
from textkin.models.multilabel import decide
from textkin.schema.arrays import Floats
from textkin.schema.caution import FAR, LOW_SCORE, NO_CAUTION, NO_CONTENT, Caution
from textkin.schema.examples import Text
from textkin.schema.explanation import Explanation
from textkin.schema.keys import normalise
from textkin.schema.options import answering
from textkin.schema.payloads import Question
from textkin.schema.reports import ModelInfo
from textkin.schema.rows import Prediction
from textkin.workers.calibrating import line_for
from textkin.workers.families import NO_KNOWN_WORD, family_of
from textkin.workers.label_names import stored_name

NO_LABEL = "no label passed its threshold"

#: The fields of a prediction that the model fills in.
_Answer = dict[str, object]
# For all models together, since they share encoders and a digraph's remembered neighbours.
_one_at_a_time = threading.RLock()


def load_classifier(store: Store, project: str, number: int | None) -> "Classifier":
    """A process keeps its last models loaded, with all that they have fetched and computed."""
    return _loaded(store, project, *trained.model_version(store, project, number))


@lru_cache(maxsize=2)
def _loaded(store: Store, project: str, number: int, version: tuple[int, int]) -> "Classifier":
    return Classifier(store, project, trained.find_model(store, project, number))


class Classifier:
    def __init__(self, store: Store, project: str, info: ModelInfo) -> None:
        self.info, self._names = info, list(info.labels)
        arrays = trained.model_arrays(store, project, info.number)
        self._model = family_of(info.recipe).load(store, project, info, arrays)
        self._thresholds = None if info.thresholds is None else np.array(info.thresholds)
        self._lines = arrays["lines"]
        self._warming = self._model.warm_up()

    def line(self, caution: Caution) -> float | None:
        return line_for(caution, self._lines)

    def answer(
        self,
        questions: Sequence[Question],
        settings: Mapping[str, object] | None = None,
        stored: bool = False,
        caution: Caution = NO_CAUTION,
    ) -> list[Prediction]:
        """One prediction for each question. `stored` is for texts that the project holds."""
        reasons = [q.fault or (None if has_content(q.text) else NO_CONTENT) for q in questions]
        texts = list(map(_text_of, questions))
        asked = list({text: None for text, why in zip(texts, reasons, strict=True) if not why})
        found = self._answers(asked, settings or {}, stored, caution)
        answers = dict(zip(asked, found, strict=True))
        return [
            Prediction.model_validate(
                {"id": question.id, "text": question.text}
                | ({"labels": [], "scores": {}, "abstained": reason} if reason else answers[text])
            )
            for question, text, reason in zip(questions, texts, reasons, strict=True)
        ]

    def explain(self, question: Question, label: str | None = None) -> Explanation:
        """The effects are on the score of `label`, or else of the best one."""
        label = None if label is None else stored_name(label, self._names, "model")
        with _one_at_a_time:
            (prediction,) = self.answer([question])
            found = Explanation(
                model=self.info.number, method=self.info.method, prediction=prediction
            )
            if not prediction.scores:
                return found
            found.label = label or next(iter([*prediction.labels, *prediction.scores]))
            column = self._names.index(found.label)

            def effects_of(raw: Floats) -> Floats:
                scores = self._calibrated(raw)[:, column]
                lost: Floats = scores[0] - scores[1:]
                return lost

            reasons = self._model.explain(_text_of(question), effects_of, self._names)
        return Explanation.model_validate(dict(found) | reasons._asdict())

    def embed(self, questions: Sequence[Question]) -> Floats:
        """The learnt vectors of one or more stored texts that have content."""
        with _one_at_a_time:
            return self._model.embed(list(map(_text_of, questions)))

    def warm_up(self) -> bool:
        """Take one short step towards quicker answers. False if none was left."""
        with _one_at_a_time:
            return next(self._warming, False) is None

    def _calibrated(self, scores: Floats) -> Floats:
        return calibrated(scores, self.info.calibration, self._thresholds is not None)

    def _answers(
        self, texts: list[Text], settings: Mapping[str, object], stored: bool, caution: Caution
    ) -> list[_Answer]:
        options, line = answering(self.info.recipe, settings), self.line(caution)
        if not texts:
            return []
        with _one_at_a_time:
            raw, flags, novelty = self._model.score(texts, options, stored)
        scores, names = self._calibrated(raw), self._names
        chosen = decide(scores, self._thresholds, options.at_least_one)
        far = flags[NO_KNOWN_WORD] if novelty is None else novelty > FAR_ABOVE
        flags = {**flags, NO_LABEL: chosen.sum(axis=1) == 0} | (
            {} if novelty is None else {FAR: far}
        )
        given = chosen & (scores >= (line or 0)) & ~(far & caution.abstain_far)[:, None]
        withheld = (chosen.sum(axis=1) > 0) & (given.sum(axis=1) == 0)
        ranks = np.argsort(-scores, axis=1, kind="stable").tolist()
        answers: list[_Answer] = []
        for row, (ranked, own, takes) in enumerate(
            zip(ranks, scores.tolist(), given.tolist(), strict=True)
        ):
            reason = LOW_SCORE if withheld[row] else None
            answers.append(
                {
                    "labels": [names[c] for c in ranked if takes[c]],
                    "scores": {names[c]: own[c] for c in ranked},
                    "abstained": FAR if far[row] and caution.abstain_far else reason,
                    "flags": [flag for flag, holds in flags.items() if holds[row]],
                    "runners_up": [names[c] for c in ranked if not takes[c]][: caution.top - 1],
                    "novelty": None if novelty is None else novelty[row],
                }
            )
        return answers


def _text_of(question: Question) -> Text:
    return Text(normalise(question.text), question.attributes)
