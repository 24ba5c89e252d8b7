"""Says which model answers by default, and changes that.

A Project's `service` is a stack of the promoted models' numbers, for all its label columns. It is a
single property, so a reader sees the model before a change or the one after it, and never a third.
A Model that has been on the stack is `served`, which keeps it from being pruned. One that was
trained while another was promoted is `untried` until it answers, and no rollback leads to it.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple, Self

from neo4j import ManagedTransaction, Record

from textkin_graphstore.connection import Store
from textkin_graphstore.projects import project_uid, scoped
from textkin_schema.errors import InputError, StaleError
from textkin_schema.records.overview import Serving

_READ = """
MATCH (p:Textkin {uid: $uid})
RETURN coalesce(p.service, []),
       COLLECT { MATCH (m:Model:Textkin {project: $project})-[:TRAINED_ON]->(g)
                 WHERE coalesce(m.target, '') = $target
                 RETURN [m.number, [m.uid, coalesce(g.erasures, 0)]] },
       COLLECT { MATCH (m:Model:Textkin {project: $project}) WHERE m.untried RETURN m.number }
"""
_LOCK = "MATCH (p:Textkin {uid: $uid}) SET p.lock = true REMOVE p.lock"
_WRITE = "MATCH (p:Textkin {uid: $uid}) SET p.service = $stack"
# The SET locks the model, so that one which is being pruned is seen to be.
_MARK = """
MATCH (m:Model:Textkin {project: $project}) WHERE m.number IN $numbers
SET m.served = $served
REMOVE m.untried
WITH m WHERE m:Model
RETURN m.number
"""
_TRY = "MATCH (m:Model:Textkin {project: $project, number: $number}) REMOVE m.untried"


class Lineup(NamedTuple):
    """A lineup has the stack of promotions, and the models that may be on it."""

    stack: list[int]
    #: Each model's stamp changes when a loaded copy of it goes stale.
    stamps: dict[int, list[int]]
    untried: list[int]

    @classmethod
    def of(cls, found: Record) -> Self:
        return cls(found[0], dict(found[1]), found[2])

    @property
    def serving(self) -> Serving:
        promoted = [number for number in self.stack if number in self.stamps]
        newest = max(self.stamps, default=None)
        model = promoted[-1] if promoted else newest
        # With none promoted, each model answered until the next was trained.
        older = sorted(n for n in self.stamps if n < (model or 0) and n not in self.untried)
        previous = next(reversed(older + promoted[:-1]), None)
        return Serving(model=model, promoted=bool(promoted), newest=newest, previous=previous)

    def without(self, numbers: Collection[int | None]) -> list[int]:
        return [number for number in self.stack if number not in numbers]


def lineup(store: Store, project: str) -> Lineup:
    found = store.read(_READ, uid=project_uid(project), **scoped(project))
    return Lineup.of(found[0]) if found else Lineup([], {}, [])


def serving(store: Store, project: str) -> Serving:
    return lineup(store, project).serving


def promote(store: Store, project: str, number: int) -> Serving:
    """Put a model in service. The one that answered until now is next in line."""

    def stacked(tx: ManagedTransaction, now: Lineup) -> list[int]:
        top = list(dict.fromkeys([now.serving.model or number, number]))
        if number not in _mark(tx, project, top, True):
            raise InputError(f"Model {number} of project {project!r} has been deleted.")
        return now.without(top) + top

    return _change(store, project, stacked)


def roll_back(store: Store, project: str, expected: int | None) -> Serving:
    """Put back the model that answered before, unless another than `expected` answers now."""

    def stacked(tx: ManagedTransaction, now: Lineup) -> list[int]:
        model, previous = now.serving.model, now.serving.previous
        if expected not in (None, model):
            raise StaleError(f"Model {expected} does not answer now, so nothing was changed.")
        if not (model and previous and previous in _mark(tx, project, [model, previous], True)):
            raise InputError(f"Project {project!r} has no earlier model to go back to.")
        return [*now.without([model, previous]), previous]

    return _change(store, project, stacked)


def demote(store: Store, project: str) -> Serving:
    """Let the newest model answer again, whichever that comes to be."""

    def stacked(tx: ManagedTransaction, now: Lineup) -> list[int]:
        tx.run(_TRY, project=project, number=now.serving.newest).consume()
        return now.without(now.stamps)

    return _change(store, project, stacked)


def release(store: Store, project: str, numbers: Collection[int]) -> None:
    """Let these models be deleted although they were in service, and refuse one that still is."""

    def stacked(tx: ManagedTransaction, now: Lineup) -> list[int]:
        if now.serving.promoted and now.serving.model in numbers:
            raise InputError(
                f"Model {now.serving.model} is in service, so nothing was deleted. "
                "Promote another, or roll back, first."
            )
        _mark(tx, project, list(numbers), None)
        return now.without(numbers)

    _change(store, project, stacked)


def _change(
    store: Store, project: str, stacked: Callable[[ManagedTransaction, Lineup], list[int]]
) -> Serving:
    def change(tx: ManagedTransaction) -> Serving:
        tx.run(_LOCK, uid=project_uid(project)).consume()
        (found,) = tx.run(_READ, uid=project_uid(project), **scoped(project))
        stack = stacked(tx, now := Lineup.of(found))
        tx.run(_WRITE, uid=project_uid(project), stack=stack or None).consume()
        return now._replace(stack=stack).serving

    return store.transact(change)


def _mark(
    tx: ManagedTransaction, project: str, numbers: list[int], served: bool | None
) -> list[int]:
    return tx.run(_MARK, project=project, numbers=numbers, served=served).value()
