"""These records are returned by the commands that describe and maintain a project."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, PositiveInt

from textkin_schema.records.reports import Estimate, ModelInfo
from textkin_schema.records.sources import SourceInfo
from textkin_schema.rows import StoredText


class KeptModel(ModelInfo):
    """A kept model is one that the store still holds. It is never pruned while it is pinned."""

    pinned: bool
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


class PairedScores(BaseModel):
    """Paired scores compare two models on the same labelled rows, with the first model first."""

    texts: int
    accuracy: tuple[Estimate, Estimate]
    #: This counts, for each model, the rows that it alone got right.
    only_right: tuple[int, int]
    #: The p-value is from McNemar's exact test.
    p_value: float


class Comparison(BaseModel):
    """A comparison counts the texts on which two models agree, and lists how they disagree."""

    models: tuple[KeptModel, KeptModel]
    #: This gives both values of each shared setting that differs.
    settings: dict[str, tuple[Any, Any]]
    texts: int
    agreed: int
    #: The commonest disagreement comes first.
    disagreements: list[Disagreement]
    #: There are scores only if the source has labels.
    scores: PairedScores | None = None


class Check(BaseModel):
    """A check is one finding of `textkin doctor`, with its remedy if it did not pass."""

    name: str
    state: Literal["ok", "warning", "failed"]
    found: str
    remedy: str | None = None
