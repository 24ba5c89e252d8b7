"""A trained model of any method, ready to answer for stored texts and new ones."""

import threading
from collections.abc import Mapping, Sequence
from functools import lru_cache

from textkin_graphstore.connection import Store
from textkin_graphstore.model import trained
from textkin_models.evaluation.answering import Answering, text_of
from textkin_schema.arrays import Floats
from textkin_schema.examples import Scored, Text
from textkin_schema.names import stored_name
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.options.training import answering
from textkin_schema.payloads import Question
from textkin_schema.records.explanation import Explanation
from textkin_schema.records.reports import ModelInfo
from textkin_schema.rows import Prediction
from textkin_workers.methods import family_of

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
        self._answering = Answering(self._names, info.calibration, info.thresholds, arrays["lines"])
        self._warming = self._model.warm_up()

    def line(self, caution: AbstainOptions) -> float | None:
        return self._answering.line(caution)

    def answer(
        self,
        questions: Sequence[Question],
        settings: Mapping[str, object] | None = None,
        stored: bool = False,
        caution: AbstainOptions = NO_ABSTAINING,
    ) -> list[Prediction]:
        """One prediction for each question. `stored` is for texts that the project holds."""
        options = answering(self.info.recipe, settings or {})

        def score(texts: list[Text]) -> Scored:
            with _one_at_a_time:
                return self._model.score(texts, options, stored)

        return self._answering.predictions(questions, score, options.at_least_one, caution)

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
                scores = self._answering.calibrated(raw)[:, column]
                lost: Floats = scores[0] - scores[1:]
                return lost

            reasons = self._model.explain(text_of(question), effects_of, self._names)
        return Explanation.model_validate(dict(found) | reasons._asdict())

    def embed(self, questions: Sequence[Question]) -> Floats:
        """The learnt vectors of one or more stored texts that have content."""
        with _one_at_a_time:
            return self._model.embed(list(map(text_of, questions)))

    def warm_up(self) -> bool:
        """Take one short step towards quicker answers. False if none was left."""
        with _one_at_a_time:
            return next(self._warming, False) is None
