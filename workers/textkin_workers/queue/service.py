"""Runs a worker, which is Celery's pool of slots and a sweeper."""

import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Sequence

import joblib

from textkin_graphstore.connection import Store
from textkin_graphstore.layout import open_store
from textkin_models.memory import budget_bytes
from textkin_schema.errors import TextkinError
from textkin_schema.jobs import Queue
from textkin_schema.settings import load_settings
from textkin_workers.queue import broker, sweeper
from textkin_workers.runner.logs import log_to_stderr

logger = logging.getLogger("textkin.workers")

# PyTorch, numpy's BLAS and the tokenizers each read one of these when they are imported.
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "RAYON_NUM_THREADS",
)


def serve(queues: Sequence[Queue], slots: int, threads: int | None) -> int:
    """Take parts until told to stop, and return the exit status. Slots read the environment."""
    settings = load_settings()
    broker.check(settings)
    store = open_store(settings)
    # joblib's count respects a container's CPU quota.
    threads = threads or max(1, joblib.cpu_count() // slots)
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(threads)))

    if not settings.memory_gb:
        os.environ["TEXTKIN_MEMORY_GB"] = str(budget_bytes(settings) / slots / 1e9)
    # Such variables are meant for another Celery application, and would overrule our settings.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    if settings.device not in ("auto", "cpu"):
        # A device that is not there should stop this worker, not fail other people's jobs.
        from textkin_models.device import choose_device

        choose_device(settings.device)

    log_to_stderr()
    logger.info(
        "Taking %s work from %s, in %d slot(s) of %d thread(s).",
        " and ".join(queues),
        broker.address(settings),
        slots,
        threads,
    )
    threading.Thread(target=_keep_sweeping, args=(store,), name="sweeper", daemon=True).start()
    worker = broker.celery_app(settings).Worker(
        hostname=f"textkin-{secrets.token_hex(3)}@{socket.gethostname()}",
        queues=list(queues),
        concurrency=slots,
        pool="prefork",
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return int(worker.exitcode or 0)


def ping() -> None:
    if not broker.listening(load_settings(), socket.gethostname()):
        raise TextkinError("No worker on this machine answers.")


def _keep_sweeping(store: Store) -> None:
    while True:
        try:
            sweeper.sweep(store)
        except TextkinError as error:
            logger.warning("%s", error)
        except Exception:
            logger.exception("A sweep failed.")
        time.sleep(sweeper.pause_seconds(store))
