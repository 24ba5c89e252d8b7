"""How a project stands."""

from pydantic import BaseModel

from textkin_schema.records.reports import ModelInfo


class KeptModel(ModelInfo):
    #: A pinned model is never pruned.
    pinned: bool
    #: How the project has changed since the model was trained. Empty if it has not.
    behind: list[str]


class ProjectStatus(BaseModel):
    name: str
    texts: int
    labelled: int
    labels: dict[str, int]
    models: list[KeptModel]
