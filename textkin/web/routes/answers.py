"""The routes that answer at once, from a model or from the graph."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from textkin.contents.project import StoredProject
from textkin.web import bodies
from textkin.web.faults import StrictRoute
from textkin.web.files import download
from textkin.web.service import Existing, Name, Served
from textkin_schema.errors import InputError
from textkin_schema.records.explanation import Explanation
from textkin_schema.records.overview import TextMap
from textkin_schema.records.queries import QueryResult

router = APIRouter(prefix="/api/projects/{project}", route_class=StrictRoute)
OfModel = Annotated[bodies.OfModel, Query()]


@router.post("/classify", tags=["Answers"])
async def classify(service: Served, name: Name, body: bodies.Classify) -> bodies.Answers:
    """One prediction for each text, in order. Nothing is stored."""
    try:
        return await service.batcher.classify(name, body.model, body.rows(), body.abstain())
    except InputError:
        # The project is looked for only now, to spare every good request a round trip.
        await run_in_threadpool(service.require, name)
        raise


@router.post("/explain", tags=["Answers"])
def explain(service: Served, name: Existing, body: bodies.Explain) -> Explanation:
    """Why a text gets its label: the evidence, and the Cypher that returns it."""
    return service.project(name).explain(**dict(body))


@router.get("/map", tags=["Advice"])
def get_map(service: Served, name: Existing, asked: OfModel) -> TextMap:
    model = service.views.model(name, asked.model)
    if (found := service.views.map(name, model)) is None:
        raise HTTPException(404, f"Model {model.number} has no map yet. POST here to draw it.")
    return found


@router.get("/report", response_class=FileResponse, tags=["Advice"])
def report(
    service: Served, name: Existing, asked: Annotated[bodies.Counting, Query()]
) -> FileResponse:
    """One self-contained HTML file with a model's figures, volumes and map."""
    model = service.views.model(name, asked.model)
    volumes = service.views.volumes(name, model.number, asked.abstain(), asked.date_column)
    return download(f"{name}.report.html", partial(service.views.report, name, model, volumes))


@router.post("/cypher", tags=["Graph"])
def cypher(service: Served, name: Existing, body: bodies.Cypher) -> QueryResult:
    """Run a read-only query, with `$project` and the default `$model` and its `$graph` bound."""
    # A request must not wait for a graph to be built, which `/graph` does as a job.
    stored = StoredProject(name, settings=service.settings)
    return stored.cypher(**dict(body), max_bytes=bodies.MOST_QUERY_BYTES)
