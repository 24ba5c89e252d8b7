"""A fence lets a thread's writes commit only while its claim or its hold is still its own.

The fence belongs to the thread's context and not to a Store, since loaded models and caches keep
their Store for longer than one part.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from neo4j import ManagedTransaction
from neo4j.exceptions import ClientError

from textkin_graphstore.server.faults import fault_name

# The lock keeps the token as it was read until the commit. Whoever takes it away must wait.
_CHECK = """
MATCH (n:Textkin {uid: $uid})
SET n.lock = true REMOVE n.lock
RETURN n.token = $token
"""

_fences: ContextVar[tuple[tuple[int, str], ...]] = ContextVar("fences", default=())


class Superseded(Exception):
    """The work should stop: its job has ended, or its part or its hold has gone to another."""


@contextmanager
def fenced(uid: int, token: str) -> Iterator[None]:
    """Make each write in the block raise `Superseded`, unless this node still has this token."""
    before = _fences.set((*_fences.get(), (uid, token)))
    try:
        yield
    finally:
        _fences.reset(before)


def check_fences(transaction: ManagedTransaction) -> None:
    """Run this last in a transaction, so that heartbeats need not wait for a long write."""
    for uid, token in _fences.get():
        try:
            held = transaction.run(_CHECK, uid=uid, token=token).value()
        except ClientError as error:
            # The node was deleted while its lock was waited for.
            if fault_name(error) != "EntityNotFound":
                raise
            held = []
        if held != [True]:
            raise Superseded
