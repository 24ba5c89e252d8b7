"""What the routes share."""

from contextlib import AbstractContextManager
from pathlib import PurePath
from typing import Annotated, TypeVar
from urllib.parse import unquote

from fastapi import Depends, HTTPException, Path, Request

from textkin.project import Project
from textkin.web.batching import Batcher
from textkin.web.bodies import JobStatus
from textkin.web.faults import without_paths
from textkin.web.metrics import Metrics
from textkin.web.worker_watch import WorkerWatch
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.layout import open_store
from textkin_graphstore.model import overview
from textkin_graphstore.work import jobs
from textkin_schema.jobs import Job
from textkin_schema.records.reports import ModelInfo
from textkin_schema.settings import Settings
from textkin_workers.background import Background
from textkin_workers.submission import OpenJob, progress_in

Model = TypeVar("Model", bound=ModelInfo)


class Service:
    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self.settings, self.metrics = settings, metrics
        self.batcher = Batcher(settings, metrics)
        self.background = Background(settings)
        self._workers = WorkerWatch(settings)

    @property
    def store(self) -> Store:
        return open_store(self.settings)

    def project(self, name: str) -> Project:
        return Project(name, settings=self.settings)

    def require(self, project: str) -> None:
        if not overview.is_usable(self.store, project):
            projects.require_usable(self.store, project)
            raise HTTPException(404, f"There is no project {project!r}. Ingesting texts makes one.")

    def submit(self, verb: AbstractContextManager[OpenJob]) -> JobStatus:
        return self.status_of(jobs.get_job(self.store, self.background.take(verb)))

    def status_of(self, job: Job) -> JobStatus:
        stage, done, total = (not job.ended and progress_in(job)) or (None, 0, None)
        if job.result:
            if job.result.model:
                shown(job.result.model)
            if job.result.ingest and (layout := job.result.ingest.layout):
                layout.name = PurePath(layout.name).name
        return JobStatus(
            **job.model_dump(include={"id", "project", "kind", "state", "created", "model"}),
            stage=stage,
            done=done,
            total=total,
            obstacle=self._workers.obstacle(self.store, job),
            notices=[without_paths(notice, self.settings) for _, notice in job.notices],
            error=job.error and without_paths(job.error, self.settings),
            result=job.result,
            has_predictions=job.has_predictions,
        )


def shown(model: Model) -> Model:
    """An encoder that came from a folder keeps only the folder's own name."""
    for holder in (model.graph, model.tuning):
        if holder and (encoder := holder.encoder) and encoder.local:
            holder.encoder = encoder.model_copy(update={"name": PurePath(encoder.name).name})
    return model


# These two are async only to spare a warm classification two changes of thread.
async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _name(project: Annotated[str, Path(description="The project's name.")]) -> str:
    return unquote(project)


Served = Annotated[Service, Depends(_service)]
#: Of a project that need not exist.
Name = Annotated[str, Depends(_name)]


def _existing(service: Served, name: Name) -> str:
    service.require(name)
    return name


Existing = Annotated[str, Depends(_existing)]
