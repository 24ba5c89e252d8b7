"""Renames, merges and deletes Label nodes. An interrupted call can be repeated.

A model goes on answering with the names that it learnt. Its `renamed` says, as JSON, what has
become of each name that has changed, so that its PREDICTED edges lead to the right node.
"""

import json

from neo4j import ManagedTransaction

from textkin_graphstore.connection import Store
from textkin_graphstore.members import delete_nodes
from textkin_graphstore.projects import label_uid
from textkin_schema.keys import label_key

EDGES_PER_WRITE = 10_000

_RENAME = "MATCH (l:Textkin {uid: $old}) SET l.uid = $new, l.name = $name"
_MODELS = "MATCH (m:Model:Textkin {project: $project}) RETURN m.uid, m.info, m.renamed"
_SET_RENAMED = "MATCH (m:Textkin {uid: $uid}) SET m.renamed = $renamed"
_RENAMED = "MATCH (m:Model:Textkin {project: $project, number: $number}) RETURN m.renamed"
_MOVE_LABELED = """
MATCH (:Textkin {uid: $old})<-[r:LABELED]-(t:Textkin)
WITH r, t LIMIT $limit
MATCH (l:Textkin {uid: $new})
MERGE (t)-[:LABELED]->(l)
DELETE r
RETURN count(*)
"""
_MOVE_PREDICTED = """
MATCH (:Textkin {uid: $old})<-[r:PREDICTED]-(t:Textkin)
WITH r, t, r.model AS model, r.score AS score LIMIT $limit
MATCH (l:Textkin {uid: $new})
MERGE (t)-[moved:PREDICTED {model: model}]->(l)
SET moved.score = CASE WHEN moved.score > score THEN moved.score ELSE score END,
    moved.ranking = r.ranking
DELETE r
RETURN count(*)
"""


def rename_label(store: Store, project: str, old: str, new: str) -> None:
    """Rename a label. The caller has checked that no other label has the new name."""

    def rename(tx: ManagedTransaction) -> None:
        uids = {"old": label_uid(project, old), "new": label_uid(project, new)}
        tx.run(_RENAME, uids, name=new).consume()
        _tell_models(tx, project, old, new, is_new=label_key(old) != label_key(new))

    store.transact(rename)


def merge_label(store: Store, project: str, old: str, into: str) -> None:
    """Move a label's edges to another existing label, and then delete it."""
    store.transact(lambda tx: _tell_models(tx, project, old, into, is_new=False))
    uids = {"old": label_uid(project, old), "new": label_uid(project, into)}
    for query in (_MOVE_LABELED, _MOVE_PREDICTED):
        store.write_in_rounds(query, EDGES_PER_WRITE, **uids)
    delete_label(store, project, old)


def delete_label(store: Store, project: str, name: str) -> None:
    delete_nodes(store, [label_uid(project, name)])


def current_names(store: Store, project: str, model: int) -> dict[str, str | None]:
    """Map a model's renamed or merged labels to their current names, or to None for no name."""
    found = store.read(_RENAMED, project=project, number=model)
    return dict(json.loads(found[0][0] or "{}")) if found else {}


def _tell_models(tx: ManagedTransaction, project: str, old: str, new: str, is_new: bool) -> None:
    # A deleted label has nothing to do with another that takes its name.
    moves = {label_key(new): None} if is_new else {}
    changes: dict[str, str | None] = {**moves, label_key(old): new}
    for model, info, renamed in list(tx.run(_MODELS, project=project)):
        names = {name: name for name in json.loads(info)["labels"]} | json.loads(renamed or "{}")
        now = {own: name and changes.get(label_key(name), name) for own, name in names.items()}
        changed = {own: name for own, name in now.items() if name != own}
        tx.run(_SET_RENAMED, uid=model, renamed=json.dumps(changed) if changed else None).consume()
