"""Reads a project's state from stored counts and its labelled texts, with no pass over the rest."""

import json

from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.places import label_places
from textkin_graphstore.graph.graphs import newest_graph
from textkin_graphstore.model import service, staleness, trained
from textkin_schema.records.overview import Overview, ProjectSize, TrainingPoint
from textkin_schema.records.reports import ModelInfo
from textkin_schema.scope import MAIN, address_of, target_of

_SIZES = """
MATCH (p:Project:Textkin) WHERE p.unfinished IS NULL AND NOT p.name STARTS WITH $scratch
UNWIND [p.name] + [target IN coalesce(p.targets, []) | p.name + ':' + target] AS name
RETURN name, coalesce(p.texts, 0) AS texts ORDER BY name
"""
_EXISTS = "MATCH (p:Textkin {uid: $uid}) RETURN p.unfinished"
_PROJECT = """
MATCH (p:Textkin {uid: $uid})
RETURN coalesce(p.texts, 0), p.last_model, coalesce(p.trainings, []),
       [] + coalesce(p.classified_by, [])
"""
_ANSWERED = """
MATCH (:Label:Textkin {project: $project})<-[:PREDICTED {model: $model}]-(t)
RETURN count(DISTINCT t)
"""
# The write that adds a text removes these marks. Format 1 has one number in place of the list.
_CLASSIFIED = """
MATCH (p:Textkin {uid: $uid})
SET p.lock = true REMOVE p.lock
WITH p WHERE p.texts <= $answered
SET p.classified_by = [n IN [] + coalesce(p.classified_by, []) WHERE n <> $model] + $model
"""


def project_sizes(store: Store) -> list[ProjectSize]:
    return [ProjectSize(**found.data()) for found in store.read(_SIZES, scratch=projects.SCRATCH)]


def is_usable(store: Store, project: str) -> bool:
    return [found[0] for found in store.read(_EXISTS, uid=projects.project_uid(project))] == [None]


def note_classified(store: Store, project: str, model: int, answered: int) -> None:
    """Record that a model has classified the project, if `answered` covers all of its texts."""
    store.write(_CLASSIFIED, uid=projects.project_uid(project), model=model, answered=answered)


def count_answered(store: Store, project: str, model: int) -> int:
    return int(store.read(_ANSWERED, project=project, model=model)[0][0])


def overview(store: Store, project: str) -> Overview:
    found = store.read(_PROJECT, uid=projects.project_uid(project))
    texts, last_model, trainings, classified_by = found[0] if found else (0, 0, [], [])
    serving = service.serving(store, project)
    models = {model.number: model for model in trained.list_models(store, project)}
    newest = models.get(serving.newest or 0)
    labels = projects.label_counts(store, project)
    descriptions = projects.label_descriptions(store, project)
    # Each model adds one entry as it takes its number.
    numbered = enumerate(trainings, last_model - len(trainings) + 1)
    points = (TrainingPoint(model=number, **json.loads(point)) for number, point in numbered)
    return Overview(
        name=address_of(project),
        texts=texts,
        target=target_of(project),
        labels=labels,
        places=label_places(store, project),
        descriptions=descriptions,
        behind=newest is not None
        and (
            staleness.labels_have_changed(store, project, newest.number)
            or _lacks_names(newest, labels, descriptions)
        ),
        model=models.get(serving.model or 0),
        serving=serving,
        graph=models[serving.model].graph
        if serving.model in models
        else newest_graph(store, project),
        classified=serving.model in classified_by,
        trainings=[point for point in points if (point.target or MAIN) == target_of(project)],
    )


def _lacks_names(model: ModelInfo, labels: dict[str, int], descriptions: dict[str, str]) -> bool:
    """Tell whether a model would now read other names and descriptions than it did."""
    reads_names = model.encoder is not None and model.recipe.family == "hgat"
    bare = {name for name in descriptions if reads_names and not labels.get(name)}
    return any(
        model.label_names.get(name) != descriptions.get(name)
        for name in {*bare, *model.label_names}
    )
