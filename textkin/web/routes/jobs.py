"""The routes that follow, stop and retry jobs, and fetch their predictions."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.responses import FileResponse

from textkin.web.bodies import Format, JobStatus
from textkin.web.files import download
from textkin.web.service import Served
from textkin_schema.errors import BusyError, InputError
from textkin_schema.jobs import Job, Kind

router = APIRouter(prefix="/api/jobs", tags=["Jobs"])


def _job(service: Served, job: str) -> Job:
    try:
        return service.jobs.get(job)
    except InputError:
        raise HTTPException(404, f"There is no job {job!r}.") from None


Found = Annotated[Job, Depends(_job)]


def _with_predictions(job: Found) -> Job:
    if not job.has_predictions:
        raise HTTPException(404, f"Job {job.id} has no predictions to fetch.")
    if job.state != "done":
        raise BusyError(f"Job {job.id} is {job.state}, so its predictions are not complete.")
    return job


Finished = Annotated[Job, Depends(_with_predictions)]


@router.get("")
def list_jobs(
    service: Served,
    project: str | None = None,
    kind: Kind | None = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 20,
) -> list[JobStatus]:
    """List jobs, the newest first."""
    found = service.jobs.list(project, kind=kind, limit=limit)
    return list(map(service.status_of, found))


@router.get("/{job}")
def get_job(service: Served, found: Found) -> JobStatus:
    """Get a job's state and progress, and its result once it is done."""
    return service.status_of(found)


@router.post("/{job}/cancel")
def cancel_job(service: Served, found: Found) -> JobStatus:
    """Cancel a job. Whatever it has stored so far is kept."""
    return service.status_of(service.jobs.cancel(found.id))


@router.post("/{job}/retry", status_code=202)
def retry_job(service: Served, found: Found) -> JobStatus:
    """Resume a failed or cancelled job. Its finished parts are not run again."""
    return service.status_of(service.host.retry(found))


@router.get("/{job}/predictions", response_class=FileResponse)
def download_predictions(service: Served, found: Finished, format: Format = "csv") -> FileResponse:
    """Download a finished job's ids, texts and predictions, in the order of its input."""
    return download(f"{found.id}.labelled.{format}", partial(service.host.write_predictions, found))


@router.delete("/{job}/predictions", status_code=204)
def delete_predictions(service: Served, found: Finished) -> None:
    """Delete a job's predictions from the store. They cannot be downloaded afterwards."""
    service.host.drop_predictions(found)
