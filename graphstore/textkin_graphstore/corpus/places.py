"""Gives each label a place, from 0, which sets its key and its colour on the pages.

A label gets the lowest free place when it is first shown, and keeps it under any name.
"""

from itertools import count

from neo4j import ManagedTransaction

from textkin_graphstore.connection import Store
from textkin_graphstore.projects import label_uid, project_uid, scoped

_PLACES = """
MATCH (l:Label:Textkin {project: $project}) WHERE coalesce(l.target, '') = $target
RETURN l.name AS name, l.place ORDER BY name
"""
_LOCK = "MATCH (p:Textkin {uid: $uid}) SET p.lock = true REMOVE p.lock"
_PLACE = "UNWIND $places AS place MATCH (l:Textkin {uid: place[0]}) SET l.place = place[1]"
_RETURN_TO = """
MATCH (l:Textkin {uid: $uid})
WHERE l.place IS NULL AND NOT EXISTS { MATCH (o:Label:Textkin {project: l.project, place: $place})
                                       WHERE coalesce(o.target, '') = coalesce(l.target, '') }
SET l.place = $place
"""


def label_places(store: Store, project: str) -> dict[str, int]:
    """Map the labels to their places, after giving one to each label that has none yet."""

    def place_new(tx: ManagedTransaction) -> dict[str, int]:
        tx.run(_LOCK, uid=project_uid(project)).consume()
        places = {found[0]: found[1] for found in tx.run(_PLACES, **scoped(project))}
        taken = set(places.values())
        free = (place for place in count() if place not in taken)
        new = {name: next(free) for name, place in places.items() if place is None}
        tx.run(_PLACE, places=[(label_uid(project, name), new[name]) for name in new]).consume()
        return places | new

    places = {found[0]: found[1] for found in store.read(_PLACES, **scoped(project))}
    return store.transact(place_new) if None in places.values() else places


def return_to_place(tx: ManagedTransaction, label: int, place: int | None) -> None:
    """Give a label that has come back its old place, unless another has taken that."""
    tx.run(_RETURN_TO, uid=label, place=place).consume()
