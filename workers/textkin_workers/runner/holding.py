"""Keeps a backup or an edit of a project apart from others, and from the jobs it would upset."""

import logging
import secrets
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.fence import Superseded
from textkin_graphstore.work import holds, parts
from textkin_schema.errors import BusyError, TextkinError
from textkin_schema.jobs import STEPS, Kind
from textkin_workers.runner.execution import repeating
from textkin_workers.runner.ownership import (
    POLL_SECONDS,
    await_hold,
    intended_holds,
    release_abandoned,
    this_process,
)

logger = logging.getLogger("textkin.workers")

ALL_JOBS: tuple[Kind, ...] = tuple(STEPS)
#: Only a job that classifies new texts neither changes its project nor counts on its labels.
WRITING_JOBS: tuple[Kind, ...] = tuple(kind for kind in STEPS if kind != "classify")


@contextmanager
def holding(
    store: Store,
    project: str,
    activity: str,
    excludes: Collection[Kind] = (),
    *,
    patient: bool = False,
    unfinished: bool = False,
) -> Iterator[None]:
    """Run the block while no other holder and no job of the kinds `excludes` is at work.

    Such a job is waited for if `patient`, and is otherwise a reason to refuse. The project must be
    usable, unless the block is there to deal with an `unfinished` one.
    """
    hold = holds.Hold(secrets.token_hex(8), this_process(), activity, list(excludes), 0)

    def renew() -> None:
        holds.renew_hold(store, project, hold.token)

    intended_holds.add(hold.token)
    try:
        _acquire(store, project, hold, patient)
        if not unfinished:
            projects.require_usable(store, project)
        with repeating(store, renew), holds.held(project, hold.token):
            yield
        if not holds.renew_hold(store, project, hold.token):
            raise Superseded
    except Superseded:
        raise TextkinError(
            f"This command was silent for so long that others went on with project "
            f"{project!r} in the meantime. Repeat it."
        ) from None
    finally:
        intended_holds.discard(hold.token)
        with suppress(TextkinError):
            holds.release_hold(store, project, hold.token)


def _acquire(store: Store, project: str, hold: holds.Hold, patient: bool) -> None:
    announced = None
    while True:
        if hold.excludes:
            release_abandoned(store)
            parts.release_expired(store)
        while not holds.take_hold(store, project, hold):
            await_hold(store, project)
        at_work = holds.jobs_at_work(store, project, hold.excludes)
        if not at_work:
            return
        # A job that began at the same moment is waiting for this hold.
        holds.release_hold(store, project, hold.token)
        job = next((job for job in at_work if job.state != "cancelled"), at_work[0])
        if job.state != "cancelled" and not patient:
            raise BusyError(
                f"Job {job.id} ({job.kind}) is {job.state} in project {project!r}, so nothing was "
                f"changed. Let it end, or run `textkin jobs cancel {job.id}`."
            )
        if job.id != announced:
            logger.info("Waiting for job %s (%s) to end.", job.id, job.kind)
            announced = job.id
        time.sleep(POLL_SECONDS)
