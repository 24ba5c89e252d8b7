"""Records each change of labels in the transaction that makes it, so that it can be taken back.

A project's history is a stack of Change nodes, and the Project's `changes` is its height. A large
change takes several nodes in a row. A node names texts by their hashes, and holds no body.
"""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Literal, NamedTuple

from neo4j import ManagedTransaction
from pydantic import BaseModel

from textkin_graphstore.projects import project_uid
from textkin_schema.keys import uid

#: The `source` of a LABELED edge that a person gave, in the app or with `texts relabel`.
PERSON = 0

_LOCK = "UNWIND $keys AS key MATCH (t:Textkin {key: key}) SET t.id = t.id"
_STATES = """
UNWIND $keys AS key
MATCH (t:Textkin {key: key})
RETURN collect([key, t.uid, [(t)-[r:LABELED]->(l:Textkin) | [l.name, coalesce(r.source, 0)]]])
"""
_PUSH = """
MATCH (p:Textkin {uid: $project})
SET p.lock = true REMOVE p.lock
WITH p
SET p.changes = coalesce(p.changes, 0) + 1
CREATE (c:Textkin:Change {uid: $bottom + p.changes, project: p.name, at: datetime()})
SET c += $change
"""


@dataclass(frozen=True)
class Cause:
    """A cause is the command or job behind some writes. Those of one `id` are undone together."""

    id: str
    kind: Literal["relabel", "ingest", "run", "sync", "rename", "merge", "delete"]
    #: The subject is the name of the file, or says which labels were concerned.
    subject: str


class State(NamedTuple):
    """A state says which text stands under an id, and maps each of its labels to its source."""

    uid: int
    labels: dict[str, int]


class Entry(NamedTuple):
    """An entry says how the text under one id changed. None means that there was no such text."""

    key: int
    before: State | None
    after: State | None


class Record(BaseModel):
    """A record holds what one transaction changed."""

    entries: list[Entry] = []


@contextmanager
def recording(
    tx: ManagedTransaction, project: str, cause: Cause, keys: Iterable[int]
) -> Iterator[None]:
    """Record what the block does to the texts with these keys, which need not exist yet.

    Name each text that may gain or lose a label, be reworded or be retired. Only differences are
    recorded, so a write that is repeated adds nothing.
    """
    # Writers that lock nodes in the same order cannot deadlock.
    wanted = sorted(set(keys))
    if wanted:
        tx.run(_LOCK, keys=wanted).consume()
    before = states(tx, wanted)
    yield
    after = states(tx, wanted)
    entries = [
        Entry(key, old, new)
        for key in wanted
        if (old := before.get(key)) != (new := after.get(key)) and (old or (new and new.labels))
    ]
    if entries:
        push(tx, project, cause, Record.model_construct(entries=entries))


def states(tx: ManagedTransaction, keys: list[int]) -> dict[int, State]:
    found = tx.run(_STATES, keys=keys).value()[0] if keys else []
    return {key: State(text, dict(labels)) for key, text, labels in found}


def push(tx: ManagedTransaction, project: str, cause: Cause, record: Record) -> None:
    change = asdict(cause) | {"record": zlib.compress(record.model_dump_json().encode(), 1)}
    tx.run(_PUSH, project=project_uid(project), bottom=_bottom(project), change=change).consume()


def _bottom(project: str) -> int:
    """The uids of a project's Change nodes count up from here, so no index is needed."""
    return uid("history", project) // 2
