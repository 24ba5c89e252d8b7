"""The routes for a project's sources: the files that it was given."""

from typing import Annotated

from fastapi import APIRouter, Path

from textkin.web.bodies import JobStatus
from textkin.web.service import Existing, Served
from textkin_schema.records.sources import ListedSource, Removal

router = APIRouter(prefix="/api/projects/{project}/sources", tags=["Sources"])
Number = Annotated[int, Path(ge=1, lt=2**31, description="The source's number.")]


@router.get("")
def list_sources(service: Served, name: Existing) -> list[ListedSource]:
    return service.project(name).sources.list()


@router.post("/{source}/classify", status_code=202)
def classify_source(service: Served, name: Existing, source: Number) -> JobStatus:
    """Classify a source's file. The job's predictions are that table with the answers added.

    If a job has done this with the same model, that job is the answer.
    """
    sources = service.project(name).sources
    job = sources.answered(source)
    return service.status_of(job) if job else service.submit(sources.classify(source))


@router.get("/{source}/removal")
def foresee_removal(service: Served, name: Existing, source: Number) -> Removal:
    """What removing the source would do."""
    return service.project(name).sources.removal(source)


@router.delete("/{source}", status_code=204)
def remove_source(service: Served, name: Existing, source: Number) -> None:
    """Remove the texts that only it has, and take back its labels. An undo reverses this."""
    service.project(name).sources.remove(source)
