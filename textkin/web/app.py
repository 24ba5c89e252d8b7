"""Puts the routes, the pages and the guards together."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from textkin.web.access import server_token
from textkin.web.faults import RESPONSES, explain_faults
from textkin.web.guard import Guard
from textkin.web.metrics import Measured, Metrics
from textkin.web.routes import (
    answers,
    groups,
    jobs,
    models,
    monitoring,
    pages,
    projects,
    sources,
    work,
)
from textkin.web.service import Service
from textkin_schema.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    metrics = Metrics()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.service = service = Service(settings, metrics)
        try:
            yield
        finally:
            await asyncio.to_thread(service.host.background.close)

    app = FastAPI(
        title="textkin",
        summary="Label short texts from a few examples.",
        description="Routes that answer 202 start a job. Follow it at `/api/jobs/{job}`.",
        version=version("textkin"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses=RESPONSES,
        generate_unique_id_function=lambda route: route.name,
    )
    for module in (projects, sources, models, work, answers, groups, jobs, monitoring, pages):
        app.include_router(module.router)
    # Windows may have other types on record, with which a browser refuses to run a module.
    for ending in (".js", ".mjs"):
        mimetypes.add_type("text/javascript", ending)
    app.mount("/static", StaticFiles(directory=pages.STATIC))
    explain_faults(app, settings)
    app.add_middleware(
        Guard,
        token=server_token(settings),
        any_host=settings.token is not None,
        upload_bytes=int(settings.upload_mb * 2**20),
    )
    app.add_middleware(Measured, metrics=metrics)
    _declare_token(app.openapi())
    return app


def _declare_token(schema: dict[str, Any]) -> None:
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"token": []}]
