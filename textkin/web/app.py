"""Puts the routes, the pages and the guards together."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from textkin.web.guarded import guarded_app
from textkin.web.metrics import Metrics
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

    modules = projects, sources, models, work, answers, groups, jobs, monitoring, pages
    app = guarded_app(
        (module.router for module in modules),
        settings,
        metrics,
        summary="Label short texts from a few examples.",
        description="Routes that answer 202 start a job. Follow it at `/api/jobs/{job}`.",
        lifespan=lifespan,
    )
    # Windows may have other types on record, with which a browser refuses to run a module.
    for ending in (".js", ".mjs"):
        mimetypes.add_type("text/javascript", ending)
    app.mount("/static", StaticFiles(directory=pages.STATIC))
    return app
