"""Runs one part of a job. The calling process and the Celery workers both come through here."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module

from textkin_graphstore.connection import Store
from textkin_graphstore.work import jobs, parts
from textkin_schema import progress
from textkin_schema.errors import TextkinError
from textkin_schema.jobs import Claim, Job, Outcome, PartName, Step

logger = logging.getLogger("textkin.workers")

# By name, so that a process imports torch only if one of its parts needs it.
_STEP_FUNCTIONS: dict[Step, tuple[str, str]] = {
    "write": ("ingest", "write"),
    "plan": ("plan", "plan"),
    "encode": ("encode", "encode"),
    "fit": ("train", "fit"),
    "validate": ("train", "validate"),
    "suggest": ("suggest", "suggest"),
    "audit": ("audit", "audit"),
    "map": ("mapping", "draw_map"),
    "list": ("classify", "list_stored"),
    "classify": ("classify", "classify"),
    "finish": ("finish", "finish"),
}
_LONGEST_BEAT_SECONDS = 1.0


class Superseded(Exception):
    """The attempt should stop: its job has ended, or its part has gone to another worker."""


def run_part(store: Store, claim: Claim) -> list[PartName]:
    """Carry out a claimed part and record its result. Returns the parts that can now start."""
    job = jobs.get_job(store, claim.part.job)
    watcher = _Watcher(store, claim)
    try:
        with repeating(store, watcher.beat), watcher.listening():
            module, name = _STEP_FUNCTIONS[claim.part.step]
            step: Callable[[Store, Job, bytes], Outcome]
            step = getattr(import_module(f"textkin_workers.steps.{module}"), name)
            outcome = step(store, job, claim.payload)
    except Superseded:
        return []
    following = parts.finish_part(store, claim, outcome)
    if claim.part.step == "finish" and jobs.get_job(store, job.id).state == "done":
        jobs.delete_parts(store, job.id, spare=("classify",) if job.hands_out_predictions else ())
    return following


def beat_seconds(store: Store) -> float:
    return min(store.settings.lease_seconds / 4, _LONGEST_BEAT_SECONDS)


@contextmanager
def repeating(store: Store, beat: Callable[[], None]) -> Iterator[None]:
    """Call `beat` from a thread, often enough to keep a lease, until the block ends."""
    over = threading.Event()

    def loop() -> None:
        while not over.wait(beat_seconds(store)):
            try:
                beat()
            except TextkinError as error:
                # The store may be restarting. If it is gone, the work itself will say so.
                logger.debug("A heartbeat failed: %s", error)

    threading.Thread(target=loop, name="textkin-heartbeat", daemon=True).start()
    try:
        yield
    finally:
        over.set()


class _Watcher(logging.Handler):
    """Copies a part's notices and progress to its job, and stops the part when it is told to."""

    def __init__(self, store: Store, claim: Claim) -> None:
        super().__init__()
        self._store, self._claim = store, claim
        self._thread = threading.get_ident()
        self._progress: progress.Progress | None = None
        self._wanted = True

    @contextmanager
    def listening(self) -> Iterator[None]:
        sources = logging.getLogger("textkin"), progress.logger
        for source in sources:
            source.addHandler(self)
        try:
            yield
        finally:
            for source in sources:
                source.removeHandler(self)

    def beat(self) -> None:
        self._wanted = parts.renew_part(self._store, self._claim, self._progress)

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread != self._thread:
            return
        if at := progress.progress_of(record):
            self._progress = at
            if not self._wanted:
                raise Superseded
        elif record.levelno >= logging.INFO:
            jobs.add_notice(self._store, self._claim.part.job, record.levelno, record.getMessage())
