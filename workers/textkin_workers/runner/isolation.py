"""Runs a training in a process of its own.

That process can be killed at once on a cancel, gives all its memory back, and takes no slot with
it if it runs out of memory or CUDA fails.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from textkin_graphstore.connection import Store
from textkin_graphstore.layout import open_store
from textkin_graphstore.work import parts
from textkin_schema.errors import TextkinError
from textkin_schema.jobs import Claim, PartName
from textkin_schema.payloads import CLAIM
from textkin_schema.settings import load_settings
from textkin_workers.runner.attempts import attempt, log_to_stderr
from textkin_workers.runner.execution import beat_seconds

STEPS = ("fit", "validate")


def attempt_apart(store: Store, claim: Claim) -> list[PartName]:
    """Returns the parts to send: the next step's. One that failed is sent again by a sweep."""
    # -P keeps a user's own models.py or schema.py, in the working folder, off the path.
    command = [sys.executable, "-P", "-m", __name__]
    # In its own session, Ctrl-C at the worker's terminal lets it finish.
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as child:
        try:
            _supervise(store, claim, child)
        finally:
            child.kill()
    if (status := child.returncode) < 0:
        cause = f"its process was ended by {signal.Signals(-status).name}, as when memory runs out"
    else:
        cause = f"its process ended with status {status}; the worker's log says why"
    # This does nothing if the child has recorded its own result or failure.
    parts.release_part(store, claim, cause)
    return parts.waiting_parts(store, claim.part.job)


def _supervise(store: Store, claim: Claim, child: "subprocess.Popen[bytes]") -> None:
    assert child.stdin
    with suppress(BrokenPipeError):
        child.stdin.write(CLAIM.dump(claim) + b"\n")
        child.stdin.flush()
    # The lease is kept from here too, since a child deep in a library may miss its own beats.
    while _still_wanted(store, claim):
        with suppress(subprocess.TimeoutExpired):
            child.wait(beat_seconds(store))
            return


def _still_wanted(store: Store, claim: Claim) -> bool:
    try:
        return parts.renew_part(store, claim, None)
    except TextkinError:
        # The store may be restarting, which a training can outlast.
        return True


def _main() -> None:
    claim = CLAIM.load(sys.stdin.buffer.readline())

    def follow_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    log_to_stderr()
    attempt(open_store(load_settings()), claim)


if __name__ == "__main__":
    _main()
