"""Progress is logged for anyone who listens, and is told directly to the part that is running."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Event
from typing import NamedTuple

logger = logging.getLogger("textkin.progress")
# Progress would flood an ordinary log, so only this logger's own handlers get it.
logger.setLevel(logging.DEBUG)
logger.propagate = False
logger.addHandler(logging.NullHandler())


class Progress(NamedTuple):
    """A stage has done this many units of work. Its total is None if that is not known."""

    stage: str
    done: int
    total: int | None


_listener: ContextVar[Callable[[Progress], None] | None] = ContextVar("listener", default=None)
#: Only the main thread feels a Ctrl-C. Long work in another ends once this event is set.
interruption: ContextVar[Event | None] = ContextVar("interruption", default=None)


def report_progress(stage: str, done: int = 0, total: int | None = None) -> None:
    """Say how far a stage has come. A new stage ends the one before it."""
    at = Progress(stage, done, total)
    logger.debug("%s: %s of %s", *at, extra={"at": at})
    if listener := _listener.get():
        listener(at)


@contextmanager
def on_progress(listener: Callable[[Progress], None]) -> Iterator[None]:
    """Call `listener` at each report that this thread makes. It may raise to stop the work."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@dataclass
class Waits:
    """These count the waits that a thread has begun and ended."""

    begun: int = 0
    ended: int = 0


_waits: ContextVar[Waits | None] = ContextVar("waits", default=None)


@contextmanager
def awaiting() -> Iterator[None]:
    """Mark a wait that has a time limit of its own, such as a query, so that it is no hang."""
    waits = _waits.get() or Waits()
    waits.begun += 1
    try:
        yield
    finally:
        waits.ended += 1


@contextmanager
def counting_waits(waits: Waits) -> Iterator[None]:
    token = _waits.set(waits)
    try:
        yield
    finally:
        _waits.reset(token)


def progress_of(record: logging.LogRecord) -> Progress | None:
    return getattr(record, "at", None)
