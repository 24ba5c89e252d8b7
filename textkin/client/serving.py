"""The calls that a server needs beside those of `Project`, `Projects` and `Jobs`."""

import threading
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from textkin.client.arguments import source_choice
from textkin.client.discovery import last_discovery
from textkin.client.placing.arrival import Visitor
from textkin.client.remembering import for_labels, reading_for
from textkin.client.report import write_report
from textkin.client.targets import exported
from textkin.client.verbs import Verbs
from textkin.files import output
from textkin.files.table import Reader
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.explore import examples, paging
from textkin_graphstore.layout import missing_indexes, open_store
from textkin_graphstore.model import maps, overview, service, staleness, trained
from textkin_graphstore.work import jobs, parts
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.jobs import QUEUES, STEP_TRAITS, Job
from textkin_schema.options.abstain import AbstainOptions
from textkin_schema.options.training import PRESETS
from textkin_schema.progress import Progress
from textkin_schema.records.groups import Discovery
from textkin_schema.records.overview import (
    ListedText,
    Overview,
    ProjectSize,
    TextFilter,
    TextMap,
    TextPage,
)
from textkin_schema.records.reports import ModelInfo
from textkin_schema.records.upkeep import ListedModel
from textkin_schema.records.volumes import Volumes
from textkin_schema.rows import ReadOptions
from textkin_schema.scope import target_of
from textkin_schema.settings import Settings
from textkin_workers.background import Background
from textkin_workers.submission import OpenJob, no_worker_for, progress_in, reopened_job

_ASK_AGAIN_SECONDS, _TRUSTED_SECONDS = 5, 30


class Views:
    """The reads that a server makes of any project. Two of them read all of its texts."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def sizes(self) -> list[ProjectSize]:
        return overview.project_sizes(self._store)

    def resolve(self, name: str) -> str:
        return projects.resolve(self._store, name)

    def labelled_reading(self, project: str, model: int | None, asked: ReadOptions) -> ReadOptions:
        """Return the options for a file on whose labels a model is scored."""
        return for_labels(self._store, project, reading_for(self._store, project, model, asked))

    def exists(self, project: str) -> bool:
        """Say whether a project is there, even if it is half deleted or half restored."""
        return project in projects.project_states(self._store)

    def is_usable(self, project: str) -> bool:
        """Say whether a project is there, and refuse one that is half deleted or half restored."""
        if not (usable := overview.is_usable(self._store, project)):
            projects.require_usable(self._store, project)
        return usable

    def overview(self, project: str) -> Overview:
        return overview.overview(self._store, project)

    def models(self, project: str) -> list[ListedModel]:
        return staleness.listed_models(self._store, project)

    def model(self, project: str, number: int | None) -> ModelInfo:
        return trained.find_model(self._store, project, number)

    def map(self, project: str, model: ModelInfo) -> TextMap | None:
        return maps.read_map(self._store, project, model)

    def discovery(self, project: str) -> Discovery | None:
        found = last_discovery(self._store, project)
        return found[1] if found else None

    def page(self, project: str, asked: TextFilter) -> TextPage:
        store = self._store
        return paging.find_page(store, project, service.serving(store, project).model, asked)

    def count(self, project: str, asked: TextFilter) -> int:
        store = self._store
        return paging.count_passing(store, project, service.serving(store, project).model, asked)

    def volumes(
        self, project: str, model: int, caution: AbstainOptions, date_column: str | None
    ) -> Volumes:
        """Count with no job, so that a download never waits behind a training."""
        from textkin_workers.steps.volumes import volumes_of

        return volumes_of(self._store, project, model, caution, date_column)

    def report(
        self, project: str, model: ModelInfo, volumes: Volumes, path: Path, ledger: Path
    ) -> None:
        """Write the report. A missing map is drawn here, as a job could wait behind a training."""
        if self.map(project, model) is None:
            # The layout needs scikit-learn, which is slow to import.
            from textkin_workers.steps.mapping import store_map

            # A project whose texts have all been deleted still has its figures.
            with suppress(InputError):
                store_map(self._store, project, model.number)
        write_report(self._store, project, model, volumes, path, False, ledger)

    def export(self, project: str, path: Path, ledger: Path) -> None:
        store = self._store
        texts = paging.all_texts(store, project, service.serving(store, project).model)
        output.write_texts(
            path,
            *exported(store, project, texts),
            force=False,
            ledger=ledger,
            answer_of=ListedText.prediction,
            target=target_of(project),
        )

    @property
    def _store(self) -> Store:
        return open_store(self._settings)


def example_queries() -> dict[str, object]:
    """Return the queries that the Explore page offers, for each family of graph."""
    families = ["none", *(recipe.family for recipe in PRESETS.values())]
    by_family = {family: examples.examples(family) for family in families}
    return {"examples": by_family, "expand": examples.EXPAND}


class JobHost:
    """Hands a server's jobs to the workers, or with no broker to a process in the background."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._workers = settings, WorkerWatch(settings)
        self.background = Background(settings)

    def verbs(self, project: str) -> Verbs:
        return Verbs(self._store, project)

    def visitor(self, reader: Reader, given: ReadOptions, as_source: str | None) -> Visitor:
        return Visitor(self._store, reader, given, source_choice(as_source))

    def start(self, verb: AbstractContextManager[OpenJob]) -> Job:
        return jobs.get_job(self._store, self.background.take(verb))

    def retry(self, job: Job) -> Job:
        return self.start(reopened_job(self._store, job))

    def progress(self, job: Job) -> Progress | None:
        return None if job.ended else progress_in(job)

    def obstacle(self, job: Job) -> str | None:
        return self._workers.obstacle(self._store, job)

    def write_predictions(self, job: Job, path: Path, ledger: Path) -> None:
        """Write a finished job's predictions. They stay in the store until the job expires."""
        answers = OpenJob(self._store, job.id, runs_here=False).predictions()
        how: dict[str, Any] = {"abstain": job.options.caution, "target": target_of(job.project)}
        output.write_predictions(path, answers, force=False, ledger=ledger, **how)
        jobs.mark_fetched(self._store, job.id)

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
