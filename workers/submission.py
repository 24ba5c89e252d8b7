"""The caller's side of a job: sends its input, sees it through and collects its results."""

import json
import math
import os
import socket
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count

import psutil

from textkin.graphstore import jobs, parts
from textkin.graphstore.connection import Store
from textkin.schema.errors import InputError, TextkinError
from textkin.schema.jobs import Job, JobOptions, Kind, PartName, Step
from textkin.schema.payloads import PREDICTIONS
from textkin.schema.progress import report_progress
from textkin.schema.reports import IngestReport, RunReport
from textkin.schema.rows import Prediction
from textkin.workers.execution import repeating, run_part

_TITLES: dict[Step | None, str] = {
    "write": "Storing texts",
    "encode": "Encoding texts",
    "classify": "Classifying",
}


@contextmanager
def new_job(store: Store, project: str, kind: Kind, options: JobOptions) -> Iterator["OpenJob"]:
    """A job that this process holds until the block ends."""
    release_abandoned(store)
    owner = _this_process()
    # Other kinds resume by themselves, since texts and vectors are stored part by part.
    resumed = kind == "classify" and jobs.adopt_job(store, project, kind, options, owner)
    job = resumed or jobs.create_job(store, project, kind, options, True, owner)
    try:
        with repeating(store, lambda: jobs.renew_job(store, job, owner)):
            yield OpenJob(store, job)
    except Exception as error:
        with suppress(TextkinError):
            _record_failure(store, job, error)
        raise
    finally:
        with suppress(TextkinError):
            jobs.disown_job(store, job, owner)


class OpenJob:
    def __init__(self, store: Store, job: str) -> None:
        self._store, self.id = store, job

    def send(
        self, inputs: Mapping[Step, Iterable[bytes]], sent: IngestReport | None = None
    ) -> None:
        """Nothing starts before all input is there, so a fault late in a file changes no text."""
        counts = dict.fromkeys(inputs, 0)
        for step, payloads in inputs.items():
            for payload in payloads:
                report_progress("Reading")
                parts.add_part(self._store, PartName(self.id, step, counts[step]), payload)
                counts[step] += 1
        parts.seal_job(self._store, self.id, counts, sent)

    def wait(self) -> RunReport:
        while (result := self._look().result) is None:
            self._advance()
        return result

    def predictions(self) -> Iterator[Prediction]:
        """Each part's answers as soon as it is done, in the order of the input."""
        for number in count():
            while True:
                # The job is read first: a part that is missing after its step began never comes.
                job = self._look()
                exists, output = parts.part_output(
                    self._store, PartName(self.id, "classify", number)
                )
                if output is not None:
                    yield from PREDICTIONS.load(output)
                    break
                if not exists and job.step in ("classify", "finish"):
                    return
                self._advance()

    def collected(self) -> None:
        """The results are safe with the caller, so the store can let go of them."""
        jobs.delete_parts(self._store, self.id)

    def _look(self) -> Job:
        job = jobs.get_job(self._store, self.id)
        if job.state == "cancelled":
            raise TextkinError(f"Job {job.id} was cancelled.")
        if job.state == "failed":
            raise (InputError if job.error_is_input else TextkinError)(job.error)
        if job.step in _TITLES:
            report_progress(_TITLES[job.step], job.parts_done, job.parts)
        return job

    def _advance(self) -> None:
        for part in parts.waiting_parts(self._store, self.id, 1):
            if claim := parts.claim_part(self._store, part):
                run_part(self._store, claim)


def release_abandoned(store: Store) -> None:
    """Fail the jobs of callers that have died, so that none shows as running for ever."""
    for job, owner, expired in jobs.owned_jobs(store):
        host, pid, started = json.loads(owner)
        if host == socket.gethostname():
            # A laptop that has slept has let its leases run out, and is still at work.
            gone = abs(_started(pid) - started) > 2
        else:
            gone = expired
        if gone:
            jobs.disown_job(store, job, owner)
    jobs.forget_old_jobs(store)


def _record_failure(store: Store, job: str, error: Exception) -> None:
    is_input = isinstance(error, InputError)
    message = str(error) if isinstance(error, TextkinError) else repr(error)
    jobs.fail_job(store, job, message, is_input=is_input)
    if is_input and jobs.get_job(store, job).state == "failed":
        jobs.delete_parts(store, job)


def _this_process() -> str:
    return json.dumps([socket.gethostname(), os.getpid(), _started(os.getpid())])


def _started(pid: int) -> float:
    """Seconds after boot, which tell a process from a later one with its id. Infinite if it is dead."""
    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return math.inf
        return process.create_time() - psutil.boot_time()
    except psutil.Error:
        return math.inf
