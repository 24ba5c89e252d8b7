"""The routes for projects, and for their texts and labels."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import FileResponse

from textkin.projects import Projects
from textkin.web import bodies
from textkin.web.faults import StrictRoute
from textkin.web.files import download
from textkin.web.service import Existing, Name, Served, shown
from textkin_schema.records.history import LabelChange, Undone
from textkin_schema.records.overview import (
    MOST_LISTED,
    LabelName,
    Overview,
    ProjectSize,
    TextFilter,
    TextId,
    TextPage,
)

router = APIRouter(prefix="/api/projects", route_class=StrictRoute)


@router.get("", tags=["Projects"])
def list_projects(service: Served) -> list[ProjectSize]:
    return service.views.sizes()


@router.get("/{project}", tags=["Projects"])
def get_project(service: Served, name: Existing) -> Overview:
    """Its counts, its default model, and the accuracy of each training."""
    found = service.views.overview(name)
    if found.model:
        shown(found.model)
    elif found.graph and found.graph.encoder:
        found.graph.encoder = found.graph.encoder.without_paths()
    return found


@router.delete("/{project}", status_code=204, tags=["Projects"])
def delete_project(service: Served, name: Name) -> None:
    """Delete it with all that it has. If the call is cut off, a repeat goes on."""
    if not service.views.exists(name):
        raise HTTPException(404, f"There is no project {name!r}.")
    Projects(settings=service.settings).delete(name)


@router.get("/{project}/texts", tags=["Texts"])
def list_texts(service: Served, name: Existing, asked: Annotated[TextFilter, Query()]) -> TextPage:
    """A page of texts, each with the default model's recorded prediction.

    The order is from the lowest score with `predicted`, `min_score` or `max_score`, and else that
    of the files. A text whose id is the `search` comes first. Relabelling moves no text.
    """
    return service.views.page(name, asked)


@router.get("/{project}/texts/count", tags=["Texts"])
def count_texts(service: Served, name: Existing, asked: Annotated[TextFilter, Query()]) -> int:
    """How many texts pass the filters."""
    return service.views.count(name, asked)


@router.patch("/{project}/texts", status_code=204, tags=["Texts"])
def relabel_texts(service: Served, name: Existing, body: bodies.Relabel) -> None:
    """Replace the labels of these texts. If any id is unknown, nothing is changed.

    With `expected`, the answer is 409 if a text or its labels are no longer as they were seen.
    """
    service.project(name).texts.relabel(*body.ids, labels=body.labels, expected=body.expected)


@router.delete("/{project}/texts", status_code=204, tags=["Texts"])
def delete_texts(
    service: Served, name: Existing, id: Annotated[list[TextId], Query(max_length=MOST_LISTED)]
) -> None:
    """Erase these texts from the project and from every graph."""
    service.project(name).texts.delete(*id)


@router.get("/{project}/export", response_class=FileResponse, tags=["Texts"])
def export(service: Served, name: Existing, format: bodies.Format = "csv") -> FileResponse:
    """All texts with their labels, their other columns and the default model's predictions."""
    return download(f"{name}.labelled.{format}", partial(service.views.export, name))


@router.get("/{project}/labels", tags=["Labels"])
def list_labels(service: Served, name: Existing) -> dict[str, int]:
    """How many texts have each label."""
    return service.project(name).labels.list()


@router.post("/{project}/labels", status_code=204, tags=["Labels"])
def add_label(service: Served, name: Existing, body: bodies.NewLabel) -> None:
    """While it has few texts or none, the default model learns it from its name too."""
    service.project(name).labels.add({body.name: body.description})


@router.patch("/{project}/labels", status_code=204, tags=["Labels"])
def rename_label(service: Served, name: Existing, body: bodies.Rename) -> None:
    service.project(name).labels.rename(body.name, body.to)


@router.post("/{project}/labels/merge", status_code=204, tags=["Labels"])
def merge_labels(service: Served, name: Existing, body: bodies.Merge) -> None:
    service.project(name).labels.merge(*body.names, into=body.into)


@router.delete("/{project}/labels", status_code=204, tags=["Labels"])
def delete_label(
    service: Served, project_name: Existing, name: Annotated[LabelName, Query()]
) -> None:
    """Take it off its texts, which stay."""
    service.project(project_name).labels.delete(name)


@router.get("/{project}/labels/history", tags=["Labels"])
def list_changes(
    service: Served, name: Existing, limit: Annotated[int, Query(ge=1, le=MOST_LISTED)] = 20
) -> list[LabelChange]:
    """The changes that can be taken back, the latest first."""
    return list(service.project(name).labels.history(limit))


@router.post("/{project}/labels/undo", tags=["Labels"])
def undo_change(service: Served, name: Existing, body: bodies.Undo | None = None) -> Undone:
    """Take back the last change. Name it, and the call is safe to repeat."""
    return service.project(name).labels.undo(body.change if body else None)
