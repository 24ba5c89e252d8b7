"""Model nodes, and the PREDICTED edges that they leave."""

import json
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from textkin.graphstore.blobs import delete_owner, read_arrays, write_arrays
from textkin.graphstore.connection import Store
from textkin.graphstore.graphs import graph_uid
from textkin.graphstore.jobs import job_uid
from textkin.graphstore.projects import label_uid, project_uid
from textkin.graphstore.texts import text_uid
from textkin.schema.errors import InputError, TextkinError
from textkin.schema.keys import uid
from textkin.schema.reports import ModelInfo
from textkin.schema.rows import Prediction

_BEGIN = "MERGE (m:Textkin {uid: $uid}) SET m:DraftModel, m.project = $project, m.job = $job"
# The first SET locks the job, so of two attempts at one job only the first publishes.
_PUBLISH = """
MATCH (j:Textkin {uid: $job})
SET j.state = j.state
WITH j WHERE j.model IS NULL AND j.state = 'running' AND NOT j.cancel
MATCH (p:Textkin {uid: $project}), (m:DraftModel:Textkin {uid: $uid}), (g:Textkin {uid: $graph})
SET p.last_model = p.last_model + 1
REMOVE m:DraftModel
SET m:Model, m.number = p.last_model, m.method = $method, m.info = $info, j.model = p.last_model
CREATE (m)-[:TRAINED_ON]->(g)
"""
_OF_JOB = "MATCH (j:Textkin {uid: $job}) WHERE j.model IS NOT NULL RETURN j.model"
_USE = "MATCH (j:Textkin {uid: $job}) SET j.model = $number"
_LIST = """
MATCH (m:Model:Textkin {project: $project})
RETURN m.number AS number, m.info AS info ORDER BY number
"""
_UID = "MATCH (m:Model:Textkin {project: $project, number: $number}) RETURN m.uid"
_WITHDRAW_OLD = """
MATCH (m:Model:Textkin {project: $project})
WITH m ORDER BY m.number DESC SKIP $keep
WHERE NOT EXISTS { MATCH (j:Job:Textkin {project: $project, model: m.number})
                   WHERE j.state IN ['queued', 'running'] }
REMOVE m:Model, m.job
SET m:DraftModel
"""
_ABANDONED = """
MATCH (m:DraftModel:Textkin {project: $project})
WHERE NOT EXISTS { MATCH (j:Job:Textkin {id: m.job}) WHERE j.state IN ['queued', 'running'] }
RETURN m.uid AS uid, m.number AS number
"""
_DELETE_PREDICTIONS = """
MATCH (:Label:Textkin {project: $project})<-[r:PREDICTED {model: $number}]-(:Textkin)
WITH r LIMIT 50000
DELETE r
RETURN count(*)
"""
_PREDICT = """
UNWIND $rows AS row
MATCH (t:Textkin {uid: row[0]}) WHERE t:Text
MATCH (l:Textkin {uid: row[1]})
MERGE (t)-[r:PREDICTED {model: $model}]->(l)
SET r.score = row[2]
"""


def save_model(
    store: Store, project: str, job: str, info: ModelInfo, arrays: Mapping[str, NDArray[Any]]
) -> int:
    """Store a job's model and give it the next number. A job never gets a second model."""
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
        info=info.model_dump_json(exclude={"number"}),
    )
    found = store.write(_OF_JOB, job=job_uid(job))
    if not found:
        raise TextkinError("The job was stopped, so its model was not kept.")
    return int(found[0][0])


def use_model(store: Store, job: str, number: int) -> None:
    """Let a job go on with a model that is already there, in place of training one."""
    store.write(_USE, job=job_uid(job), number=number)


def list_models(store: Store, project: str) -> list[ModelInfo]:
    """The oldest first."""
    return [
        ModelInfo.model_validate({**json.loads(found["info"]), "number": found["number"]})
        for found in store.read(_LIST, project=project)
    ]


def find_model(store: Store, project: str, number: int | None) -> ModelInfo:
    """The model with this number, or else the newest."""
    models = {model.number: model for model in list_models(store, project)}
    if not models:
        raise InputError(f"Project {project!r} has no model yet. Run `textkin train` first.")
    if number is not None and number not in models:
        kept = ", ".join(map(str, models))
        raise InputError(f"Project {project!r} has no model {number}. It has: {kept}.")
    return models[max(models) if number is None else number]


def model_arrays(store: Store, project: str, number: int) -> dict[str, NDArray[Any]]:
    found = store.read(_UID, project=project, number=number)
    if not found:
        raise InputError(f"Model {number} of project {project!r} has been deleted.")
    return read_arrays(store, found[0][0], "arrays")


def prune_models(store: Store, project: str, keep: int) -> None:
    """Delete all but the newest models and those in use, and what interrupted saves left."""
    store.write(_WITHDRAW_OLD, project=project, keep=keep)
    for draft in store.read(_ABANDONED, project=project):
        while store.write(_DELETE_PREDICTIONS, project=project, number=draft["number"])[0][0]:
            pass
        delete_owner(store, draft["uid"])


def write_predictions(
    store: Store, project: str, model: int, predictions: Sequence[Prediction]
) -> None:
    """Record the answers for texts that the project holds under the same id and body."""
    rows = [
        (text_uid(project, answer.id, answer.text), label_uid(project, name), answer.scores[name])
        for answer in predictions
        for name in answer.labels
    ]
    store.write(_PREDICT, rows=sorted(rows), model=model)
