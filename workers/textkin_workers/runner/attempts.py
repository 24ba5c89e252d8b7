"""Makes a worker's attempt at a part. A fault is recorded on its job, and harms no other job."""

import gc
import logging
import os
import signal

from textkin_graphstore.connection import Store
from textkin_graphstore.fence import Superseded
from textkin_graphstore.layout import open_store
from textkin_graphstore.work import jobs, parts
from textkin_models.memory import budget_bytes
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.jobs import STEP_TRAITS, Claim, Outcome, PartName
from textkin_schema.settings import load_settings
from textkin_workers.hgat.handover import release_hin
from textkin_workers.runner.child import ChildProcess, ProcessEnded
from textkin_workers.runner.execution import repeating, run_part, run_watched

logger = logging.getLogger("textkin.workers")

#: Between trainings, their process is kept only if it holds at most this share of a slot's memory.
_IDLE_SHARE_OF_MEMORY = 0.25
_trainer = ChildProcess(idle_seconds=120)


def attempt(store: Store, claim: Claim) -> list[PartName]:
    """Return the next step's parts, to be sent. A part that fails is sent again by a sweep."""
    isolated = STEP_TRAITS[claim.part.step].isolated
    try:
        return run_part(store, claim, _run_isolated if isolated else run_watched)
    except InputError as error:
        logger.warning("Job %s cannot be done. %s", claim.part.job, error)
        jobs.fail_job(store, claim.part.job, str(error), is_input=True, token=claim.token)
    except Exception as error:
        expected = isinstance(error, TextkinError)
        cause = str(error) if expected else f"{type(error).__name__}: {error}"
        logger.error("An attempt at %s failed. %s", claim.part, cause, exc_info=not expected)
        parts.release_part(store, claim, cause)
        if "CUDA error" in cause and not isolated:
            # CUDA stays broken in this process. The pool starts another in its place.
            os._exit(1)
    return []


def _run_isolated(store: Store, claim: Claim) -> Outcome:
    """Run a step in the child process, which a cancel kills at once."""
    release_hin()
    outcome, wanted, computed = None, True, 0.0

    def beat() -> None:
        # The lease is kept from here too, since a child deep in a library may miss its own beats.
        # One that is paused or frozen uses no CPU, and its lease is left to run out.
        nonlocal wanted, computed
        before, computed = computed, _trainer.cpu_seconds()
        if computed == before:
            wanted = parts.is_claimed(store, claim)
        else:
            wanted = parts.renew_part(store, claim, None)
        if not wanted:
            _trainer.stop()

    try:
        with repeating(store, beat):
            outcome = _trainer.call(_run_in_child, claim)
    except ProcessEnded as ended:
        if wanted:
            raise TextkinError(_cause_of(ended.status)) from None
    finally:
        # A process whose step did not end well is never used again: its CUDA may be broken.
        room = _IDLE_SHARE_OF_MEMORY * budget_bytes(store.settings)
        _trainer.stop_if_above(room if outcome else 0)
    if outcome is None:
        raise Superseded
    return outcome


def _run_in_child(claim: Claim) -> Outcome | None:
    import torch

    try:
        return run_watched(open_store(load_settings()), claim)
    except Superseded:
        return None
    finally:
        # The slot's next part may need the GPU while this process waits for another training.
        gc.collect()
        torch.cuda.empty_cache()


def _cause_of(status: int) -> str:
    if status < 0:
        return f"its process was ended by {signal.Signals(-status).name}, as when memory runs out"
    return f"its process ended with status {status}; the worker's log says why"
