"""A worker's attempt at a part: what goes wrong is recorded on the job, and harms no other."""

import logging
import os
from functools import cache

from textkin_graphstore.connection import Store
from textkin_graphstore.work import jobs, parts
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.jobs import Claim, PartName
from textkin_workers.runner.execution import run_part

logger = logging.getLogger("textkin.workers")


def attempt(store: Store, claim: Claim) -> list[PartName]:
    """Returns the parts to send: the next step's. One that failed is sent again by a sweep."""
    try:
        return run_part(store, claim)
    except InputError as error:
        logger.warning("Job %s cannot be done. %s", claim.part.job, error)
        jobs.fail_job(store, claim.part.job, str(error), is_input=True)
        return []
    except Exception as error:
        expected = isinstance(error, TextkinError)
        cause = str(error) if expected else f"{type(error).__name__}: {error}"
        logger.error("An attempt at %s failed. %s", claim.part, cause, exc_info=not expected)
        parts.release_part(store, claim, cause)
        if "CUDA error" in cause:
            # CUDA stays broken in this process. The pool starts another in its place.
            os._exit(1)
        return []


@cache
def log_to_stderr() -> None:
    """Each of a worker's processes starts afresh, and so sets this up for itself."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s [%(process)d] %(message)s"))
    logging.getLogger().addHandler(handler)
    # It doubts that topics converge on every small corpus, and a user can do nothing about that.
    logging.getLogger("gensim").setLevel(logging.ERROR)
    # Notices are logged at this level, and reach the job's caller only if they are logged.
    logging.getLogger("textkin").setLevel(logging.INFO)
