"""Makes an app of some routes, behind the guards that every server of ours has."""

from collections.abc import Iterable
from typing import Any

from fastapi import APIRouter, FastAPI

from textkin.installation import release
from textkin.web.access import server_token
from textkin.web.faults import RESPONSES, explain_faults
from textkin.web.guard import Guard
from textkin.web.metrics import Measured, Metrics
from textkin_schema.settings import Settings


def guarded_app(
    routers: Iterable[APIRouter], settings: Settings, metrics: Metrics, **arguments: Any
) -> FastAPI:
    """Return the app. The other `arguments` are FastAPI's."""
    app = FastAPI(
        title="textkin",
        version=release(),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses=RESPONSES,
        generate_unique_id_function=lambda route: route.name,
        **arguments,
    )
    for router in routers:
        app.include_router(router)
    explain_faults(app, settings)
    app.add_middleware(
        Guard,
        token=server_token(settings),
        any_host=settings.token is not None,
        upload_bytes=int(settings.upload_mb * 2**20),
    )
    app.add_middleware(Measured, metrics=metrics)
    schema = app.openapi()
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    schema["security"] = [{"token": []}]
    return app
