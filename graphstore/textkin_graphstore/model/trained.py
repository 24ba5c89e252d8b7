"""Reads and writes Model nodes and their PREDICTED edges."""

import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from numpy.typing import NDArray

from textkin_graphstore.blobs import read_arrays, write_arrays
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.relabelling import current_names
from textkin_graphstore.corpus.texts import text_uid
from textkin_graphstore.graph.graphs import graph_uid
from textkin_graphstore.members import delete_nodes
from textkin_graphstore.model import service
from textkin_graphstore.model.staleness import Tally
from textkin_graphstore.projects import label_uid, project_uid, scoped
from textkin_graphstore.work.jobs import job_uid
from textkin_schema.corpus import Listing
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.keys import uid
from textkin_schema.records.overview import TrainingPoint
from textkin_schema.records.reports import ModelInfo

_BEGIN = "MERGE (m:Textkin {uid: $uid}) SET m:DraftModel, m.project = $project, m.job = $job"
# The first SET locks the job, so of two attempts at one job only the first publishes.
_PUBLISH = """
MATCH (j:Textkin {uid: $job})
SET j.lock = true REMOVE j.lock
WITH j WHERE j.model IS NULL AND j.state = 'running' AND NOT j.cancel
MATCH (p:Textkin {uid: $project}), (m:DraftModel:Textkin {uid: $uid}), (g:Textkin {uid: $graph})
SET p.last_model = p.last_model + 1, p.trainings = (p.trainings + $training)[-200..]
WITH j, p, m, g, EXISTS {
    MATCH (other:Model:Textkin {project: p.name})
    WHERE other.number IN p.service AND coalesce(other.target, '') = coalesce(j.target, '')
} AS untried
REMOVE m:DraftModel
SET m:Model, m.number = p.last_model, m.method = $method, m.info = $info, m.tally = $tally,
    m.target = j.target, m.untried = nullIf(untried, false), j.model = p.last_model
CREATE (m)-[:TRAINED_ON]->(g)
"""
_OF_JOB = "MATCH (j:Textkin {uid: $job}) WHERE j.model IS NOT NULL RETURN j.model"
# A reused model matches the project as it is now, so any renames on record have been undone.
_USE = """
MATCH (j:Textkin {uid: $job})
SET j.model = $number
WITH j
MATCH (m:Model:Textkin {project: j.project, number: $number})
REMOVE m.renamed
SET m.tally = $tally
"""
_LIST = """
MATCH (m:Model:Textkin {project: $project}) WHERE coalesce(m.target, '') = $target
RETURN m.number AS number, m.info AS info ORDER BY number
"""
_NUMBERS = "MATCH (m:Model:Textkin {project: $project}) RETURN m.number ORDER BY m.number"
_UID = "MATCH (m:Model:Textkin {project: $project, number: $number}) RETURN m.uid"
_PIN = """
MATCH (m:Model:Textkin {project: $project, number: $number})
SET m.pinned = $pinned
RETURN m:Model
"""
# The first SET locks the model, so that one which is pinned or promoted meanwhile is seen to be.
_WITHDRAW = """
MATCH (m:Model:Textkin {project: $project}) WHERE coalesce(m.target, '') = $target
WITH m ORDER BY m.number DESC SKIP $keep
WHERE $numbers IS NULL OR m.number IN $numbers
SET m.number = m.number
WITH m
WHERE m.pinned IS NULL AND m.served IS NULL
  AND NOT EXISTS { MATCH (j:Job:Textkin {project: $project, model: m.number})
                   WHERE j.state IN ['queued', 'running'] }
REMOVE m:Model, m.job
SET m:DraftModel
FOREACH (link IN [(m)-[r:TRAINED_ON]->() | r] | DELETE link)
"""
_ABANDONED = """
MATCH (m:DraftModel:Textkin {project: $project})
WHERE NOT EXISTS { MATCH (j:Job:Textkin {id: m.job}) WHERE j.state IN ['queued', 'running'] }
RETURN m.uid AS uid, m.number AS number
"""
_DELETE_PREDICTIONS = """
MATCH (:Label:Textkin {project: $project})<-[r:PREDICTED {model: $number}]-(:Textkin)
WITH r LIMIT $limit
DELETE r
RETURN count(*)
"""
# Each label is found once, and is an empty list if it has gone. The SET locks the text, so that two
# parts which both answer for it leave one set of edges.
_PREDICT = """
WITH [uid IN $labels | COLLECT { MATCH (l:Textkin {uid: uid}) RETURN l }] AS labels
UNWIND $rows AS row
MATCH (t:Textkin {uid: row[0]}) WHERE t:Text
SET t.lock = true REMOVE t.lock
FOREACH (earlier IN [(t)-[r:PREDICTED {model: $model}]->() | r] | DELETE earlier)
FOREACH (edge IN row[1] | FOREACH (l IN labels[edge[0]] |
    CREATE (t)-[:PREDICTED {model: $model, ranking: $ranking, score: edge[1], learnt: edge[2],
                            scores: edge[3]}]->(l)))
"""


