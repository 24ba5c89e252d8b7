"""A trained model of any method, ready to answer for stored texts and new ones."""

import threading
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from textkin.analysis.tokens import has_content
from textkin.graphstore import graphs, trained
from textkin.graphstore.connection import Store
from textkin.models.multilabel import decide
from textkin.schema.examples import Text
from textkin.schema.keys import normalise
from textkin.schema.options import answering
from textkin.schema.payloads import Question
from textkin.schema.reports import ModelInfo
from textkin.schema.rows import Prediction
from textkin.workers.families import family_of

NO_CONTENT = "no letters, digits or emoji"
NO_LABEL = "no label passed its threshold"


def load_classifier(store: Store, project: str, number: int | None) -> "Classifier":
    """A process keeps its last models loaded, with all that they have fetched and computed."""
    info = trained.find_model(store, project, number)
    version = info.fingerprint, graphs.erasures(store, info.graph.id)
    return _loaded(store, project, info.number, version)


@lru_cache(maxsize=2)
def _loaded(store: Store, project: str, number: int, version: tuple[str, int]) -> "Classifier":
    return Classifier(store, project, trained.find_model(store, project, number))


class Classifier:
    def __init__(self, store: Store, project: str, info: ModelInfo) -> None:
        self.info = info
        arrays = trained.model_arrays(store, project, info.number)
        self._model = family_of(info.recipe).load(store, project, info, arrays)
        self._thresholds = None if info.thresholds is None else np.array(info.thresholds)
        self._lock = threading.Lock()

    def answer(
        self,
        questions: Sequence[Question],
        settings: Mapping[str, object] | None = None,
        stored: bool = False,
    ) -> list[Prediction]:
        """One prediction for each question. `stored` is for texts that the project holds."""
        reasons = [q.fault or (None if has_content(q.text) else NO_CONTENT) for q in questions]
        texts = [Text(normalise(question.text), question.attributes) for question in questions]
        asked = list({text: None for text, why in zip(texts, reasons, strict=True) if not why})
        answers = dict(zip(asked, self._answers(asked, settings or {}, stored), strict=True))
        predictions = []
        for question, text, reason in zip(questions, texts, reasons, strict=True):
            labels, scores, flags = ([], {}, []) if reason else answers[text]
            predictions.append(
                Prediction(
                    id=question.id,
                    text=question.text,
                    labels=labels,
                    scores=scores,
                    abstained=reason,
                    flags=flags,
                )
            )
        return predictions

    def _answers(
        self, texts: list[Text], settings: Mapping[str, object], stored: bool
    ) -> list[tuple[list[str], dict[str, float], list[str]]]:
        options = answering(self.info.recipe, settings)
        if not texts:
            return []
        with self._lock:
            scores, flags = self._model.score(texts, options, stored)
        chosen = decide(scores, self._thresholds, options.at_least_one)
        flags = {**flags, NO_LABEL: chosen.sum(axis=1) == 0}
        names = list(self.info.labels)
        return [
            (
                [names[c] for c in ranked if chosen[row, c]],
                {names[c]: float(scores[row, c]) for c in ranked},
                [flag for flag, holds in flags.items() if holds[row]],
            )
            for row, ranked in enumerate(np.argsort(-scores, axis=1, kind="stable").tolist())
        ]
