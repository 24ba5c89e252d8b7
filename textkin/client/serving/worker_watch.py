"""Tells why a job that was sent to the workers is not moving."""

import threading
import time

from textkin_graphstore.connection import Store
from textkin_graphstore.work import parts
from textkin_schema.errors import TextkinError
from textkin_schema.jobs import QUEUES, STEP_TRAITS, Job
from textkin_schema.settings import Settings
from textkin_workers.submission import no_worker_for

_ASK_AGAIN_SECONDS, _TRUSTED_SECONDS = 5, 30


class WorkerWatch:
    """Counts the workers in a thread, since that takes over a second and no request should wait."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._asking = settings, threading.Lock()
        #: This holds the time of the last answer, and the reason for each queue being unserved.
        self._heard: tuple[float, dict[str, str]] = (float("-inf"), {})

    def obstacle(self, store: Store, job: Job) -> str | None:
        if job.local or job.ended or job.step is None or parts.is_being_worked_on(store, job.id):
            return None
        when, reasons = self._heard
        age = time.monotonic() - when
        if age > _ASK_AGAIN_SECONDS and self._asking.acquire(blocking=False):
            threading.Thread(target=self._ask, name="textkin-workers", daemon=True).start()
        return reasons.get(STEP_TRAITS[job.step].queue) if age < _TRUSTED_SECONDS else None

    def _ask(self) -> None:
        try:
            reasons = self._reasons()
            self._heard = time.monotonic(), reasons
        finally:
            self._asking.release()

    def _reasons(self) -> dict[str, str]:
        # Celery is imported only by those who use it.
        from textkin_workers.queue import broker

        try:
            served = broker.listening(self._settings)
        except TextkinError as error:
            return dict.fromkeys(QUEUES, str(error))
        return {queue: no_worker_for([queue], "the job") for queue in QUEUES if queue not in served}
