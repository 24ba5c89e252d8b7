"""Takes back a change of labels, one record at a time, so that an interrupted undo can go on.

A label returns only to the node that had it, which stands for the id and the body together.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from neo4j import ManagedTransaction

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import history, relabelling
from textkin_graphstore.corpus.history import Entry, Head, Move, State
from textkin_graphstore.corpus.matching import saying
from textkin_graphstore.corpus.places import return_to_place
from textkin_graphstore.corpus.sources import source_uid
from textkin_graphstore.projects import label_uid, project_uid

_BY_FILE = ("ingest", "run", "sync", "remove")

_RESTORE_SOURCE = "MATCH (s:Textkin {uid: $uid}) REMOVE s:RemovedSource SET s:Source"
_RETIRED = "UNWIND $uids AS uid MATCH (t:Textkin {uid: uid}) WHERE t:RetiredText RETURN uid"
_RETIRE = """
UNWIND $keys AS key
MATCH (t:Textkin {key: key})
REMOVE t:Text, t.key
SET t:RetiredText
FOREACH (link IN [(t)-[r:LABELED|PREDICTED]->(:Textkin) | r] | DELETE link)
RETURN count(t)
"""
_REVIVE = """
UNWIND $texts AS text
MATCH (t:Textkin {uid: text[1]})
REMOVE t:RetiredText
SET t:Text, t.key = text[0]
WITH count(t) AS revived
MATCH (p:Textkin {uid: $project})
SET p.texts = p.texts + revived - $retired, p.classified_by = null
"""
_MARK = """
UNWIND $marks AS mark
MATCH (t:Textkin {key: mark[0]})
SET t.unlabelled = mark[1],
    t.says = [i IN range(0, size(t.says) - 1) |
              coalesce(mark[2][toString(t.sources[i])], t.says[i])]
"""
_GIVE_WAY = """
MATCH (l:Textkin {uid: $uid}) WHERE NOT EXISTS { (l)<-[:LABELED]-() }
WITH l, l.description AS said
DETACH DELETE l
RETURN said
"""
_DESCRIBE = "MATCH (l:Textkin {uid: $uid}) SET l.description = coalesce(l.description, $said)"
_UNCLASSIFIED = "MATCH (p:Textkin {uid: $project}) SET p.classified_by = null"
_SPLIT_PREDICTED = """
MATCH (:Textkin {uid: $new})<-[r:PREDICTED {model: $model}]-(t:Textkin)
WHERE any(name IN r.learnt WHERE name IN $learnt)
WITH r, t, r.learnt AS names, r.scores AS scores, r.ranking AS ranking LIMIT $limit
DELETE r
WITH t, names, scores, ranking
CALL (t, names, scores, ranking) {
    UNWIND range(0, size(names) - 1) AS i
    MATCH (l:Textkin {uid: CASE WHEN names[i] IN $learnt THEN $old ELSE $new END})
    WITH l, collect(names[i]) AS own, collect(scores[i]) AS each, max(scores[i]) AS best
    MERGE (t)-[back:PREDICTED {model: $model}]->(l)
    SET back.learnt = own, back.scores = each, back.score = best, back.ranking = ranking
}
RETURN count(*)
"""


def take_back(store: Store, project: str, heads: Sequence[Head]) -> Counter[str]:
    """Undo the top nodes of the history while nothing else writes, and count as `Undone` does."""

    def undo(tx: ManagedTransaction, head: Head) -> Counter[str]:
        record = history.pop(tx, project, head)
        if record.move:
            _move_back(tx, project, record.move)
        if record.source:
            tx.run(_RESTORE_SOURCE, uid=source_uid(project, record.source)).consume()
        counts = _restore_texts(tx, project, record.entries, head.kind in _BY_FILE)
        relabelling.drop_unused(tx, project, record.first_given)
        return counts

    total: Counter[str] = Counter()
    for head in heads:
        ((_, record),) = history.records(store, [head])
        if (move := record.move) and move.kind == "merge" and move.new:
            _split_predicted(store, project, move, move.new)
        total += store.transact(partial(undo, head=head))
    return total


def _restore_texts(
    tx: ManagedTransaction, project: str, entries: list[Entry], by_file: bool
) -> Counter[str]:
    now = history.lock_texts(tx, [entry.key for entry in entries])
    kept = set(tx.run(_RETIRED, uids=[entry.retired for entry in entries if entry.retired]).value())
    counts: Counter[str] = Counter()
    labels: dict[int, dict[str, int]] = {}
    returning: dict[int, int] = {}
    for key, before, after in entries:
        here, left = (state and state.uid for state in (now.get(key), after))
        if before is None:
            # A text that the change added stays, without the labels that it came with.
            if here == left:
                labels[key] = {}
        elif here == before.uid:
            labels[key] = before.labels
        elif here is not None and here != left:
            counts["displaced"] += 1
        elif before.uid in kept:
            labels[key], returning[key] = before.labels, before.uid
            counts["brought_back"] += 1
        else:
            counts["pruned"] += 1
    if returning:
        retired = tx.run(_RETIRE, keys=list(returning)).value()[0]
        tx.run(_REVIVE, texts=[*returning.items()], retired=retired, project=project_uid(project))
    relabelling.write_labels(tx, project, labels, again=True)
    marks = [
        (key, before and before.unlabelled, _said_before(before, after) if by_file else {})
        for key, before, after in entries
        if key in labels
    ]
    tx.run(_MARK, marks=marks).consume()
    return counts


def _said_before(before: State | None, after: State | None) -> dict[str, int]:
    """Make a source forget what it said, so that it does not seem to repeat itself next time."""
    old, new = (state.labels if state else {} for state in (before, after))
    sources = {*old.values(), *(new.values() if new.keys() != old.keys() else ())}
    return {str(one): saying(name for name in old if old[name] == one) for one in sources}


def _split_predicted(store: Store, project: str, merge: Move, into: str) -> None:
    """Send a merged label's PREDICTED edges back, which may be too many for one transaction."""
    store.transact(lambda tx: _restore_label(tx, project, merge))
    uids = {"old": label_uid(project, merge.old), "new": label_uid(project, into)}
    for model, learnt in relabelling.learnt_names(store, project, merge.old).items():
        limit = relabelling.EDGES_PER_WRITE
        store.write_in_rounds(_SPLIT_PREDICTED, limit, model=model, learnt=learnt, **uids)


def _move_back(tx: ManagedTransaction, project: str, move: Move) -> None:
    if move.kind == "rename" and move.new:
        old, new = label_uid(project, move.old), label_uid(project, move.new)
        # `labels add` may have taken the old name since. That label has no texts, so it gives way.
        taken = tx.run(_GIVE_WAY, uid=old).value() if old != new else []
        relabelling.rename_node(tx, project, move.new, move.old, is_new=old != new and not taken)
        if taken:
            tx.run(_DESCRIBE, uid=old, said=taken[0])
            tx.run(_UNCLASSIFIED, project=project_uid(project))
    elif move.kind == "delete":
        # The label's PREDICTED edges are not on record, so the app offers to classify again.
        tx.run(_UNCLASSIFIED, project=project_uid(project))
    _restore_label(tx, project, move)


def _restore_label(tx: ManagedTransaction, project: str, move: Move) -> None:
    uids = relabelling.ensure_labels(tx, project, [move.old], again=True)
    tx.run(_DESCRIBE, uid=uids[move.old], said=move.description)
    return_to_place(tx, uids[move.old], move.place)
    for model, renamed in move.told.items():
        relabelling.set_renamed(tx, project, model, renamed)
