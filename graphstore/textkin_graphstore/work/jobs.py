"""A Job node is the one true record of what has been asked for and how far it has come.

A query locks a job by setting and removing a dummy property. Setting its state to itself would not
do: Neo4j can read the state before it has the lock, and so undo a cancel.
"""

import json
import secrets
from collections.abc import Sequence
from typing import Any

from textkin_graphstore.connection import Store
from textkin_graphstore.server.faults import require_room
from textkin_schema.errors import InputError
from textkin_schema.jobs import Job, JobOptions, Kind
from textkin_schema.keys import uid
from textkin_schema.scope import target_of

KEEP_DAYS = 7
#: Predictions that wait to be fetched for the first time are kept for longer.
KEEP_UNFETCHED_DAYS = 30

_CREATE = """
MERGE (j:Textkin {uid: $uid})
ON CREATE SET j:Job, j += $job, j.state = 'queued', j.created = datetime(), j.cancel = false,
              j.notices = [], j.lease_until = timestamp() + $lease
"""
_GET = "MATCH (j:Textkin {uid: $uid}) RETURN properties(j)"
_LIST = """
MATCH (j:Job:Textkin)
WHERE ($project IS NULL OR j.project = $project) AND ($kinds = [] OR j.kind IN $kinds)
  AND ($target IS NULL OR coalesce(j.target, '') = $target)
RETURN properties(j) ORDER BY j.created DESC LIMIT $limit
"""
_RENEW = """
MATCH (j:Textkin {uid: $uid}) WHERE j.owner = $owner
SET j.lock = true REMOVE j.lock
SET j.lease_until = datetime.realtime().epochMillis + $lease
"""
_NOTICE = """
MATCH (j:Textkin {uid: $uid})
SET j.lock = true REMOVE j.lock
WITH j WHERE NOT $notice IN j.notices
SET j.notices = j.notices + $notice
"""
# A job that is cancelled while it waits its turn has nothing running. Its owner may not look at it
# for a long time, and edits of the project wait for a cancelled job that has one.
# The running parts lose their tokens, so nothing more is written for a job that has ended.
_END = """
MATCH (j:Textkin {uid: $uid})
SET j.lock = true REMOVE j.lock
WITH j, ($state = 'cancelled' AND j.state = 'queued' AND j.step IS NOT NULL) AS idle
WHERE j.state IN ['queued', 'running']
  AND ($token IS NULL OR EXISTS { (j)-[:HAS_PART]->({token: $token}) })
FOREACH (p IN [(j)-[:HAS_PART]->(p {state: 'running'}) | p] | REMOVE p.token)
SET j.owner = CASE WHEN idle THEN null ELSE j.owner END
SET j.state = $state, j.cancel = ($state = 'cancelled'), j.error = $error,
    j.error_is_input = $is_input, j.ended = datetime(), j.progress = null
RETURN j.id
"""
_OWNED = """
MATCH (j:Job:Textkin) WHERE j.owner IS NOT NULL
RETURN j.id AS id, j.owner AS owner, toFloat(timestamp() - j.lease_until) / $lease AS overdue
"""
_DISOWN = """
MATCH (j:Textkin {uid: $uid})
SET j.lock = true REMOVE j.lock
WITH j WHERE j.owner = $owner
REMOVE j.owner
WITH j WHERE j.state IN ['queued', 'running'] AND (j.local OR j.step IS NULL)
FOREACH (p IN [(j)-[:HAS_PART]->(p {state: 'running'}) | p] | REMOVE p.token)
SET j.state = 'failed', j.error = $error, j.ended = datetime(), j.progress = null
"""
_ADOPT = """
MATCH (j:Job:Textkin {project: $project, kind: $kind, options: $options, local: true})
WHERE j.owner IS NULL AND NOT j.cancel AND j.collected IS NULL AND j.fetched IS NULL
  AND EXISTS { (j)-[:HAS_PART]->() }
WITH j ORDER BY j.created DESC LIMIT 1
SET j.lock = true REMOVE j.lock
WITH j WHERE j.owner IS NULL
SET j.owner = $owner, j.lease_until = timestamp() + $lease, j.state = 'queued'
REMOVE j.step, j.error, j.error_is_input, j.ended, j.result
RETURN j.id
"""
_OLD = """
MATCH (j:Job:Textkin)
WHERE j.ended < datetime() - duration({days: $days})
  AND (j.local OR j.state <> 'done' OR j.fetched OR NOT EXISTS { (j)-[:HAS_PART]->() }
       OR j.ended < datetime() - duration({days: $unfetched}))
RETURN j.id
"""
_FETCHED = "MATCH (j:Textkin {uid: $uid}) SET j.fetched = true"
_COLLECTED = "MATCH (j:Textkin {uid: $uid}) SET j.collected = true"
_DELETE_PARTS = """
MATCH (:Textkin {uid: $uid})-[:HAS_PART]->(p:Textkin) WHERE NOT p.step IN $spare
WITH p LIMIT 20
DETACH DELETE p
RETURN count(*)
"""
_DELETE = "MATCH (j:Textkin {uid: $uid}) DETACH DELETE j"


