"""Takes jobs off a server's hands: to the workers, or with no broker to a process of its own.

That process runs one job after another, and keeps its libraries and encoder loaded between them.
If it runs out of memory, one job fails and the server lives. The server stays the jobs' owner.
"""

import json
import logging
import os
import queue
import subprocess
import sys
import threading
from contextlib import AbstractContextManager, ExitStack, suppress

from textkin_graphstore.connection import Store
from textkin_graphstore.layout import open_store
from textkin_schema.errors import BusyError, InputError, TextkinError
from textkin_schema.settings import Settings, load_settings
from textkin_workers.runner.attempts import log_to_stderr
from textkin_workers.submission import OpenJob

logger = logging.getLogger("textkin.workers")

MOST_WAITING = 100
#: After this long with no job, the process ends and gives its memory back.
_IDLE_SECONDS = 900


class Background:
    def __init__(self, settings: Settings) -> None:
        self._local = settings.broker_url is None
        self._waiting: queue.Queue[tuple[str, ExitStack] | None] = queue.Queue()
        self._process: subprocess.Popen[bytes] | None = None
        self._lock, self._closed = threading.Lock(), False
        self._thread = threading.Thread(target=self._serve, name="textkin-jobs", daemon=True)
        self._thread.start()

    def take(self, verb: AbstractContextManager[OpenJob]) -> str:
        """Send a job's input, and return its id without waiting for the work."""
        if self._waiting.qsize() >= MOST_WAITING:
            raise BusyError(f"{MOST_WAITING} jobs are waiting already. Try again later.")
        with ExitStack() as stack:
            job = stack.enter_context(verb)
            if self._local:
                self._waiting.put((job.id, stack.pop_all()))
        return job.id

    def close(self) -> None:
        """Jobs that have not ended are marked as interrupted, and can be retried."""
        with self._lock:
            self._closed = True
            if self._process:
                self._process.kill()
        self._waiting.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while True:
            try:
                taken = self._waiting.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                self._end_process()
                continue
            if taken is None:
                self._end_process()
                return
            job, ownership = taken
            try:
                # A fault that passes through the job's own block is recorded on the job.
                with ownership:
                    self._run(job)
            except Exception as error:
                logger.warning("Job %s did not end well. %s", job, error)

    def _run(self, job: str) -> None:
        with self._lock:
            if self._closed:
                return
            if self._process is None or self._process.poll() is not None:
                self._end_process()
                self._process = _start_process()
        process = self._process
        assert process.stdin and process.stdout
        with suppress(OSError):
            process.stdin.write(f"{job}\n".encode())
        if reply := process.stdout.readline():
            if fault := json.loads(reply):
                raise (InputError if fault["is_input"] else TextkinError)(fault["message"])
        elif not self._closed:
            raise TextkinError(
                f"The job's process ended with status {process.wait()}, as when memory runs out. "
                "Retry the job once that is mended."
            )

    def _end_process(self) -> None:
        process, self._process = self._process, None
        if process:
            with process:
                process.kill()


def _start_process() -> "subprocess.Popen[bytes]":
    # -P keeps a user's own modules off the path, and a new session keeps Ctrl-C for the server.
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0, start_new_session=True)


def _fault_of(store: Store, job: str) -> dict[str, object] | None:
    try:
        OpenJob(store, job, runs_here=True).wait()
    except TextkinError as error:
        return {"is_input": isinstance(error, InputError), "message": str(error)}
    except Exception as error:
        logger.exception("Job %s failed.", job)
        return {"is_input": False, "message": f"{type(error).__name__}: {error}"}
    return None


def _main() -> None:
    jobs: queue.Queue[str] = queue.Queue()

    def follow_server() -> None:
        for line in sys.stdin:
            jobs.put(line.strip())
        os._exit(0)

    # Whatever a library prints must not be taken for a reply.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    threading.Thread(target=follow_server, daemon=True).start()
    log_to_stderr()
    settings = load_settings()
    while True:
        job = jobs.get()
        replies.write(json.dumps(_fault_of(open_store(settings), job)) + "\n")


if __name__ == "__main__":
    _main()
