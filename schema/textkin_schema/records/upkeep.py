"""What the commands that look after a project tell their caller."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, PositiveInt

from textkin_schema.records.reports import Estimate
from textkin_schema.records.status import KeptModel
from textkin_schema.rows import StoredText


class RecordedAnswer(BaseModel):
    """A PREDICTED edge."""

    model: int
    label: str
    score: float


class TextDetails(StoredText):
    #: The newest model's first.
    predictions: list[RecordedAnswer]


class ProjectSummary(BaseModel):
    name: str
    texts: int
    labelled: int
    models: int
    #: What was begun and has not ended. Until it has, the project cannot be used.
    unfinished: Literal["deletion", "restore"] | None = None


class BackupInfo(BaseModel):
    """What a backup holds. It is stored in the file as manifest.json."""

    format: PositiveInt
    store_format: PositiveInt
    #: The release of textkin that wrote it.
    release: str
    created: datetime
    project: str
    texts: int
    labelled: int
    models: list[int]
    pages: PositiveInt


class Disagreement(BaseModel):
    #: Each model's labels.
    answers: tuple[list[str], list[str]]
    texts: int
    example: str


class PairedScores(BaseModel):
    """Two models on the same labelled rows. Each pair has the first model's figure first."""

    texts: int
    accuracy: tuple[Estimate, Estimate]
    #: The rows that one model got right and the other did not.
    only_right: tuple[int, int]
    #: Of McNemar's exact test: how often equally good models would differ this much.
    p_value: float


class Comparison(BaseModel):
    models: tuple[KeptModel, KeptModel]
    #: The settings that both have and that differ, with each model's value.
    settings: dict[str, tuple[Any, Any]]
    texts: int
    #: The texts to which both gave the same labels.
    agreed: int
    #: The commonest first.
    disagreements: list[Disagreement]
    #: Only for a source with labels.
    scores: PairedScores | None = None


class Check(BaseModel):
    name: str
    state: Literal["ok", "warning", "failed"]
    found: str
    remedy: str | None = None
