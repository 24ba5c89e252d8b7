"""Runs a step's parts in several threads, so that Neo4j writes for one while another computes."""

import threading
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextvars import copy_context

from textkin_schema.progress import interruption

# Further lanes would wait for the interpreter's lock, and for each other's nodes in Neo4j.
_LANES = 2
_LOOK_SECONDS = 0.5


def in_lanes(run_next: Callable[[], bool], look: Callable[[], object]) -> None:
    """Call `run_next` from each lane until it has nothing left, and `look` now and then from here.

    After a fault or an interruption no further part is begun, and no further batch is encoded.
    """
    from threadpoolctl import ThreadpoolController

    over, blas = threading.Event(), ThreadpoolController().select(user_api="blas")
    threads = max((library["num_threads"] for library in blas.info()), default=1)

    def lane() -> None:
        interruption.set(over)
        while not over.is_set() and run_next():
            pass

    pool = ThreadPoolExecutor(_LANES, "textkin-part")
    try:
        with blas.limit(limits=max(1, threads // _LANES)):
            running = {pool.submit(copy_context().run, lane) for _ in range(_LANES)}
            while running:
                ended, running = wait(running, _LOOK_SECONDS, FIRST_EXCEPTION)
                for future in ended:
                    future.result()
                look()
    finally:
        over.set()
        # A part that still runs loses its claim when the job ends, and can then write nothing.
        pool.shutdown(wait=False)
