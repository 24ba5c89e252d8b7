"""Runs one part of a job. The calling process and the Celery workers both come through here."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from textkin_graphstore.connection import Store
from textkin_graphstore.fence import Superseded
from textkin_graphstore.work import jobs, parts
from textkin_schema.errors import TextkinError
from textkin_schema.jobs import Claim, Outcome, PartName
from textkin_schema.progress import Progress, counting_waits, on_progress
from textkin_workers.runner.logs import collecting_notices
from textkin_workers.runner.watchdog import Watchdog
from textkin_workers.steps import step_function

logger = logging.getLogger("textkin.workers")

_LONGEST_BEAT_SECONDS = 1.0


def run_step(store: Store, claim: Claim, if_hung: Callable[[], None] | None = None) -> Outcome:
    """Call a part's step, while a heartbeat keeps its lease and tells its job how it is going.

    Once the part is no longer wanted, the step's next write or report of progress raises
    `Superseded`. If the step hangs, the heartbeat's thread calls `if_hung`.
    """
    job = jobs.get_job(store, claim.part.job)
    progress: Progress | None = None
    wanted = True
    watchdog = Watchdog(store.settings.lease_seconds, _beat_seconds(store))

    def note_progress(at: Progress) -> None:
        nonlocal progress
        progress = at
        watchdog.note_progress()
        if not wanted:
            raise Superseded

    def write_notices() -> None:
        with suppress(Superseded), parts.claimed(claim):
            while notices:
                # A notice leaves the queue only when it is stored, so a failed write is repeated.
                jobs.add_notice(store, job.id, *notices[0])
                notices.popleft()

    def beat() -> None:
        nonlocal wanted
        wanted = parts.renew_part(store, claim, progress)
        write_notices()
        if if_hung and watchdog.hangs():
            if_hung()

    with collecting_notices() as notices:
        try:
            with (
                repeating(store, beat),
                on_progress(note_progress),
                counting_waits(watchdog.waits),
                parts.claimed(claim),
            ):
                return step_function(claim.part.step)(store, job, claim.payload)
        finally:
            write_notices()


def run_watched(store: Store, claim: Claim) -> Outcome:
    """Run a step in a process that can be replaced, which is the only way to end one that hangs."""

    def give_up() -> None:
        logger.error("An attempt at %s hangs, so its process ends.", claim.part)
        parts.release_part(store, claim, "it hung, and did no work for a whole lease")
        os._exit(1)

    return run_step(store, claim, give_up)


def run_part(
    store: Store, claim: Claim, run: Callable[[Store, Claim], Outcome] = run_step
) -> list[PartName]:
    """Carry out a claimed part, record its result, and return the parts that can now start."""
    try:
        outcome = run(store, claim)
    except Superseded:
        return []
    # A paused worker may have the job's lock, and the wait for it must not cost this lease.
    with repeating(store, lambda: parts.renew_part(store, claim, None)):
        following = parts.finish_part(store, claim, outcome)
    if claim.part.step == "finish" and (job := jobs.get_job(store, claim.part.job)).state == "done":
        jobs.delete_parts(store, job.id, spare=("classify",) if job.hands_out_predictions else ())
    return following


@contextmanager
def repeating(store: Store, beat: Callable[[], object]) -> Iterator[None]:
    """Call `beat` from a thread, often enough to keep a lease. No call outlasts the block."""
    over = threading.Event()

    def loop() -> None:
        while not over.wait(_beat_seconds(store)):
            try:
                beat()
            except TextkinError as error:
                # The store may be restarting. If it is gone, the work itself will say so.
                logger.debug("A heartbeat failed: %s", error)

    heartbeat = threading.Thread(target=loop, name="textkin-heartbeat", daemon=True)
    heartbeat.start()
    try:
        yield
    finally:
        over.set()
        heartbeat.join()


def _beat_seconds(store: Store) -> float:
    return min(store.settings.lease_seconds / 4, _LONGEST_BEAT_SECONDS)
