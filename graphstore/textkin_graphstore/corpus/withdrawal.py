"""Removes a source from its project, on record, so that an undo brings it back.

Its node becomes a RemovedSource. Texts go on naming it, and readers pass over a number that no
Source has.
"""

from functools import partial

from neo4j import ManagedTransaction

from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import history, ingestion, sources
from textkin_graphstore.corpus.history import PERSON, Cause, Record
from textkin_graphstore.corpus.texts import PAGE
from textkin_graphstore.members import in_pages
from textkin_schema.records.sources import Removal
from textkin_schema.scope import MAIN

_TEXTS = """
MATCH (t:Textkin)
USING INDEX t:Textkin(project, position)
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

    The source goes last, so after an interruption it is still there to be removed again.
    """

    def remove(tx: ManagedTransaction, keys: list[int], retire: bool) -> None:
        with history.recording(tx, project, cause, keys):
            ingestion.give_up(tx, project, number, keys, None if retire else targets)

    def withdraw(tx: ManagedTransaction) -> None:
        tx.run(_WITHDRAW, uid=sources.source_uid(project, number)).consume()
        history.push(tx, project, cause, Record(source=number))

    targets = [MAIN, *projects.targets(store, project)]
    own, shared, _ = _texts(store, project, number)
    for keys, retire in ((own, True), (shared, False)):
        for page in in_pages(keys, PAGE):
            store.transact(partial(remove, keys=page, retire=retire))
    store.transact(withdraw)


def _texts(store: Store, project: str, number: int) -> tuple[list[int], list[int], int]:
    others = [one.number for one in sources.known_sources(store, project) if one.number != number]
    found = store.read(_TEXTS, project=project, number=number, others=others, person=PERSON)[0]
    return found[0], found[1], found[2]
