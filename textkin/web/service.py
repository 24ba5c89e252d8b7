"""The objects that the routes share, and the dependencies that hand them out."""

from functools import partial
from pathlib import PurePath
from typing import Annotated, TypeVar
from urllib.parse import unquote

from fastapi import Depends, HTTPException, Path, Request
from fastapi.concurrency import run_in_threadpool

from textkin.client import answering
from textkin.client.serving import JobHost, Views
from textkin.client.verbs import Opening
from textkin.jobs import Jobs
from textkin.project import Project
from textkin.web.batching import Batcher
from textkin.web.bodies import JobStatus
from textkin.web.faults import without_paths
from textkin.web.metrics import Metrics
from textkin_schema.jobs import Job
from textkin_schema.records.reports import ModelInfo
from textkin_schema.scope import address_of
from textkin_schema.settings import Settings

Model = TypeVar("Model", bound=ModelInfo)


class Service:
    """What one running server holds: its settings, its batcher and its ways to the store."""

    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self.settings, self.metrics = settings, metrics
        self.batcher = Batcher(partial(answering.load, settings), metrics)
        self.host, self.views, self.jobs = (
            JobHost(settings),
            Views(settings),
            Jobs(settings=settings),
        )

    def project(self, name: str) -> Project:
        return Project(name, settings=self.settings)

    def require(self, project: str) -> None:
        if not self.views.is_usable(project):
            raise HTTPException(404, f"There is no project {project!r}. Ingesting texts makes one.")

    def submit(self, verb: Opening) -> JobStatus:
        return self.status_of(self.host.start(verb))

    def status_of(self, job: Job) -> JobStatus:
        stage, done, total = self.host.progress(job) or (None, 0, None)
        if job.result:
            if job.result.model:
                shown(job.result.model)
            if job.result.ingest and (layout := job.result.ingest.layout):
                layout.name = PurePath(layout.name).name
        return JobStatus(
            **job.model_dump(include={"id", "kind", "state", "created", "model"}),
            project=address_of(job.project),
            stage=stage,
            done=done,
            total=total,
            obstacle=self.host.obstacle(job),
            notices=[without_paths(notice, self.settings) for _, notice in job.notices],
            error=job.error and without_paths(job.error, self.settings),
            result=job.result,
            has_predictions=job.has_predictions,
        )


def shown(model: Model) -> Model:
    """An encoder that came from a folder keeps only the folder's own name."""
    choice = model.encoder_choice
    for holder in (model.graph, model.tuning, choice, *(choice.candidates if choice else ())):
        if holder and holder.encoder:
            holder.encoder = holder.encoder.without_paths()
    if choice and choice.incumbent:
        choice.incumbent = choice.incumbent.without_paths()
    return model


# These two are async only to spare a warm classification two changes of thread.
async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]


async def _name(
    service: Served,
    project: Annotated[str, Path(description="The project's name, or PROJECT:COLUMN.")],
) -> str:
    name = unquote(project)
    return await run_in_threadpool(service.views.resolve, name) if ":" in name else name


#: This names a project that need not exist.
Name = Annotated[str, Depends(_name)]


def _existing(service: Served, name: Name) -> str:
    service.require(name)
    return name


Existing = Annotated[str, Depends(_existing)]
