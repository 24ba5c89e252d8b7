"""Loads stored models."""

from collections.abc import Callable
from functools import lru_cache

from textkin_graphstore.connection import Store
from textkin_graphstore.model import trained
from textkin_models.classifier import Classifier
from textkin_schema.cleaning import Cleaning
from textkin_schema.limits import MAX_TARGETS
from textkin_schema.scope import target_of
from textkin_workers.methods import METHODS


def load_classifier(store: Store, project: str, number: int | None) -> Classifier:
    """Return a model. A process keeps each label column's last two, with what they have fetched."""
    return _kept(target_of(project))(store, project, *trained.model_version(store, project, number))


def read_classifier(store: Store, project: str, number: int) -> Classifier:
    """Load a model afresh."""
    info = trained.find_model(store, project, number)
    arrays = trained.model_arrays(store, project, number)
    model = METHODS[info.recipe.family].load(store, project, info, info.recipe, arrays)
    return Classifier(model, info, arrays["lines"], Cleaning.among(arrays))


@lru_cache(maxsize=MAX_TARGETS + 1)
def _kept(target: str) -> Callable[[Store, str, int, tuple[int, int]], Classifier]:
    """Each column has its own cache, since one file or client asks for all of them in turn."""

    @lru_cache(maxsize=2)
    def load(store: Store, project: str, number: int, version: tuple[int, int]) -> Classifier:
        return read_classifier(store, project, number)

    return load
