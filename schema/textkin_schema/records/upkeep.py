"""These records are returned by the commands that describe and maintain a project."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, PositiveInt

from textkin_schema.records.reports import Agreement, ModelInfo
from textkin_schema.records.sources import SourceInfo
from textkin_schema.rows import StoredText


class ListedModel(ModelInfo):
    """A listed model is one that the store holds. A pinned or served one is never pruned."""

    pinned: bool
    #: The model has been promoted, and answers by default.
    in_service: bool
    #: The model is in service, or once was.
    served: bool


class KeptModel(ListedModel):
    """A kept model also says whether it is behind its project, which takes a pass over that."""

    #: This lists how the project has changed since the model was trained.
    behind: list[str]


class ProjectStatus(BaseModel):
    """A status counts a project's texts and labels, and lists its models and sources."""

    name: str
    texts: int
    labelled: int
    labels: dict[str, int]
    models: list[KeptModel]
    sources: list[SourceInfo]
    #: These are the addresses of the project's further label columns.
    targets: list[str] = []


class RecordedAnswer(BaseModel):
    """A recorded answer is the content of one PREDICTED edge."""

    model: int
    label: str
    score: float


class TextDetails(StoredText):
    """A text's details add its recorded predictions, with the newest model's first."""

    predictions: list[RecordedAnswer]


class ProjectSummary(BaseModel):
    """A summary counts a project's contents. An `unfinished` operation makes it unusable."""

    name: str
    texts: int
    labelled: int
    models: int
    unfinished: Literal["deletion", "restore"] | None = None
    #: The summary is of this further label column alone.
    target: str | None = None


class BackupInfo(BaseModel):
    """This record describes a backup, and is stored in the file as manifest.json."""

    format: PositiveInt
    store_format: PositiveInt
    #: This release of textkin wrote the backup.
    release: str
    created: datetime
    project: str
    texts: int
    labelled: int
    models: list[int]
    pages: PositiveInt


class Disagreement(BaseModel):
    """A disagreement counts the texts to which two models gave this pair of different answers."""

    answers: tuple[list[str], list[str]]
    texts: int
    example: str


class Comparison(Agreement):
    """A comparison adds two models' settings to their agreement, and lists how they disagree."""

    models: tuple[KeptModel, KeptModel]
    #: This gives both values of each shared setting that differs.
    settings: dict[str, tuple[Any, Any]]
    #: The commonest disagreement comes first.
    disagreements: list[Disagreement]


class Check(BaseModel):
    """A check is one finding of `textkin doctor`, with its remedy if it did not pass."""

    name: str
    state: Literal["ok", "warning", "failed"]
    found: str
    remedy: str | None = None