def save_model(
    store: Store,
    project: str,
    job: str,
    info: ModelInfo,
    arrays: Mapping[str, NDArray[Any]],
    listing: Listing,
) -> int:
    """Store a job's model and give it the next number. A job never gets a second model.

    `listing` has the texts and labels that the model was trained on.
    """
    draft = uid("model", secrets.token_hex())
    store.write(_BEGIN, uid=draft, project=project, job=job)
    write_arrays(store, draft, "arrays", arrays)
    store.write(
        _PUBLISH,
        job=job_uid(job),
        project=project_uid(project),
        uid=draft,
        graph=graph_uid(info.graph.id),
        method=info.method,
        training=TrainingPoint.of(info).model_dump_json(exclude={"model"}),
        tally=list(Tally.of(project, listing)),
        info=info.model_dump_json(exclude={"number"}),
    )
    found = store.write(_OF_JOB, job=job_uid(job))
    if not found:
        raise TextkinError("The job was stopped, so its model was not kept.")
    return int(found[0][0])


def use_model(store: Store, job: str, number: int, tally: Tally) -> None:
    """Let a job go on with a model that is already there, in place of training one."""
    store.write(_USE, job=job_uid(job), number=number, tally=list(tally))


def list_models(store: Store, project: str) -> list[ModelInfo]:
    """List the project's models, oldest first."""
    return [
        ModelInfo.model_validate({**json.loads(found["info"]), "number": found["number"]})
        for found in store.read(_LIST, **scoped(project))
    ]


def all_numbers(store: Store, project: str) -> list[int]:
    """List the numbers of the models of all the project's label columns."""
    return [found[0] for found in store.read(_NUMBERS, project=project)]


def find_model(store: Store, project: str, number: int | None) -> ModelInfo:
    """Return the model with this number, or else the one that answers by default."""
    if number is None:
        number = service.serving(store, project).model
    models = {model.number: model for model in list_models(store, project)}
    if not models:
        raise InputError(f"Project {project!r} has no model yet. Run `textkin train` first.")
    if number is not None and number not in models:
        kept = ", ".join(map(str, models))
        raise InputError(f"Project {project!r} has no model {number}. It has: {kept}.")
    return models[max(models) if number is None else number]


def model_version(store: Store, project: str, number: int | None) -> tuple[int, tuple[int, int]]:
    """Return the model's number, and a stamp that changes when a loaded copy goes stale."""
    lineup = service.lineup(store, project)
    if (wanted := lineup.serving.model if number is None else number) in lineup.stamps:
        node, erasures = lineup.stamps[wanted]
        return wanted, (node, erasures)
    # `find_model` raises the right error, unless the model has been stored in the meantime.
    found = find_model(store, project, number)
    return found.number, (model_uid(store, project, found.number), 0)


def model_arrays(store: Store, project: str, number: int) -> dict[str, NDArray[Any]]:
    return read_arrays(store, model_uid(store, project, number), "arrays")


def model_uid(store: Store, project: str, number: int) -> int:
    found = store.read(_UID, project=project, number=number)
    if not found:
        raise InputError(f"Model {number} of project {project!r} has been deleted.")
    return int(found[0][0])


def pin_model(store: Store, project: str, number: int, pinned: bool) -> None:
    found = store.write(_PIN, project=project, number=number, pinned=pinned or None)
    if not (found and found[0][0]):
        raise InputError(f"Model {number} of project {project!r} has been deleted.")


def withdraw_models(
    store: Store, project: str, numbers: Sequence[int] | None = None, keep: int = 0
) -> None:
    """Mark these models, or all but the newest `keep`, to go, unless pinned, served or in use."""
    store.write(_WITHDRAW, **scoped(project), numbers=numbers, keep=keep)


def half_deleted(store: Store, project: str) -> list[int]:
    drafts = store.read(_ABANDONED, project=project)
    return [draft["number"] for draft in drafts if draft["number"] is not None]


def delete_drafts(store: Store, project: str) -> None:
    """Delete withdrawn models, and what interrupted saves left."""
    for draft in store.read(_ABANDONED, project=project):
        store.write_in_rounds(_DELETE_PREDICTIONS, 50_000, project=project, number=draft["number"])
        delete_nodes(store, [draft["uid"]])


def ranking_of(project: str, model: int) -> int:
    """Return the key under which an index lists a model's PREDICTED edges in order of score."""
    return uid("ranking", project, model)


def write_predictions(
    store: Store, project: str, model: int, answers: Iterable[tuple[str, str, Mapping[str, float]]]
) -> None:
    """Record the answers for texts that the project holds under the same id and body.

    Each is an id, a body, and the labels given with their scores. An edge follows its label through
    renames and merges. A deleted label gets none.
    """
    renamed = current_names(store, project, model)
    places: dict[int, int] = {}

    @cache
    def place_of(name: str) -> int | None:
        now = renamed.get(name, name)
        return None if now is None else places.setdefault(label_uid(project, now), len(places))

    rows = {}
    for text_id, body, given in answers:
        learnt: dict[int, list[str]] = {}
        for name in given:
            if (place := place_of(name)) is not None:
                learnt.setdefault(place, []).append(name)
        edges = []
        for place, names in learnt.items():
            scores = [given[name] for name in names]
            edges.append((place, max(scores), *((names, scores) if renamed else ())))
        rows[text_uid(project, text_id, body)] = edges
    ranking = ranking_of(project, model)
    store.write(_PREDICT, rows=sorted(rows.items()), labels=[*places], model=model, ranking=ranking)
