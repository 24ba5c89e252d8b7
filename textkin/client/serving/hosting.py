"""Starts jobs for a server, which must not wait for them, and tells how they stand."""

from contextlib import AbstractContextManager
from pathlib import Path

from textkin.client.serving.worker_watch import WorkerWatch
from textkin.client.verbs import Verbs
from textkin.files import output
from textkin_graphstore.connection import Store
from textkin_graphstore.health import missing_indexes
from textkin_graphstore.layout import open_store
from textkin_graphstore.work import jobs
from textkin_schema.errors import TextkinError
from textkin_schema.jobs import Job
from textkin_schema.progress import Progress
from textkin_schema.settings import Settings
from textkin_workers.background import Background
from textkin_workers.submission import OpenJob, progress_in, reopened_job


class JobHost:
    """Hands a server's jobs to the workers, or with no broker to a process in the background."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._workers = settings, WorkerWatch(settings)
        self.background = Background(settings)

    def verbs(self, project: str) -> Verbs:
        return Verbs(self._store, project)

    def start(self, verb: AbstractContextManager[OpenJob]) -> Job:
        return jobs.get_job(self._store, self.background.take(verb))

    def retry(self, job: Job) -> Job:
        return self.start(reopened_job(self._store, job))

    def progress(self, job: Job) -> Progress | None:
        return None if job.ended else progress_in(job)

    def obstacle(self, job: Job) -> str | None:
        return self._workers.obstacle(self._store, job)

    def write_predictions(self, job: Job, path: Path, ledger: Path) -> None:
        """Write a finished job's predictions. They stay in the store, since a download may fail."""
        answers = OpenJob(self._store, job.id, runs_here=False).predictions()
        abstain = job.options.caution
        output.write_predictions(path, answers, force=False, ledger=ledger, abstain=abstain)

    def drop_predictions(self, job: Job) -> None:
        jobs.mark_collected(self._store, job.id)

    def check_ready(self) -> None:
        """Raise unless Neo4j answers and has its indexes, and any broker answers too."""
        if missing := missing_indexes(self._store):
            raise TextkinError(f"These indexes are not online: {', '.join(missing)}.")
        if self._settings.broker_url:
            from textkin_workers.queue import broker

            broker.check(self._settings)

    @property
    def _store(self) -> Store:
        return open_store(self._settings)
