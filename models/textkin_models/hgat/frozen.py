"""Freezes an HGAT with its whole graph, or a student by itself, and makes it answer again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import cast

from textkin_models.fast.student import Student
from textkin_models.frozen import Arrays, Frozen, ReadBlob
from textkin_models.hgat.cascade import TrainedStudent, load_model
from textkin_models.hgat.model import TrainedHgat
from textkin_models.hin.frozen import FrozenHin, frozen_blobs, upload_blob
from textkin_models.learner import Trained
from textkin_models.resources import Resources
from textkin_schema.examples import Scored, Text
from textkin_schema.options.hgat import HgatRecipe
from textkin_schema.records.reports import ModelInfo


def freeze(model: TrainedHgat | TrainedStudent, info: ModelInfo) -> Frozen:
    if isinstance(model, TrainedStudent) and not _asks_graph(info):
        return Frozen(model.student.to_arrays())
    answer = cast(HgatRecipe, info.recipe).answer
    blobs = frozen_blobs(model.graph, answer.sampling != "none" and not answer.draws_by_node)
    return Frozen(model.to_arrays(), blobs, model.graph.resources.embedder)


def thaw(info: ModelInfo, arrays: Arrays, blob: ReadBlob, resources: Resources) -> Trained:
    if not _asks_graph(info):
        return cast(Trained, _LoneStudent(Student.from_arrays(arrays)))
    resources = replace(resources, upload=lambda key: blob(upload_blob(key)))
    graph = FrozenHin(info.graph, resources, blob)
    return load_model(graph, info, cast(HgatRecipe, info.recipe), arrays)


def _asks_graph(info: ModelInfo) -> bool:
    recipe = cast(HgatRecipe, info.recipe)
    return not recipe.fit.student or recipe.answer.cascade > 0


@dataclass(frozen=True)
class _LoneStudent:
    """A student that has no teacher, and so can only score."""

    student: Student

    def score(
        self,
        texts: Sequence[Text],
        options: object,
        stored: bool = False,
        edited: Text | None = None,
    ) -> Scored:
        return self.student.score([text.body for text in texts])

    def warm_ups(self) -> list[Callable[[], object]]:
        return []
