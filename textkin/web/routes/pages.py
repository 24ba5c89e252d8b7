"""The routes for the pages, and for what only they ask for. None of this is part of the API."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

from textkin.client.palette import palette
from textkin.client.serving import example_queries
from textkin.files.formats import FORMATS
from textkin.web.bodies import DOWNLOADS, ENCODERS, JobStatus, Word
from textkin.web.guard import POLICY
from textkin.web.service import Served
from textkin_schema.jobs import STEPS
from textkin_schema.options.training import PRESETS

STATIC = Path(__file__).parent.parent / "static"
# Swagger UI writes markup, after cleaning it, and has styles of its own in its icons.
_DOCS_POLICY = POLICY.partition("require-")[0] + "style-src 'self' 'unsafe-inline'"
#: These jobs change a project's texts, models or recorded answers, so every page follows them.
_CHANGING = [
    kind
    for kind, steps in STEPS.items()
    if {"write", "fit", "classify"} & set(steps) and kind not in ("classify", "drift")
]
_JOBS_FOLLOWED = 8

router = APIRouter(include_in_schema=False)


@router.get("/")
async def index() -> FileResponse:
    return FileResponse(STATIC / "index.html")


@router.get("/docs")
async def docs() -> FileResponse:
    return FileResponse(STATIC / "docs.html", headers={"Content-Security-Policy": _DOCS_POLICY})


@router.get("/choices.json")
async def choices(service: Served) -> dict[str, object]:
    return {
        "project": service.settings.project,
        "methods": list(PRESETS),
        "encoders": ENCODERS,
        "colours": palette(),
        "formats": DOWNLOADS,
        "readable": {name: one.title for name, one in FORMATS.items()},
        "upload_mb": service.settings.upload_mb,
        **example_queries(),
    }


@router.get("/activity.json")
def activity(service: Served, project: Word) -> list[JobStatus]:
    found = service.jobs.list(project, kind=_CHANGING, limit=_JOBS_FOLLOWED)
    return [service.status_of(job.model_copy(update={"result": None})) for job in found]
