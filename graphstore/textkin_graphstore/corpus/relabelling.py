"""Replaces texts' labels, and renames, merges and deletes Label nodes, all on record.

A model goes on answering with the names that it learnt. Its `renamed` says, as JSON, what has
become of each name that has changed, so that its PREDICTED edges lead to the right node. From then
on an edge also keeps the model's own answers in `learnt` and `scores`, so a merge can be undone.
"""

import json
from collections.abc import Iterable, Sequence
from functools import partial

from neo4j import ManagedTransaction

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import history
from textkin_graphstore.corpus.history import PERSON, Cause, Move, Record
from textkin_graphstore.corpus.texts import LABELS, PAGE, text_key
from textkin_graphstore.members import delete_nodes, in_pages
from textkin_graphstore.projects import label_uid, scoped
from textkin_schema.errors import StaleError
from textkin_schema.keys import body_digest, label_key
from textkin_schema.records.history import ChangeKind, Expected
from textkin_schema.scope import target_of

EDGES_PER_WRITE = 5000

_UNLABEL = """
UNWIND $keys AS key
MATCH (:Textkin {key: key})-[r:LABELED]->(l:Textkin) WHERE coalesce(l.target, '') = $target
DELETE r
"""
_ENSURE_LABELS = """
UNWIND $labels AS label
MERGE (l:Textkin {uid: label[0]})
ON CREATE SET l:Label, l.project = $project, l.target = nullIf($target, ''), l.name = label[1],
              l.given = $given
"""
_LABEL = """
UNWIND $edges AS edge
MATCH (t:Textkin {key: edge[0]})
MATCH (l:Textkin {uid: edge[1]})
CREATE (t)-[:LABELED {source: edge[2]}]->(l)
"""
_NOTE_UNLABELLED = f"""
UNWIND $keys AS key
MATCH (t:Textkin {{key: key}})
SET t.unlabelled = CASE WHEN $cleared AND (t.unlabelled OR {LABELS} <> []) THEN true END
"""
_NOTE_UNLABELLED_IN_TARGET = f"""
UNWIND $keys AS key
MATCH (t:Textkin {{key: key}})
WITH t, $cleared AND ($target IN t.target_unlabelled OR {LABELS} <> []) AS noted
SET t.target_unlabelled = nullIf(COLLECT {{
    UNWIND coalesce(t.target_unlabelled, []) + $target AS one
    WITH DISTINCT one WHERE one <> $target OR noted
    RETURN one ORDER BY one
}}, [])
"""
_SEEN = f"UNWIND $keys AS key MATCH (t:Textkin {{key: key}}) RETURN t.id, t.digest, {LABELS}"
_NODE = "MATCH (l:Textkin {uid: $uid}) RETURN l.description, l.place, COUNT { (l)<-[:LABELED]-() }"
_DROP_UNUSED = """
UNWIND $uids AS uid
MATCH (l:Textkin {uid: uid}) WHERE l.description IS NULL AND NOT EXISTS { (l)--() }
DELETE l
"""
_RENAME = "MATCH (l:Textkin {uid: $old}) SET l.uid = $new, l.name = $name"
_DELETE = "MATCH (l:Textkin {uid: $uid}) DETACH DELETE l"
_MODELS = """
MATCH (m:Model:Textkin {project: $project}) WHERE coalesce(m.target, '') = $target
RETURN m.number, m.info, m.renamed
"""
_SET_RENAMED = "MATCH (m:Model:Textkin {project: $project, number: $number}) SET m.renamed = $to"
_RENAMED = "MATCH (m:Model:Textkin {project: $project, number: $number}) RETURN m.renamed"
_LABELLED = "MATCH (:Textkin {uid: $old})<-[:LABELED]-(t:Textkin) RETURN t.key LIMIT $limit"
# With no new label the edges only go. A person's label stays a person's, so no file takes it back.
_MOVE_LABELED = """
UNWIND $keys AS key
MATCH (t:Textkin {key: key})-[r:LABELED]->(:Textkin {uid: $old})
WITH t, r, r.source AS source
DELETE r
WITH t, source
MATCH (l:Textkin {uid: $new})
MERGE (t)-[moved:LABELED]->(l)
SET moved.source = CASE source WHEN $person THEN source ELSE coalesce(moved.source, source) END
"""
_NOTE_LEARNT = """
MATCH (:Textkin {uid: $label})<-[r:PREDICTED {model: $model}]-(:Textkin) WHERE r.learnt IS NULL
WITH r LIMIT $limit
SET r.learnt = [$name], r.scores = [r.score]
RETURN count(*)
"""
_MOVE_PREDICTED = """
MATCH (:Textkin {uid: $old})<-[r:PREDICTED]-(t:Textkin)
WITH r, t, r.model AS model, r.score AS score LIMIT $limit
MATCH (l:Textkin {uid: $new})
MERGE (t)-[moved:PREDICTED {model: model}]->(l)
SET moved.score = CASE WHEN moved.score > score THEN moved.score ELSE score END,
    moved.learnt = coalesce(moved.learnt, []) + r.learnt,
    moved.scores = coalesce(moved.scores, []) + r.scores,
    moved.ranking = r.ranking
DELETE r
RETURN count(*)
"""


