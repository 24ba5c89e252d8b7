"""The routes for a project's sources: the files that it was given."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path
from fastapi.responses import FileResponse

from textkin.files.output import stem_of
from textkin.web.bodies import Format, JobStatus
from textkin.web.files import download
from textkin.web.service import Existing, Served
from textkin_schema.records.sources import ListedSource, Removal

router = APIRouter(prefix="/api/projects/{project}/sources", tags=["Sources"])
Number = Annotated[int, Path(ge=1, lt=2**31, description="The source's number.")]


@router.get("")
def list_sources(service: Served, name: Existing) -> list[ListedSource]:
    return service.project(name).sources.list()


@router.post("/{source}/classify", status_code=202)
def classify_source(service: Served, name: Existing, source: Number) -> JobStatus:
    """Classify a source's file for each label column, unless its model has done so already.

    The answer is a job that has yet to end, if there is one.
    """
    sources = service.project(name).sources
    found = [
        sources.answered(source, column) or service.host.start(sources.classify(source, column))
        for column in sources.columns()
    ]
    return service.status_of(min(found, key=lambda job: job.ended))


@router.get("/{source}/table", response_class=FileResponse)
def download_table(
    service: Served, name: Existing, source: Number, format: Format = "csv"
) -> FileResponse:
    """The source's own table with answers added, as `run` writes it. Classify it first."""
    sources = service.project(name).sources
    stem = stem_of(sources.name(source))
    return download(f"{stem}.labelled.{format}", partial(sources.write, source))


@router.get("/{source}/removal")
def foresee_removal(service: Served, name: Existing, source: Number) -> Removal:
    """What removing the source would do."""
    return service.project(name).sources.removal(source)


@router.delete("/{source}", status_code=204)
def remove_source(service: Served, name: Existing, source: Number) -> None:
    """Remove the texts that only it has, and take back its labels. An undo reverses this."""
    service.project(name).sources.remove(source)
