"""Puts right what crashes leave behind. Every worker sweeps, and so does a caller that waits."""

from textkin_graphstore.connection import Store
from textkin_graphstore.work import parts
from textkin_schema.jobs import QUEUES, steps_of
from textkin_workers.queue import broker
from textkin_workers.runner.ownership import release_abandoned

_LONGEST_PAUSE_SECONDS = 5.0
_PARTS_AT_ONCE = 1000


def pause_seconds(store: Store) -> float:
    return min(store.settings.lease_seconds / 2, _LONGEST_PAUSE_SECONDS)


def sweep(store: Store) -> None:
    settings = store.settings
    release_abandoned(store)
    broker.send(settings, parts.release_expired(store))
    for queue in QUEUES:
        # A part that waits while its queue is empty has lost its message, as when Redis restarts.
        waiting = parts.waiting_for_workers(store, steps_of(queue), _PARTS_AT_ONCE)
        if waiting and broker.is_empty(settings, queue):
            broker.send(settings, waiting)
