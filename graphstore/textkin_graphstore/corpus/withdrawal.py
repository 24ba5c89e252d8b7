"""Removes a source from its project, on record, so that an undo brings it back.

Its node becomes a RemovedSource. Texts go on naming it, and readers pass over a number that no
Source has.
"""

from functools import partial

from neo4j import ManagedTransaction

from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import history, ingestion, matching, sources
from textkin_graphstore.corpus.history import PERSON, Cause, Record
from textkin_graphstore.corpus.marks import Labels
from textkin_graphstore.corpus.relabelling import write_labels
from textkin_graphstore.corpus.texts import PAGE
from textkin_graphstore.members import in_pages
from textkin_schema.records.sources import Removal
from textkin_schema.scope import MAIN, scope

_TEXTS = """
MATCH (t:Textkin)
USING INDEX SEEK t:Textkin(project, position)
WHERE t.project = $project AND t.position >= 0 AND t:Text AND $number IN t.sources
WITH t, any(other IN t.sources WHERE other IN $others) AS shared
RETURN collect(CASE WHEN NOT shared THEN t.key END), collect(CASE WHEN shared THEN t.key END),
       count(CASE WHEN NOT shared AND EXISTS { (t)-[:LABELED {source: $person}]->() } THEN 1 END)
"""
_WITHDRAW = "MATCH (s:Textkin {uid: $uid}) REMOVE s:Source SET s:RemovedSource"


def foresee_removal(store: Store, project: str, number: int) -> Removal:
    own, shared, labelled = _texts(store, project, number)
    return Removal(texts=len(own), labelled_here=labelled, shared=len(shared))


def remove_source(store: Store, project: str, number: int, cause: Cause) -> None:
    """Retire the texts that no other source has, and take its labels off the rest.

    The labels that it had replaced return. The source goes last, so after an interruption it is
    still there to be removed again.
    """

    def remove(tx: ManagedTransaction, keys: list[int], retire: bool) -> None:
        with history.recording(tx, project, cause, keys):
            ingestion.give_up(tx, project, number, keys, None if retire else targets, leaving=True)
            for target in () if retire else targets:
                _give_back(tx, project, target, keys, replaced[target])

    def withdraw(tx: ManagedTransaction) -> None:
        tx.run(_WITHDRAW, uid=sources.source_uid(project, number)).consume()
        history.push(tx, project, cause, Record(source=number))

    targets = [MAIN, *projects.targets(store, project)]
    own, shared, _ = _texts(store, project, number)
    replaced = {target: _replaced(store, project, target, number, shared) for target in targets}
    for keys, retire in ((own, True), (shared, False)):
        for page in in_pages(keys, PAGE):
            store.transact(partial(remove, keys=page, retire=retire))
    store.transact(withdraw)


def _replaced(
    store: Store, project: str, target: str, number: int, keys: list[int]
) -> dict[int, Labels]:
    """Find in the history the labels that a source's own have replaced, as they are named now."""
    staying = {PERSON, *_others(store, project, number)}
    unseen, traced = set(keys), set[int]()
    found: dict[int, Labels] = {}
    renamed: dict[str, str | None] = {}
    heads = (head for _, heads in history.changes(store, project) for head in heads)
    for _, record in history.records(store, heads):
        if not (unseen or traced):
            break
        if (move := record.move) and move.target == target:
            renamed[move.old] = move.new and renamed.get(move.new, move.new)
        for key, old, new in record.entries:
            before, after = (one.columns.get(target, {}) if one else {} for one in (old, new))
            if key in unseen and number in after.values():
                traced.add(key)
            unseen.discard(key)
            # The labels of a source that was removed earlier may have replaced others in turn.
            if key in traced and staying.issuperset(before.values()):
                traced.remove(key)
                named = ((renamed.get(name, name), origin) for name, origin in before.items())
                found[key] = {name: origin for name, origin in named if name}
    return found


def _give_back(
    tx: ManagedTransaction, project: str, target: str, keys: list[int], replaced: dict[int, Labels]
) -> None:
    """Label the texts that are left with none, unless the earlier source has since gone blank."""
    labels = {}
    for key, texts in matching.lock_named(tx, replaced.keys() & keys).items():
        for marks in (text.marks(target) for text in texts if text.key == key):
            origins = set(replaced.get(key, {}).values())
            if origins and not marks.labels and all(map(marks.says.get, origins - {PERSON})):
                labels[key] = replaced[key]
    write_labels(tx, scope(project, target), labels, again=True)


def _others(store: Store, project: str, number: int) -> list[int]:
    return [one.number for one in sources.known_sources(store, project) if one.number != number]


def _texts(store: Store, project: str, number: int) -> tuple[list[int], list[int], int]:
    others = _others(store, project, number)
    found = store.read(_TEXTS, project=project, number=number, others=others, person=PERSON)[0]
    return found[0], found[1], found[2]
