"""A worker's slot runs this task for each message."""

import logging

from celery import shared_task, signals
from pydantic import TypeAdapter

from textkin_graphstore.layout import open_store
from textkin_graphstore.work import jobs
from textkin_schema.errors import TextkinError
from textkin_schema.jobs import QUEUES, STEP_TRAITS, PartName
from textkin_schema.settings import load_settings
from textkin_workers.queue import broker
from textkin_workers.queue.fairness import Rota
from textkin_workers.runner.attempts import attempt
from textkin_workers.runner.logs import log_to_stderr

logger = logging.getLogger("textkin.workers")

_PART_NAME = TypeAdapter(PartName)
_rotas = {queue: Rota(queue) for queue in QUEUES}


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def _use_our_logging(**_: object) -> None:
    """With a receiver on this signal, Celery sets up no logging of its own."""
    log_to_stderr()


@shared_task(name=broker.TASK)  # type: ignore[untyped-decorator]
def run_part(*named: object, **unexpected: object) -> None:
    try:
        part = _PART_NAME.validate_python(dict(zip(("job", "step", "number"), named, strict=True)))
    except ValueError:
        logger.error("Dropped a malformed message: it must name a job, a step and a number.")
        return
    settings, rota = load_settings(), _rotas[STEP_TRAITS[part.step].queue]
    try:
        store = open_store(settings)
        if jobs.get_job(store, part.job).local or not (claim := rota.claim(store)):
            logger.info("Nothing to do for %s: it is taken, done or stopped.", part)
            return
        logger.info("Starting %s.", part := claim.part)
        broker.send(settings, attempt(store, claim))
    except TextkinError as error:
        # If the part was claimed, its lease runs out and it is sent again.
        logger.error("Could not run %s. %s", part, error)
