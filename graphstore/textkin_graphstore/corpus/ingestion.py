"""Adds, updates and retires Text nodes. Every write can be repeated."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Literal

from neo4j import ManagedTransaction

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import PAGE, text_key, text_uid
from textkin_graphstore.members import in_pages
from textkin_graphstore.projects import label_uid, project_uid
from textkin_graphstore.server.faults import require_room
from textkin_schema.arrays import Ints
from textkin_schema.keys import body_digest
from textkin_schema.payloads import IncomingText

Change = Literal["new", "updated", "reworded", "unchanged", "unknown"]

# The SET takes each node's lock, so that what is read stays true until the commit.
_CURRENT = """
UNWIND $keys AS key
MATCH (t:Textkin {key: key})
SET t.key = key
RETURN key, t.uid AS uid, t.position AS position, t.extra AS extra, t.added_by AS added_by,
       t.changed_by AS changed_by, t.reworded AS reworded,
       COLLECT { MATCH (t)-[:LABELED]->(l:Textkin) RETURN l.uid } AS labels
"""
# The next two queries keep the project's count of texts, so that the web app needs no scan.
_RETIRE = """
UNWIND $keys AS key
MATCH (t:Textkin {key: key})
SET t.id = t.id
WITH t WHERE t:Text
REMOVE t:Text, t.key
SET t:RetiredText
FOREACH (link IN [(t)-[r:LABELED|PREDICTED]->(:Textkin) | r] | DELETE link)
WITH count(t) AS retired WHERE retired > 0
MATCH (p:Textkin {uid: $project})
SET p.texts = p.texts - retired
"""
_WRITE = """
UNWIND $texts AS text
MERGE (t:Textkin {uid: text.uid})
WITH t, text, t:Text AS counted
REMOVE t:RetiredText
SET t:Text, t += text
WITH count(CASE WHEN NOT counted THEN 1 END) AS added WHERE added > 0
MATCH (p:Textkin {uid: $project})
SET p.texts = p.texts + added, p.classified_by = null
"""
_UNLABEL = """
UNWIND $keys AS key
MATCH (:Textkin {key: key})-[r:LABELED]->(:Textkin)
DELETE r
"""
_LABEL = """
UNWIND $pairs AS pair
MATCH (t:Textkin {key: pair[0]})
MATCH (l:Textkin {uid: pair[1]})
MERGE (t)-[:LABELED]->(l)
"""
_DELETE_RETIRED = """
UNWIND $uids AS uid
MATCH (t:Textkin {uid: uid})
SET t.id = t.id
WITH t WHERE t:RetiredText
DETACH DELETE t
"""


def write_texts(
    store: Store, project: str, texts: Sequence[IncomingText], job: str
) -> list[Change]:
    """Write texts of distinct ids in one transaction. Their Label nodes must exist.

    A text remembers the job that last changed it, so a repeated part reports the same changes.
    """

    def write(tx: ManagedTransaction) -> list[Change]:
        keys = [text_key(project, text.id) for text in texts]
        current = {found["key"]: found.data() for found in tx.run(_CURRENT, keys=sorted(keys))}
        batch = _Batch(project, job)
        changes = [batch.add(t, key, current.get(key)) for t, key in zip(texts, keys, strict=True)]
        for query, name, values in (
            (_RETIRE, "keys", batch.retire),
            (_WRITE, "texts", batch.write),
            (_UNLABEL, "keys", batch.unlabel),
            (_LABEL, "pairs", batch.label),
        ):
            if values:
                tx.run(query, {name: values}, project=project_uid(project)).consume()
        return changes

    require_room(store.settings)
    return store.transact(write)


def retire_texts(store: Store, project: str, ids: Sequence[str]) -> None:
    """Take texts out of the project. Their nodes stay while a graph uses them."""
    for keys in _key_pages(project, ids):
        store.write(_RETIRE, keys=keys, project=project_uid(project))


def delete_retired(store: Store, uids: Ints) -> None:
    for page in in_pages(uids, PAGE):
        store.write(_DELETE_RETIRED, uids=page)


def clear_labels(store: Store, project: str, ids: Sequence[str]) -> None:
    for keys in _key_pages(project, ids):
        store.write(_UNLABEL, keys=keys)


def set_labels(store: Store, project: str, ids: Sequence[str], labels: Sequence[str]) -> None:
    """Replace these texts' labels. The Label nodes must exist."""

    def write(tx: ManagedTransaction, keys: list[int]) -> None:
        tx.run(_CURRENT, keys=keys).consume()
        tx.run(_UNLABEL, keys=keys).consume()
        tx.run(_LABEL, pairs=[(key, label) for key in keys for label in uids]).consume()

    uids = [label_uid(project, name) for name in labels]
    for keys in _key_pages(project, ids):
        store.transact(partial(write, keys=keys))


def _key_pages(project: str, ids: Sequence[str]) -> Iterator[list[int]]:
    # Writers that lock nodes in the same order cannot deadlock.
    return in_pages(sorted(text_key(project, text_id) for text_id in ids), PAGE)


class _Batch:
    """A batch collects the writes that turn what is stored into what came in."""

    def __init__(self, project: str, job: str) -> None:
        self._project, self._job = project, job
        self.retire: list[int] = []
        self.write: list[dict[str, Any]] = []
        self.unlabel: list[int] = []
        self.label: list[tuple[int, int]] = []

    def add(self, text: IncomingText, key: int, old: dict[str, Any] | None) -> Change:
        labels = {label_uid(self._project, name) for name in text.labels}
        if old is None:
            if text.body is None:
                return "unknown"
            self._create(text, text.body, key, labels, reworded=False)
            return "new"

        labels = labels or set(old["labels"])
        extra = json.loads(old["extra"] or "{}") | text.extra
        if text.body is not None and text_uid(self._project, text.id, text.body) != old["uid"]:
            self.retire.append(key)
            merged = text._replace(extra=extra, position=old["position"])
            self._create(merged, text.body, key, labels, reworded=True)
            return "reworded"
        elif labels != set(old["labels"]) or _to_json(extra) != old["extra"]:
            self.write.append(
                {"uid": old["uid"], "extra": _to_json(extra), "changed_by": self._job}
            )
            self.unlabel.append(key)
            self.label += [(key, label) for label in labels]
        elif old["changed_by"] != self._job:
            return "unchanged"
        if old["added_by"] != self._job:
            return "updated"
        return "reworded" if old["reworded"] else "new"

    def _create(
        self, text: IncomingText, body: str, key: int, labels: set[int], reworded: bool
    ) -> None:
        self.write.append(
            {
                "uid": text_uid(self._project, text.id, body),
                "key": key,
                "project": self._project,
                "id": text.id,
                "body": body,
                "digest": body_digest(body),
                "position": text.position,
                "extra": _to_json(text.extra),
                "added_by": self._job,
                "reworded": reworded or None,
                "changed_by": self._job,
            }
        )
        self.label += [(key, label) for label in labels]


def _to_json(extra: dict[str, Any]) -> str | None:
    return json.dumps(extra, ensure_ascii=False) if extra else None
