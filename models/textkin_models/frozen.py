"""Defines what a model needs in order to answer with no store and no torch.

Each method's package has a `frozen` module, with the functions `freeze` and `thaw`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from numpy.typing import NDArray

from textkin_models.encoder.embedder import Embedder
from textkin_models.learner import Trained
from textkin_models.resources import Resources
from textkin_schema.records.reports import ModelInfo

Arrays = Mapping[str, NDArray[Any]]
#: This gives one of the blobs of a `Frozen` model by its name.
ReadBlob = Callable[[str], bytes]


@dataclass(frozen=True)
class Frozen:
    """A model's arrays, its whole graph as named blobs, and the encoder that new texts need."""

    arrays: Arrays
    blobs: Mapping[str, bytes] = field(default_factory=dict)
    embedder: Embedder | None = None


def freeze(model: Trained, info: ModelInfo) -> Frozen:
    """Read all that a model could ask of its graph, wherever that is kept."""
    frozen: Frozen = _method(info).freeze(model, info)
    return frozen


def thaw(info: ModelInfo, arrays: Arrays, blob: ReadBlob, resources: Resources) -> Trained:
    """Return a model that scores as the frozen one did. It has no texts to explain with."""
    model: Trained = _method(info).thaw(info, arrays, blob, resources)
    return model


def _method(info: ModelInfo) -> Any:
    return import_module(f"textkin_models.{info.recipe.family}.frozen")
