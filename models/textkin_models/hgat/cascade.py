"""A trained student with its teacher: the student answers, and may pass doubtful texts on."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textkin_models.fast.student import Student
from textkin_models.hgat.model import TrainedHgat
from textkin_models.hin.graph import TextHin
from textkin_models.learner import Inquiry, Reasons, Trained
from textkin_schema.arrays import Floats
from textkin_schema.examples import Scored, Text
from textkin_schema.options.hgat import ExpansionOptions, HgatRecipe
from textkin_schema.records.explanation import Evidence
from textkin_schema.records.reports import ModelInfo

ASKED_THE_GRAPH = "answered by the graph model"


class TrainedStudent:
    """A student with its teacher, which the cascade and the map still need."""

    def __init__(
        self, student: Student, graph: TextHin, teacher: Callable[[], TrainedHgat]
    ) -> None:
        self.student, self.graph, self._load_teacher = student, graph, teacher

    def score(
        self,
        texts: Sequence[Text],
        options: ExpansionOptions,
        stored: bool = False,
        edited: Text | None = None,
    ) -> Scored:
        scores, flags, novelty = self.student.score([text.body for text in texts])
        sureness = scores.max(axis=1)
        if self.student.multi_label:
            sureness = np.maximum(scores, 1 - scores).min(axis=1)
        doubtful = sureness < options.cascade
        if doubtful.any():
            asked = [texts[row] for row in np.flatnonzero(doubtful).tolist()]
            scores[doubtful] = self._teacher.score(asked, options, stored, edited).scores
        return Scored(scores, {**flags, ASKED_THE_GRAPH: doubtful}, novelty)

    def explain(self, inquiry: Inquiry) -> Reasons:
        found = [
            Evidence(kind="word", name=word, effect=effect, node=self._word_nodes.get(word))
            for word, effect in inquiry.word_effects.items()
        ]
        linked = (int(piece.node) for piece in found if piece.node)
        # The student has no notion of likeness, so its teacher finds the labelled texts.
        alike = self._teacher.explain(inquiry).alike
        return Reasons(found, self.graph.evidence_query(None, linked), alike=alike)

    def embed(self, texts: Sequence[Text]) -> Floats:
        return self._teacher.embed(texts)

    def features(self, texts: Sequence[Text], stored: bool = False) -> Floats | None:
        return self._teacher.features(texts, stored)

    def warm_ups(self) -> list[Callable[[], object]]:
        return []

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return self._teacher.to_arrays() | self.student.to_arrays()

    @cached_property
    def _teacher(self) -> TrainedHgat:
        """Most answers need no teacher, and are spared its graph and the import of torch."""
        return self._load_teacher()

    @cached_property
    def _word_nodes(self) -> dict[str, str]:
        graph = self.graph
        if "Word" not in graph.first:
            return {}
        uids = map(str, graph.nodes.uids[graph.first["Word"] :].tolist())
        return dict(zip(graph.analyser.vocabulary.words, uids, strict=False))


def load_model(
    graph: TextHin, info: ModelInfo, recipe: HgatRecipe, arrays: Mapping[str, NDArray[Any]]
) -> Trained:
    """Load an HGAT, or its student if the recipe has one."""
    load = partial(TrainedHgat.load, graph, info, recipe, arrays)
    return (
        TrainedStudent(Student.from_arrays(arrays), graph, load) if recipe.fit.student else load()
    )
