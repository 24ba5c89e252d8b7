"""A calling process owns a job while it sends the input, and for as long as it runs the job."""

import json
import math
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from textkin.graphstore import jobs
from textkin.graphstore.connection import Store
from textkin.schema.errors import InputError, TextkinError
from textkin.workers.execution import repeating

_SAME_START_SECONDS = 2
_LEASES_OF_GRACE = 10


def this_process() -> str:
    return json.dumps([_machine(), os.getpid(), _started(os.getpid())])


@contextmanager
def owning(store: Store, job: str, owner: str) -> Iterator[None]:
    """Keep the job's lease during the block. A job that needs its owner fails with the block."""
    try:
        with repeating(store, lambda: jobs.renew_job(store, job, owner)):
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
        machine, pid, started = json.loads(owner)
        if machine == _machine():
            # A process that can be seen to live gets more time.
            gone = abs(_started(pid) - started) > _SAME_START_SECONDS or overdue > _LEASES_OF_GRACE
        else:
            gone = overdue > 0
        if gone:
            jobs.disown_job(store, job, owner)
    jobs.forget_old_jobs(store)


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


def _started(pid: int) -> float:
    """Seconds after boot, which tell a process from a later one with its id. Infinite if dead."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return process.create_time() - psutil.boot_time()
    return math.inf
