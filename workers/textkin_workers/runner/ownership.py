"""A calling process owns a job while it sends the input, and for as long as it runs the job."""

import json
import logging
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.work import holds, jobs
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.jobs import Kind
from textkin_schema.processes import ProcessId
from textkin_workers.runner.execution import repeating

logger = logging.getLogger("textkin.workers")

POLL_SECONDS = 0.5
_LEASES_OF_GRACE = 10

#: This process means to have the holds with these tokens. Any other of its holds was left behind.
intended_holds: set[str] = set()


def this_process() -> str:
    return json.dumps([_machine(), *ProcessId.current()])


@contextmanager
def owning(store: Store, job: str, owner: str) -> Iterator[None]:
    """Keep the job's lease during the block. A job that needs its owner fails with the block."""
    try:
        with repeating(store, lambda: jobs.renew_job(store, job, owner)):
            _await_turn(store, job)
            yield
    except Exception as error:
        with suppress(TextkinError):
            _record_failure(store, job, error)
        raise
    finally:
        with suppress(TextkinError):
            jobs.disown_job(store, job, owner)


def release_abandoned(store: Store) -> None:
    """Fail the jobs of callers that have died, so that none shows as running for ever."""
    for job, owner, overdue in jobs.owned_jobs(store):
        if _is_gone(owner, overdue):
            jobs.disown_job(store, job, owner)
    jobs.forget_old_jobs(store)


def await_hold(store: Store, project: str, kind: Kind | None = None) -> bool:
    """Wait until no hold excludes this kind of job, or none exists. Return whether it waited."""
    waited = False
    while (hold := holds.get_hold(store, project)) and (kind is None or kind in hold.excludes):
        forgotten = hold.owner == this_process() and hold.token not in intended_holds
        # A holder that is only paused can write nothing once its hold is gone.
        if forgotten or hold.overdue > 0 or has_ended(hold.owner):
            holds.release_hold(store, project, hold.token)
            continue
        if not waited:
            logger.info("Waiting for %s in project %r to end.", hold.activity, project)
        waited = True
        time.sleep(POLL_SECONDS)
    return waited


def _await_turn(store: Store, job: str) -> None:
    found = jobs.get_job(store, job)
    if await_hold(store, found.project, found.kind) and not jobs.job_exists(store, job):
        raise TextkinError(
            f"Project {found.project!r} was deleted or replaced while this command waited."
        )
    projects.require_usable(store, found.project)


def has_ended(owner: str) -> bool:
    """Return whether a process is known to be gone. A process on another machine never is."""
    return _is_gone(owner, 0)


def _is_gone(owner: str, overdue: float) -> bool:
    machine, pid, started = json.loads(owner)
    if machine != _machine():
        return overdue > 0
    # A process that can be seen to live gets more time.
    return not ProcessId(pid, started).is_alive() or overdue > _LEASES_OF_GRACE


def _record_failure(store: Store, job: str, error: Exception) -> None:
    found = jobs.get_job(store, job)
    if found.local or found.step is None:
        message = str(error) if isinstance(error, TextkinError) else repr(error)
        jobs.fail_job(store, job, message, is_input=isinstance(error, InputError))
    if found.step is None:
        # Input that was only partly sent can never be used.
        jobs.delete_parts(store, job)


def _machine() -> str:
    """Containers can share a host's name and still not see each other's processes."""
    with suppress(OSError):
        return f"{socket.gethostname()} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()
