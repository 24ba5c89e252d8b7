"""Records each change of labels in the transaction that makes it, so that it can be taken back.

A project's history is a stack of Change nodes, and the Project's `changes` is its height. A large
change takes several nodes in a row. A node names texts by their hashes, and holds no body.
"""

import zlib
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import groupby, islice
from typing import NamedTuple

from neo4j import ManagedTransaction
from neo4j.time import DateTime
from pydantic import BaseModel

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.marks import ALL_LABELS, Labels, by_target
from textkin_graphstore.projects import label_uid, project_uid
from textkin_schema.keys import uid
from textkin_schema.records.history import ChangeKind, LabelChange
from textkin_schema.scope import MAIN, scope, target_of

#: The `source` of a LABELED edge that a person gave, in the app or with `texts relabel`.
PERSON = 0
#: The texts that this many of the latest changes have retired are kept, so that they can return.
REMOVALS_KEPT = 5
_NODES_PER_READ = 200

_LOCK = "UNWIND $keys AS key MATCH (t:Textkin {key: key}) SET t.id = t.id RETURN collect(key)"
_STATES = f"""
UNWIND $keys AS key
MATCH (t:Textkin {{key: key}})
RETURN collect([key, t.uid, t.unlabelled, t.target_unlabelled, {ALL_LABELS}])
"""
_PUSH = """
MATCH (p:Textkin {uid: $project})
SET p.lock = true REMOVE p.lock
WITH p
SET p.changes = coalesce(p.changes, 0) + 1
CREATE (c:Textkin:Change {uid: $bottom + p.changes, project: p.name, at: datetime()})
SET c += $change
"""
_FIRST_GIVEN = """
UNWIND $uids AS uid
MATCH (l:Textkin {uid: uid}) WHERE l.given IS NULL
SET l.given = true
RETURN uid
"""
_POP = """
MATCH (p:Textkin {uid: $project}), (c:Textkin {uid: $uid})
SET p.changes = $uid - $bottom - 1
WITH c, c.record AS record
DELETE c
RETURN record
"""
_HEIGHT = "MATCH (p:Textkin {uid: $project}) RETURN max(p.changes)"
_HEADS = """
UNWIND range($first, $last) AS uid
MATCH (c:Textkin {uid: uid})
RETURN uid, c.id, c.kind, c.subject, c.at, c.texts, c.retires ORDER BY uid DESC
"""
_RECORDS = "UNWIND $uids AS uid MATCH (c:Textkin {uid: uid}) RETURN uid, c.record"
_REWRITE = "MATCH (c:Textkin {uid: $uid}) SET c += $change"
_DELETE = "MATCH (c:Textkin {uid: $uid}) DELETE c"


@dataclass(frozen=True)
class Cause:
    """A cause is the command or job behind some writes. Those of one `id` are undone together."""

    id: str
    kind: ChangeKind
    #: The subject is the name of the file, or says which labels were concerned.
    subject: str


class State(NamedTuple):
    """A state says which text stands under an id, and maps each of its labels to its source."""

    uid: int
    labels: dict[str, int]
    #: A person took its labels off, so a file that repeats itself does not put them back.
    unlabelled: bool | None
    #: These two say the same of the further label columns.
    targets: dict[str, Labels] | None = None
    target_unlabelled: list[str] | None = None

    @property
    def columns(self) -> dict[str, Labels]:
        return {MAIN: self.labels, **(self.targets or {})}


class Entry(NamedTuple):
    """An entry says how the text under one id changed. None means that there was no such text."""

    key: int
    before: State | None
    after: State | None

    @property
    def retired(self) -> int | None:
        """Return the uid of the text that has lost the id, if one has."""
        if self.before and (self.after is None or self.after.uid != self.before.uid):
            return self.before.uid
        return None


class Move(BaseModel):
    """A move is the renaming, merging or deleting of a Label node."""

    kind: ChangeKind
    target: str = MAIN
    old: str
    new: str | None
    description: str | None
    place: int | None = None
    #: This has each model's `renamed` as it was before, by the model's number.
    told: dict[int, str | None]


class Record(BaseModel):
    """A record holds what one transaction changed."""

    entries: list[Entry] = []
    #: No text ever had the labels with these uids before.
    first_given: list[int] = []
    move: Move | None = None
    #: The source with this number was removed.
    source: int | None = None


