"""Serves one exported model, with the same route for answers as the whole server has."""

from pathlib import Path
from urllib.parse import unquote

from fastapi import APIRouter, FastAPI, HTTPException, Response

from textkin.exports.folder import read_description
from textkin.exports.loading import load_export
from textkin.web import bodies
from textkin.web.batching import Batcher
from textkin.web.faults import StrictRoute
from textkin.web.guard import OPEN_TO_ALL
from textkin.web.guarded import guarded_app
from textkin.web.metrics import Metrics
from textkin_schema.errors import InputError
from textkin_schema.keys import label_key
from textkin_schema.records.reports import ModelInfo
from textkin_schema.scope import MAIN, address_of, scope
from textkin_schema.settings import Settings


def create_exported_app(folder: Path, settings: Settings) -> FastAPI:
    """Load the model, and return an app that needs no store."""
    about, metrics = read_description(folder), Metrics()
    classifier, router = load_export(folder, about, settings), APIRouter(route_class=StrictRoute)
    batcher = Batcher(lambda project, model: classifier, metrics)
    address = address_of(scope(about.project, about.model.target or MAIN))

    @router.post("/api/classify", tags=["Answers"])
    async def classify(body: bodies.Classify) -> bodies.Answers:
        """One prediction for each text, in order. Nothing is stored."""
        if body.model not in (None, number := about.model.number):
            raise InputError(f"This server has only model {number}. Leave `model` out.")
        return await batcher.classify(about.project, None, body.rows(), body.abstain())

    @router.post("/api/projects/{project}/classify", tags=["Answers"])
    async def classify_in_project(project: str, body: bodies.Classify) -> bodies.Answers:
        """The same, at the address that a server with a store has for it."""
        if label_key(unquote(project)) != label_key(address):
            raise HTTPException(404, f"This server has only the project {address!r}.")
        return await classify(body)

    @router.get("/api/model", tags=["Answers"])
    async def get_model() -> ModelInfo:
        """Its number, method, labels, settings and thresholds."""
        return about.model

    @router.get(OPEN_TO_ALL, tags=["Monitoring"])
    async def health() -> dict[str, str]:
        """The model is loaded. It is the one route that needs no token."""
        return {"status": "ok"}

    @router.get("/metrics", response_class=Response, tags=["Monitoring"])
    def get_metrics() -> Response:
        """In Prometheus's text format."""
        return metrics.response()

    return guarded_app([router], settings, metrics, summary="Classify with an exported model.")
