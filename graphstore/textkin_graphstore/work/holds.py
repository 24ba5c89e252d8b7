"""While one process holds a project, other holders and some kinds of job wait.

A holder records its hold and then looks for jobs. A job is recorded and then looks for a hold. So
at least one sees the other. Both look with a write, which in a cluster goes to the leader.
"""

from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass

from textkin_graphstore.connection import Store
from textkin_graphstore.fence import fenced
from textkin_graphstore.work.jobs import lease_ms
from textkin_schema.jobs import Kind
from textkin_schema.keys import uid

_TAKE = """
MERGE (h:Textkin {uid: $uid})
ON CREATE SET h:Hold, h += $hold, h.lease_until = datetime.realtime().epochMillis + $lease
RETURN h.token
"""
_GET = """
MATCH (h:Textkin {uid: $uid})
RETURN h.token AS token, h.owner AS owner, h.activity AS activity, h.excludes AS excludes,
       toFloat(timestamp() - h.lease_until) / $lease AS overdue
"""
_RENEW = """
MATCH (h:Textkin {uid: $uid, token: $token})
SET h.lease_until = datetime.realtime().epochMillis + $lease
RETURN h.token
"""
_RELEASE = "MATCH (h:Textkin {uid: $uid, token: $token}) DELETE h"
# The parts of a cancelled job can write no more, but its owner can until it notices.
_AT_WORK = """
MATCH (j:Job:Textkin {project: $project})
WHERE j.kind IN $kinds
  AND (j.state IN ['queued', 'running'] OR (j.state = 'cancelled' AND j.owner IS NOT NULL))
RETURN j.id AS id, j.kind AS kind, j.state AS state ORDER BY j.created
"""


@dataclass(frozen=True)
class Hold:
    """A hold is one process's exclusive use of a project, kept under a lease."""

    token: str
    owner: str
    #: Those who wait are told the activity, such as "a backup".
    activity: str
    #: Jobs of these kinds must wait.
    excludes: list[Kind]
    #: The owner's renewal is late by this many leases.
    overdue: float


@dataclass(frozen=True)
class JobAtWork:
    """This job stands in the way of a hold, because it may still write."""

    id: str
    kind: Kind
    state: str


def take_hold(store: Store, project: str, hold: Hold) -> bool:
    properties = {
        "project": project,
        "token": hold.token,
        "owner": hold.owner,
        "activity": hold.activity,
        "excludes": hold.excludes,
    }
    found = store.write(_TAKE, uid=_uid(project), hold=properties, lease=lease_ms(store))
    return bool(found[0][0] == hold.token)


def get_hold(store: Store, project: str) -> Hold | None:
    found = store.write(_GET, uid=_uid(project), lease=lease_ms(store))
    # A node that is deleted while it is read has no properties.
    return Hold(**found[0].data()) if found and None not in found[0].values() else None


def renew_hold(store: Store, project: str, token: str) -> bool:
    return bool(store.renew(_RENEW, uid=_uid(project), token=token, lease=lease_ms(store)))


def held(project: str, token: str) -> AbstractContextManager[None]:
    """Let the block's writes commit only while the hold stands."""
    return fenced(_uid(project), token)


def release_hold(store: Store, project: str, token: str) -> None:
    store.write(_RELEASE, uid=_uid(project), token=token)


def jobs_at_work(store: Store, project: str, kinds: Collection[Kind]) -> list[JobAtWork]:
    found = store.write(_AT_WORK, project=project, kinds=list(kinds))
    return [JobAtWork(**record.data()) for record in found]


def _uid(project: str) -> int:
    return uid("hold", project)
