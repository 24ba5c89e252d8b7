"""Finds a text's word neighbours, under a model whose method has them."""

from textkin_graphstore.connection import Store
from textkin_graphstore.model import service, trained
from textkin_models.text.tokens import has_content
from textkin_schema.errors import InputError
from textkin_schema.records.queries import Neighborhood
from textkin_workers.methods import METHODS


def neighbors(store: Store, project: str, text: str, model: int | None = None) -> Neighborhood:
    """Find a text's simplices under a model, or else the default one or the last with any."""
    if not has_content(text):
        raise InputError("The text has no letters, digits or emoji, so it has no neighbours.")
    if model is None:
        default = service.serving(store, project).model
        models = sorted(trained.list_models(store, project), key=lambda one: one.number == default)
        fault = f"Project {project!r} has no PathWalk model."
    else:
        models = [trained.find_model(store, project, model)]
        fault = f"Model {model} is {models[0].method}, and only PathWalk has word neighbours."
    for info in reversed(models):
        if found := METHODS[info.recipe.family].neighbors(store, project, info, info.recipe, text):
            return found
    raise InputError(f"{fault} Run `textkin train --method pathwalk` first.")
