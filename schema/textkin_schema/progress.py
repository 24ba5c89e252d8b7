"""Progress travels as log records, so that a terminal, a job or nobody can listen."""

import logging
from typing import NamedTuple

logger = logging.getLogger("textkin.progress")
# Always on, and only for those who ask: it would flood an ordinary log.
logger.setLevel(logging.DEBUG)
logger.propagate = False
logger.addHandler(logging.NullHandler())


class Progress(NamedTuple):
    stage: str
    done: int
    total: int | None


def report_progress(stage: str, done: int = 0, total: int | None = None) -> None:
    """Say how far a stage has come. A new stage ends the one before it."""
    logger.debug("%s: %s of %s", stage, done, total, extra={"at": Progress(stage, done, total)})


def progress_of(record: logging.LogRecord) -> Progress | None:
    return getattr(record, "at", None)