def set_labels(
    store: Store,
    project: str,
    cause: Cause,
    ids: Sequence[str],
    labels: Sequence[str],
    expected: Expected | None = None,
) -> None:
    """Give these texts a person's labels in place of those that they have.

    An `expected` label goes if this leaves it unused, as when a mistyped one is taken back.
    """

    def write(tx: ManagedTransaction, keys: list[int]) -> None:
        with history.recording(tx, project, cause, keys):
            if expected:
                _require_as_seen(tx, project, keys, labels, expected)
            noting = _NOTE_UNLABELLED_IN_TARGET if target_of(project) else _NOTE_UNLABELLED
            tx.run(noting, scoped(project), keys=keys, cleared=not labels).consume()
            write_labels(tx, project, dict.fromkeys(keys, dict.fromkeys(labels, PERSON)))
            drop_unused(tx, [label_uid(project, n) for n in expected.labels] if expected else [])

    keys = sorted(text_key(project, text_id) for text_id in ids)
    # A write that may be refused takes one transaction, so that it is refused whole.
    for page in [keys] if expected else in_pages(keys, PAGE):
        store.transact(partial(write, keys=page))


def write_labels(
    tx: ManagedTransaction, project: str, labels: dict[int, dict[str, int]], again: bool = False
) -> None:
    """Give each key's text exactly these labels and sources. `again` says that none is new."""
    uids = ensure_labels(tx, project, {name for one in labels.values() for name in one}, again)
    edges = [(key, uids[name], by) for key, one in labels.items() for name, by in one.items()]
    tx.run(_UNLABEL, scoped(project), keys=list(labels)).consume()
    tx.run(_LABEL, edges=edges).consume()


def ensure_labels(
    tx: ManagedTransaction, project: str, names: Iterable[str], again: bool
) -> dict[str, int]:
    """Create the Label nodes that are missing, and return the uids of all."""
    uids = {name: label_uid(project, name) for name in names}
    labels = sorted((label, name) for name, label in uids.items())
    tx.run(_ENSURE_LABELS, scoped(project), labels=labels, given=again or None).consume()
    return uids


def drop_unused(tx: ManagedTransaction, uids: list[int]) -> None:
    """Delete those of the labels that have no text, no prediction and no description."""
    if uids:
        tx.run(_DROP_UNUSED, uids=sorted(uids)).consume()


def rename_label(store: Store, project: str, cause: Cause, old: str, new: str) -> None:
    """Rename a label. The caller has checked that no other label has the new name."""

    def rename(tx: ManagedTransaction) -> None:
        _record_move(tx, project, cause, "rename", old, new)
        rename_node(tx, project, old, new, is_new=label_key(old) != label_key(new))

    if old != new:
        store.transact(rename)


def merge_label(store: Store, project: str, cause: Cause, old: str, into: str) -> None:
    """Move a label's edges to another existing label, and then delete it."""

    def end(tx: ManagedTransaction) -> None:
        _tell_models(tx, project, old, into, is_new=False)
        tx.run(_DELETE, uid=label_uid(project, old)).consume()

    store.transact(lambda tx: _record_move(tx, project, cause, "merge", old, into))
    _move_labeled(store, project, cause, old, into)
    _move_predicted(store, project, old, into)
    store.transact(end)


def delete_label(store: Store, project: str, cause: Cause, name: str) -> None:
    store.transact(lambda tx: _record_move(tx, project, cause, "delete", name, None))
    _move_labeled(store, project, cause, name, None)
    delete_nodes(store, [label_uid(project, name)])


def current_names(store: Store, project: str, model: int) -> dict[str, str | None]:
    """Map a model's renamed or merged labels to their current names, or to None for no name."""
    found = store.read(_RENAMED, project=project, number=model)
    return dict(json.loads(found[0][0] or "{}")) if found else {}


