"""Calls functions in a child process, which can be killed at once and dies with its parent.

Process pools such as pebble's build on multiprocessing. Their children import the user's main
script and working folder, and a busy one does not notice that its parent has been killed.
"""

import logging
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar, cast

import psutil

from textkin_schema.errors import InputError, TextkinError
from textkin_workers.runner.logs import log_to_stderr

logger = logging.getLogger("textkin.workers")

P = ParamSpec("P")
T = TypeVar("T")


class ProcessEnded(Exception):
    """The child ended during a call. A negative status is the signal that ended it."""

    def __init__(self, status: int) -> None:
        self.status = status


class ChildProcess:
    """A process that starts at the first call, and keeps its libraries loaded for the next.

    The process ends, and so gives its memory back, when it has had no call for `idle_seconds`.
    """

    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._process: subprocess.Popen[bytes] | None = None
        self._idle_timer: threading.Timer | None = None
        self._busy = threading.Lock()

    def call(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a module-level function. Any fault in it comes back as a `TextkinError`."""
        with self._busy:
            process = self._awake()
            assert process.stdin and process.stdout
            try:
                process.stdin.write(_encode((function, args, kwargs)))
                process.stdin.flush()
                reply = process.stdout.readline()
            except OSError:
                reply = b""
            if not reply.endswith(b"\n"):
                raise ProcessEnded(process.wait())
            self._idle_timer = threading.Timer(self._idle_seconds, self._stop_if_idle)
            self._idle_timer.daemon = True
            self._idle_timer.start()
        if isinstance(result := _decode(reply), TextkinError):
            raise result
        return cast(T, result)

    def stop(self) -> None:
        """Kill the process. Any thread may do so, and a call in progress raises `ProcessEnded`."""
        if process := self._process:
            process.kill()
            process.wait()

    def stop_if_above(self, most_bytes: float) -> None:
        """Kill the process if it holds more memory than this."""
        with suppress(psutil.Error):
            if self._process and psutil.Process(self._process.pid).memory_info().rss > most_bytes:
                self.stop()

    def cpu_seconds(self) -> float:
        with suppress(psutil.Error):
            if process := self._process:
                return sum(psutil.Process(process.pid).cpu_times()[:2])
        return 0.0

    def _stop_if_idle(self) -> None:
        if self._busy.acquire(blocking=False):
            self.stop()
            self._busy.release()

    def _awake(self) -> "subprocess.Popen[bytes]":
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._process is None or self._process.poll() is not None:
            # -P keeps the working folder off the path, and a new session keeps Ctrl-C away.
            command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
            self._process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, start_new_session=True
            )
        return self._process


def _encode(message: object) -> bytes:
    # Pickles pass only through the pipes between a parent and its own child, one on each line.
    return pickle.dumps(message).hex().encode() + b"\n"


def _decode(line: bytes) -> Any:
    return pickle.loads(bytes.fromhex(line.decode()))


def _answer(request: bytes) -> object:
    try:
        function, args, kwargs = _decode(request)
        return function(*args, **kwargs)
    except TextkinError as error:
        return (InputError if isinstance(error, InputError) else TextkinError)(str(error))
    except Exception as error:
        logger.exception("A call in a child process failed.")
        return TextkinError(f"{type(error).__name__}: {error}")


def _serve() -> None:
    requests: queue.Queue[bytes] = queue.Queue()
    # The pipe must not stay standard input. On Windows, numpy and scipy look at that as they load,
    # and would wait behind the thread's read for ever.
    pipe = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), sys.stdin.fileno())

    def follow_parent() -> None:
        for line in pipe:
            requests.put(line)
        os._exit(0)

    # Whatever a library prints must not be taken for a reply.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    threading.Thread(target=follow_parent, daemon=True).start()
    log_to_stderr()
    while True:
        replies.write(_encode(_answer(requests.get())))
        replies.flush()


if __name__ == "__main__":
    _serve()