class Head(NamedTuple):
    """A head is a Change node without its record."""

    uid: int
    id: str
    kind: ChangeKind
    subject: str
    at: DateTime
    texts: int
    retires: bool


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
    before = lock_texts(tx, wanted)
    yield
    after = _states(tx, wanted)
    entries = [
        Entry(key, old, new)
        for key in wanted
        if (old := before.get(key)) != (new := after.get(key))
        and (old or (new and (new.labels or new.targets)))
    ]
    if entries:
        columns = (column for state in after.values() for column in state.columns.items())
        given = {(target, name) for target, labels in columns for name in labels}
        uids = sorted(label_uid(scope(project, target), name) for target, name in given)
        first = tx.run(_FIRST_GIVEN, uids=uids)
        push(tx, project, cause, Record.model_construct(entries=entries, first_given=first.value()))


def lock_texts(tx: ManagedTransaction, keys: list[int]) -> dict[int, State]:
    """Return the states of the texts that exist, which stay true until the commit."""
    return _states(tx, tx.run(_LOCK, keys=keys).value()[0]) if keys else {}


def push(
    tx: ManagedTransaction, project: str, cause: Cause, record: Record, texts: int = 0
) -> None:
    """Add a record. `texts` counts those that it concerns without having an entry for them."""
    change = asdict(cause) | _properties(record, texts)
    if (target := target_of(project)) and cause.kind in ("relabel", "rename", "merge", "delete"):
        change["subject"] = f"{cause.subject} in the column {target!r}"
    tx.run(_PUSH, project=project_uid(project), bottom=_bottom(project), change=change).consume()


def pop(tx: ManagedTransaction, project: str, top: Head) -> Record:
    """Take the top node off the stack. The record is empty if it has gone already."""
    found = tx.run(_POP, project=project_uid(project), bottom=_bottom(project), uid=top.uid).value()
    return _parse(found[0]) if found else Record()


def changes(store: Store, project: str) -> Iterator[tuple[LabelChange, list[Head]]]:
    """Yield each change with its nodes, the latest first.

    A job that another change came in the middle of counts as two.
    """
    for _, group in groupby(_heads(store, project), lambda head: head.id):
        heads = list(group)
        top, texts = heads[0], sum(head.texts for head in heads)
        named = {"id": top.id, "kind": top.kind, "subject": top.subject}
        yield LabelChange(**named, at=top.at.to_native(), texts=texts), heads


def records(store: Store, heads: Iterable[Head]) -> Iterator[tuple[int, Record]]:
    """Yield the uid and the record of each of these nodes."""
    uids = (head.uid for head in heads)
    while page := list(islice(uids, 20)):
        yield from ((node, _parse(data)) for node, data in store.read(_RECORDS, uids=page))


def retired_texts(store: Store, project: str) -> list[int]:
    """List the uids of the retired texts that must be kept for an undo."""
    retiring = ([head for head in heads if head.retires] for _, heads in changes(store, project))
    latest = (head for heads in islice(filter(None, retiring), REMOVALS_KEPT) for head in heads)
    entries = (entry for _, record in records(store, latest) for entry in record.entries)
    return [entry.retired for entry in entries if entry.retired is not None]


def forget_texts(store: Store, project: str, keys: Container[int]) -> None:
    """Take these texts out of every record. A change that concerned no other text goes too."""
    for node, record in records(store, _heads(store, project)):
        kept = [entry for entry in record.entries if entry.key not in keys]
        if len(kept) == len(record.entries):
            continue
        if kept:
            record.entries = kept
            store.write(_REWRITE, uid=node, change=_properties(record))
        else:
            store.write(_DELETE, uid=node)


def _states(tx: ManagedTransaction, keys: list[int]) -> dict[int, State]:
    found = tx.run(_STATES, keys=keys).value()[0] if keys else []
    return {
        key: State(text, labels, unlabelled, targets or None, target_unlabelled)
        for key, text, unlabelled, target_unlabelled, edges in found
        for labels, targets in [by_target(edges)]
    }


def _heads(store: Store, project: str) -> Iterator[Head]:
    bottom, height = _bottom(project), store.read(_HEIGHT, project=project_uid(project))[0][0] or 0
    for last in range(bottom + height, bottom, -_NODES_PER_READ):
        first = max(last - _NODES_PER_READ, bottom) + 1
        yield from (Head(*found) for found in store.read(_HEADS, first=first, last=last))


def _properties(record: Record, texts: int = 0) -> dict[str, object]:
    return {
        "record": zlib.compress(record.model_dump_json().encode(), 1),
        "texts": texts + len(record.entries),
        "retires": any(entry.retired is not None for entry in record.entries),
    }


def _parse(data: bytes) -> Record:
    return Record.model_validate_json(zlib.decompress(data))


def _bottom(project: str) -> int:
    """The uids of a project's Change nodes count up from here, so no index is needed."""
    return uid("history", project) // 2