def job_uid(job: str) -> int:
    return uid("job", job)


def create_job(
    store: Store, project: str, kind: Kind, options: JobOptions, local: bool, owner: str
) -> str:
    """`owner` is the calling process. It holds a lease while it sends the input or runs the job."""
    require_room(store.settings)
    job = f"j{secrets.token_hex(5)}"
    properties = {
        "id": job,
        "project": project,
        "target": target_of(project) or None,
        "kind": kind,
        "options": options.model_dump_json(),
        "model": options.model,
        "local": local,
        "owner": owner,
    }
    store.write(_CREATE, uid=job_uid(job), job=properties, lease=lease_ms(store))
    return job


def adopt_job(
    store: Store, project: str, kind: Kind, options: JobOptions, owner: str
) -> str | None:
    """Reopen an interrupted local job, so that parts whose input is the same need not run again."""
    wanted = {"project": project, "kind": kind, "options": options.model_dump_json()}
    found = store.write(_ADOPT, **wanted, owner=owner, lease=lease_ms(store))
    return found[0][0] if found else None


def get_job(store: Store, job: str) -> Job:
    found = store.read(_GET, uid=job_uid(job))
    if not found:
        raise InputError(f"There is no job {job!r}. `textkin jobs` lists the jobs.")
    return _parse(found[0][0])


def job_exists(store: Store, job: str) -> bool:
    return bool(store.read(_GET, uid=job_uid(job)))


def list_jobs(
    store: Store,
    project: str | None,
    limit: int,
    kinds: Sequence[Kind] = (),
    target: str | None = None,
) -> list[Job]:
    """List jobs, the newest first. With no `target`, they are those of all label columns."""
    found = store.read(_LIST, project=project, kinds=list(kinds), target=target, limit=limit)
    return [_parse(record[0]) for record in found]


def renew_job(store: Store, job: str, owner: str) -> None:
    store.renew(_RENEW, uid=job_uid(job), owner=owner, lease=lease_ms(store))


def add_notice(store: Store, job: str, level: int, message: str) -> None:
    store.write(_NOTICE, uid=job_uid(job), notice=json.dumps([level, message]))


def fail_job(
    store: Store, job: str, error: str, *, is_input: bool = False, token: str | None = None
) -> None:
    """With the `token` of a claim, the job fails only if that claim still stands."""
    store.write(_END, uid=job_uid(job), state="failed", error=error, is_input=is_input, token=token)


def cancel_job(store: Store, job: str) -> bool:
    """Return False if the job had already ended. Its running parts can write no more."""
    ending = {"state": "cancelled", "error": None, "is_input": False, "token": None}
    return bool(store.write(_END, uid=job_uid(job), **ending))


def owned_jobs(store: Store) -> list[tuple[str, str, float]]:
    """Return each owned job's id, its owner, and by how many leases that owner is late."""
    return [
        (found["id"], found["owner"], found["overdue"])
        for found in store.read(_OWNED, lease=lease_ms(store))
    ]


def disown_job(store: Store, job: str, owner: str) -> None:
    """Take a job from its owner. A job that cannot go on without its owner fails."""
    error = "The command was interrupted. Repeat it to go on."
    store.write(_DISOWN, uid=job_uid(job), owner=owner, error=error)


def delete_parts(store: Store, job: str, spare: tuple[str, ...] = ()) -> None:
    """Delete a job's parts, except those of the steps in `spare`."""
    while store.write(_DELETE_PARTS, uid=job_uid(job), spare=spare)[0][0]:
        pass


def mark_fetched(store: Store, job: str) -> None:
    store.write(_FETCHED, uid=job_uid(job))


def mark_collected(store: Store, job: str) -> None:
    store.write(_COLLECTED, uid=job_uid(job))
    delete_parts(store, job)


def forget_old_jobs(store: Store) -> None:
    for found in store.read(_OLD, days=KEEP_DAYS, unfetched=KEEP_UNFETCHED_DAYS):
        delete_job(store, found[0])


def delete_job(store: Store, job: str) -> None:
    # The mark tells a reader of its predictions that they are gone, and have not just ended.
    mark_collected(store, job)
    store.write(_DELETE, uid=job_uid(job))


def lease_ms(store: Store) -> int:
    return int(store.settings.lease_seconds * 1000)


def _parse(properties: dict[str, Any]) -> Job:
    nested = ("options", "progress", "sent", "result")
    return Job.model_validate(
        properties
        | {name: json.loads(properties[name]) for name in nested if name in properties}
        | {"notices": [json.loads(notice) for notice in properties["notices"]]}
        | {"created": properties["created"].to_native()}
    )
