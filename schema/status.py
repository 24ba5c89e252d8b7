"""How a project stands."""

from pydantic import BaseModel

from textkin.schema.reports import ModelInfo


class ProjectStatus(BaseModel):
    name: str
    texts: int
    labelled: int
    labels: dict[str, int]
    models: list[ModelInfo]
