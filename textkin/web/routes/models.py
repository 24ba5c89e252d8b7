"""The routes that list, compare and export a project's models, and choose the one that answers."""

import pathlib
from typing import Annotated

from fastapi import APIRouter, Path, Query, UploadFile
from fastapi.responses import FileResponse
from pydantic import Field

from textkin.web import bodies
from textkin.web.faults import StrictRoute
from textkin.web.files import download, uploaded
from textkin.web.service import Existing, Served, shown
from textkin_schema.options.groups import Options
from textkin_schema.records.overview import Serving
from textkin_schema.records.upkeep import Comparison, ListedModel

router = APIRouter(
    prefix="/api/projects/{project}/models", tags=["Models"], route_class=StrictRoute
)
Number = Annotated[int, Field(ge=1, lt=2**31)]


class Promotion(Options):
    """This request puts a model in service."""

    model: Number


class Rollback(Options):
    """This request puts back the model that answered before."""

    model: Number | None = Field(None, description="Refuse unless this model answers now.")


class Comparing(bodies.Reading):
    """These options name two models, and say how to read the file that they are compared on."""

    first: Number
    second: Number


@router.get("")
def list_models(service: Served, name: Existing) -> list[ListedModel]:
    """The oldest first."""
    return list(map(shown, service.views.models(name)))


@router.get("/{number}/export", response_class=FileResponse)
def export_model(
    service: Served, name: Existing, number: Annotated[int, Path(ge=1, lt=2**31)]
) -> FileResponse:
    """A zip file of the model's folder, which answers with no store. It can take a minute."""
    from textkin.exports.writing import zip_folder

    def write(path: pathlib.Path, _: pathlib.Path) -> None:
        service.project(name).models.export(folder := path.with_suffix(""), model=number)
        zip_folder(folder, path)

    return download(f"{name}-model-{number}.zip", write)


@router.post("/promote")
def promote_model(service: Served, name: Existing, body: Promotion) -> Serving:
    """From the next request on, this model answers wherever none is named."""
    return service.project(name).models.promote(body.model)


@router.post("/rollback")
def roll_back_model(service: Served, name: Existing, body: Rollback | None = None) -> Serving:
    """Put back the model that answered before. Name the one that goes, and a repeat is safe."""
    return service.project(name).models.rollback(body.model if body else None)


@router.post("/demote")
def demote_model(service: Served, name: Existing) -> Serving:
    """Let the newest model answer, as it does before any is promoted."""
    return service.project(name).models.demote()


@router.post("/compare")
def compare_models(
    service: Served,
    name: Existing,
    asked: Annotated[Comparing, Query()],
    file: UploadFile | None = None,
) -> Comparison:
    """Compare two models on a file, or with none on a sample of the unlabelled texts."""
    models, numbers = service.project(name).models, (asked.first, asked.second)
    if file is None:
        found = models.compare(*numbers)
    else:
        how = service.views.labelled_reading(name, asked.second, asked.read_options())
        with uploaded(file, how, service.settings, need_text=True) as table:
            found = models.compare_on(*numbers, table)
    for model in found.models:
        shown(model)
    return found