def learnt_names(store: Store, project: str, label: str) -> dict[int, list[str]]:
    """Map each model's number to the names that it learnt for what is now this label."""
    return {
        number: [
            own
            for own, now in _names_now(info, renamed).items()
            if now and label_key(now) == label_key(label)
        ]
        for number, info, renamed in store.read(_MODELS, **scoped(project))
    }


def rename_node(tx: ManagedTransaction, project: str, old: str, new: str, is_new: bool) -> None:
    tx.run(_RENAME, old=label_uid(project, old), new=label_uid(project, new), name=new).consume()
    _tell_models(tx, project, old, new, is_new)


def _tell_models(tx: ManagedTransaction, project: str, old: str, new: str, is_new: bool) -> None:
    # A deleted label has nothing to do with another that takes its name.
    moves = {label_key(new): None} if is_new else {}
    changes: dict[str, str | None] = {**moves, label_key(old): new}
    for number, info, renamed in list(tx.run(_MODELS, **scoped(project))):
        names = _names_now(info, renamed)
        now = {own: name and changes.get(label_key(name), name) for own, name in names.items()}
        changed = {own: name for own, name in now.items() if name != own}
        set_renamed(tx, project, number, json.dumps(changed) if changed else None)


def set_renamed(tx: ManagedTransaction, project: str, model: int, renamed: str | None) -> None:
    tx.run(_SET_RENAMED, project=project, number=model, to=renamed).consume()


def _names_now(info: str, renamed: str | None) -> dict[str, str | None]:
    return {**{name: name for name in json.loads(info)["labels"]}, **json.loads(renamed or "{}")}


def _record_move(
    tx: ManagedTransaction, project: str, cause: Cause, kind: ChangeKind, old: str, new: str | None
) -> None:
    told = {number: renamed for number, _, renamed in tx.run(_MODELS, **scoped(project))}
    # The label is missing only if this transaction has been committed already.
    for description, place, texts in list(tx.run(_NODE, uid=label_uid(project, old))):
        move = Move(
            kind=kind,
            target=target_of(project),
            old=old,
            new=new,
            description=description,
            place=place,
            told=told,
        )
        history.push(tx, project, cause, Record(move=move), texts if kind == "rename" else 0)


def _move_labeled(store: Store, project: str, cause: Cause, old: str, new: str | None) -> None:
    uids = {"old": label_uid(project, old), "new": new and label_uid(project, new)}

    def move(tx: ManagedTransaction) -> int:
        keys = tx.run(_LABELLED, uids, limit=EDGES_PER_WRITE).value()
        with history.recording(tx, project, cause, keys):
            tx.run(_MOVE_LABELED, uids, keys=keys, person=PERSON).consume()
        return len(keys)

    while store.transact(move) == EDGES_PER_WRITE:
        pass


def _move_predicted(store: Store, project: str, old: str, new: str) -> None:
    for label in (old, new):
        for model, names in learnt_names(store, project, label).items():
            if names:
                edges = {"label": label_uid(project, label), "model": model}
                store.write_in_rounds(_NOTE_LEARNT, EDGES_PER_WRITE, **edges, name=names[0])
    uids = {"old": label_uid(project, old), "new": label_uid(project, new)}
    store.write_in_rounds(_MOVE_PREDICTED, EDGES_PER_WRITE, **uids)


def _require_as_seen(
    tx: ManagedTransaction, project: str, keys: list[int], labels: Sequence[str], seen: Expected
) -> None:
    def refusal(found: str) -> StaleError:
        return StaleError(f"{found}, so nothing was changed. Look again before you label it.")

    texts = list(tx.run(_SEEN, scoped(project), keys=keys))
    if len(texts) < len(keys):
        raise refusal("The text has been removed in the meantime")
    for text_id, digest, names in texts:
        if seen.text is not None and body_digest(seen.text) != digest:
            raise refusal(f"Text {text_id!r} has been reworded in the meantime")
        if set(map(label_key, names)) != set(map(label_key, seen.labels)):
            has = ", ".join(map(repr, names)) or "no label"
            raise refusal(f"Text {text_id!r} was relabelled in the meantime and now has {has}")
    new = set(map(label_key, seen.new))
    for name in labels:
        if label_key(name) not in new and not tx.run(_NODE, uid=label_uid(project, name)).value():
            raise refusal(f"The label {name!r} has been renamed, merged or deleted")
