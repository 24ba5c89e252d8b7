"""Takes back a change of labels, one record at a time, so that an interrupted undo can go on.

A label returns only to the node that had it, which stands for the id and the body together.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from neo4j import ManagedTransaction

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import history, matching, relabelling
from textkin_graphstore.corpus.history import Entry, Head, Move, State
from textkin_graphstore.corpus.marks import Labels, mark_properties
from textkin_graphstore.corpus.matching import saying
from textkin_graphstore.corpus.places import return_to_place
from textkin_graphstore.corpus.sources import source_uid
from textkin_graphstore.projects import ADD_TARGETS, label_uid, project_uid
from textkin_schema.scope import MAIN, scope

_BY_FILE = ("ingest", "run", "sync")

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
_UPDATE = "UNWIND $changes AS change MATCH (t:Textkin {key: change[0]}) SET t += change[1]"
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
            _move_back(tx, scope(project, record.move.target), record.move)
        if record.source:
            tx.run(_RESTORE_SOURCE, uid=source_uid(project, record.source)).consume()
        counts = _restore_texts(tx, project, record.entries, head.kind in _BY_FILE)
        relabelling.drop_unused(tx, record.first_given)
        return counts

    total: Counter[str] = Counter()
    for head in heads:
        ((_, record),) = history.records(store, [head])
        if (move := record.move) and move.kind == "merge" and move.new:
            _split_predicted(store, scope(project, move.target), move, move.new)
        total += store.transact(partial(undo, head=head))
    return total


def _restore_texts(
    tx: ManagedTransaction, project: str, entries: list[Entry], by_file: bool
) -> Counter[str]:
    now = history.lock_texts(tx, [entry.key for entry in entries])
    kept = set(tx.run(_RETIRED, uids=[entry.retired for entry in entries if entry.retired]).value())
    counts: Counter[str] = Counter()
    labels: dict[int, dict[str, Labels]] = {}
    returning: dict[int, int] = {}
    for key, before, after in entries:
        here, left = (state and state.uid for state in (now.get(key), after))
        if before is None:
            # A text that the change added stays, without the labels that it came with.
            if here == left:
                labels[key] = {}
        elif here == before.uid:
            labels[key] = before.columns
        elif here is not None and here != left:
            counts["displaced"] += 1
        elif before.uid in kept:
            labels[key], returning[key] = before.columns, before.uid
            counts["brought_back"] += 1
        else:
            counts["pruned"] += 1
    if returning:
        retired = tx.run(_RETIRE, keys=list(returning)).value()[0]
        tx.run(_REVIVE, texts=[*returning.items()], retired=retired, project=project_uid(project))
    restored = [entry for entry in entries if entry.key in labels]
    states = (state for entry in restored for state in (entry.before, entry.after) if state)
    targets = {name for one in states for name in (*one.columns, *(one.target_unlabelled or ()))}
    for target in sorted(targets):
        own = {key: columns.get(target, {}) for key, columns in labels.items()}
        relabelling.write_labels(tx, scope(project, target), own, again=True)
    if further := sorted(targets - {MAIN}):
        tx.run(ADD_TARGETS, uid=project_uid(project), targets=further).consume()
        _restore_marks(tx, restored, further, by_file)
    marks = [
        (key, before and before.unlabelled, _said_before(before, after, MAIN) if by_file else {})
        for key, before, after in restored
    ]
    tx.run(_MARK, marks=marks).consume()
    return counts


def _restore_marks(
    tx: ManagedTransaction, entries: list[Entry], targets: list[str], by_file: bool
) -> None:
    """Do for the targets what `_MARK` does for the main labels."""
    found, changes = matching.lock_named(tx, [entry.key for entry in entries]), []
    for key, before, after in entries:
        marks = next(text for text in found[key] if text.key == key).targets
        for target in targets:
            marks[target].unlabelled = target in ((before and before.target_unlabelled) or ())
            said = _said_before(before, after, target) if by_file else {}
            marks[target].says |= {n: said[str(n)] for n in marks[target].says if str(n) in said}
        changes.append((key, mark_properties(marks)))
    tx.run(_UPDATE, changes=changes).consume()


def _said_before(before: State | None, after: State | None, target: str) -> dict[str, int]:
    """Make a source forget what it said, so that it does not seem to repeat itself next time."""
    old, new = (state.columns.get(target, {}) if state else {} for state in (before, after))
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
    if move.target:
        tx.run(ADD_TARGETS, uid=project_uid(project), targets=[move.target])
    tx.run(_DESCRIBE, uid=uids[move.old], said=move.description)
    return_to_place(tx, uids[move.old], move.place)
    for model, renamed in move.told.items():
        relabelling.set_renamed(tx, project, model, renamed)
