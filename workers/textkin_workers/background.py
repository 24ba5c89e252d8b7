"""Takes jobs off a server's hands: to the workers, or with no broker to a child process.

That process runs one job after another, and keeps its libraries and encoder loaded between them.
After each part of a classification, the other jobs that wait have their turn.
If it runs out of memory, one job fails and the server lives. The server stays the jobs' owner.
"""

import logging
import queue
import threading
from contextlib import AbstractContextManager, ExitStack

from textkin_graphstore.layout import open_store
from textkin_schema.errors import BusyError, TextkinError
from textkin_schema.settings import Settings, load_settings
from textkin_workers.runner.child import ChildProcess, ProcessEnded
from textkin_workers.submission import OpenJob

logger = logging.getLogger("textkin.workers")

MOST_WAITING = 100


class Background:
    """Runs a server's jobs in the order that they came, while the server answers requests."""

    def __init__(self, settings: Settings) -> None:
        self._local = settings.broker_url is None
        self._waiting: queue.Queue[tuple[str, ExitStack] | None] = queue.Queue()
        self._child = ChildProcess(idle_seconds=900)
        self._starting, self._closed = threading.Lock(), False
        self._thread = threading.Thread(target=self._serve, name="textkin-jobs", daemon=True)

    def take(self, verb: AbstractContextManager[OpenJob]) -> str:
        """Send a job's input, and return its id without waiting for the work."""
        if self._waiting.qsize() >= MOST_WAITING:
            raise BusyError(f"{MOST_WAITING} jobs are waiting already. Try again later.")
        with ExitStack() as stack:
            job = stack.enter_context(verb)
            if self._local:
                self._waiting.put((job.id, stack.pop_all()))
                with self._starting:
                    if self._thread.ident is None:
                        self._thread.start()
        return job.id

    def close(self) -> None:
        """Stop the work. Jobs that have not ended are marked as interrupted, and can be retried."""
        self._closed = True
        self._waiting.put(None)
        # The thread may be about to start a process, so one stop is not enough.
        while self._thread.is_alive():
            self._child.stop()
            self._thread.join(0.1)
        self._child.stop()

    def _serve(self) -> None:
        for job, ownership in iter(self._waiting.get, None):
            try:
                # A fault that passes through the job's own block is recorded on the job.
                with ownership:
                    if not self._run(job):
                        self._waiting.put((job, ownership.pop_all()))
            except Exception as error:
                logger.warning("Job %s did not end well. %s", job, error)
        # A job may have gone back into the queue just as it was closed.
        while not self._waiting.empty():
            if left := self._waiting.get():
                left[1].close()

    def _run(self, job: str) -> bool:
        """Give a job its turn, and return whether it needs no other."""
        try:
            return self._closed or self._child.call(_run_in_child, job)
        except ProcessEnded as ended:
            if self._closed:
                return True
            raise TextkinError(
                f"The job's process ended with status {ended.status}, as when it hangs or "
                "memory runs out. Retry the job once that is mended."
            ) from None


def _run_in_child(job: str) -> bool:
    return OpenJob(open_store(load_settings()), job, runs_here=True, expendable=True).take_turn()
