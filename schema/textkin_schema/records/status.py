"""These records hold what `textkin status` shows."""

from pydantic import BaseModel

from textkin_schema.records.reports import ModelInfo


class KeptModel(ModelInfo):
    """A kept model is one that the store still holds. It is never pruned while it is pinned."""

    pinned: bool
    #: This lists how the project has changed since the model was trained.
    behind: list[str]


class ProjectStatus(BaseModel):
    """A status counts a project's texts and labels, and lists its models."""

    name: str
    texts: int
    labelled: int
    labels: dict[str, int]
    models: list[KeptModel]
