"""The routes that propose classes, look for drift, and build a graph before there is a model."""

from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, UploadFile
from pydantic import Field

from textkin.web import bodies
from textkin.web.bodies import JobStatus
from textkin.web.faults import StrictRoute
from textkin.web.files import uploaded
from textkin.web.service import Existing, Served
from textkin_schema.options.abstain import AbstainOptions
from textkin_schema.options.groups import Options
from textkin_schema.records.groups import MOST_CLASSES, Discovery
from textkin_schema.records.overview import LabelName

router = APIRouter(prefix="/api/projects/{project}", route_class=StrictRoute)
Number = Annotated[int, Field(ge=1, le=MOST_CLASSES)]


class Build(Options):
    """This request builds a project's graph."""

    encoder: bodies.Encoder | None = Field(None, description="For a project with no model yet.")


class Discover(Build):
    """This request proposes classes. `more` and `fewer` go on from the last discovery."""

    count: Number | Literal["more", "fewer"] | None = None
    all: bool = Field(False, description="Disregard the labels that there are.")


class Accept(Options):
    """This request makes labels of the last discovery's proposals."""

    classes: dict[Number, LabelName | None] | None = Field(
        None, description="Their numbers, each with a new name or null. Default: all."
    )
    job: bodies.Word | None = Field(None, description="Refuse unless this job proposed them.")


class Watch(bodies.Reading, bodies.OfModel):
    """These options say how to read a batch, and at which threshold its labels are given."""

    min_score: float | None = Field(None, ge=0, le=1)
    target_precision: float | None = Field(None, gt=0, le=1)


# These stand in for an empty body.
_PLAIN, _USUAL, _ALL = Build(), Discover(), Accept()


@router.post("/discover", status_code=202, tags=["Labels"])
def discover(service: Served, name: Existing, body: Discover = _USUAL) -> JobStatus:
    """Propose classes for the texts that have no label and fit none."""
    return service.submit(service.host.verbs(name).discover(**dict(body)))


@router.get("/discover", tags=["Labels"])
def get_discovery(service: Served, name: Existing) -> Discovery:
    """The classes that were last proposed. They are kept as long as their job."""
    if (found := service.views.discovery(name)) is None:
        raise HTTPException(404, "No classes have been proposed yet. POST here to get some.")
    return found


@router.post("/discover/accept", tags=["Labels"])
def accept_classes(service: Served, name: Existing, body: Accept = _ALL) -> dict[str, str]:
    """Add proposals as labels, and answer with their descriptions. One name given twice merges."""
    return service.project(name).accept(body.classes, job=body.job)


@router.post("/drift", status_code=202, tags=["Answers"])
def drift(
    service: Served,
    name: Existing,
    asked: Annotated[Watch, Query()],
    file: UploadFile | None = None,
) -> JobStatus:
    """Compare a file's texts with those at training. With no file: the newer stored texts."""
    verbs, info = service.host.verbs(name), service.views.model(name, asked.model)
    abstain = AbstainOptions(min_score=asked.min_score, target_precision=asked.target_precision)
    if file is None:
        return service.submit(verbs.drift(None, info.number, abstain))
    how = asked.read_options().preferring(info.text_columns)
    with uploaded(file, how, service.settings, need_text=True) as table:
        return service.submit(verbs.drift(table.rows(), info.number, abstain))


@router.post("/graph", status_code=202, tags=["Graph"])
def build_graph(service: Served, name: Existing, body: Build = _PLAIN) -> JobStatus:
    """Build the graph that a training would use. It needs no labels, and can be queried at once."""
    return service.submit(service.host.verbs(name).build_graph(body.encoder))
