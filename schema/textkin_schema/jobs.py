"""A job is a sequence of steps, and a step is a set of parts that can run in any order."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.options.training import TrainOptions
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.records.findings import SurveyOptions
from textkin_schema.records.ingest import IngestReport
from textkin_schema.records.reports import RunReport
from textkin_schema.rows import ReadOptions

Kind = Literal[
    "ingest",
    "train",
    "evaluate",
    "classify",
    "classify-stored",
    "run",
    "run-stored",
    "suggest",
    "audit",
    "map",
]
Step = Literal[
    "write",
    "plan",
    "encode",
    "fit",
    "validate",
    "suggest",
    "audit",
    "map",
    "list",
    "classify",
    "finish",
]
State = Literal["queued", "running", "done", "failed", "cancelled"]

STEPS: dict[Kind, list[Step]] = {
    "ingest": ["write", "finish"],
    "train": ["plan", "encode", "fit", "finish"],
    "evaluate": ["plan", "encode", "validate", "finish"],
    "classify": ["classify", "finish"],
    "classify-stored": ["list", "classify", "finish"],
    "run": ["write", "plan", "encode", "fit", "classify", "finish"],
    "run-stored": ["plan", "encode", "fit", "list", "classify", "finish"],
    "suggest": ["plan", "encode", "suggest", "finish"],
    "audit": ["plan", "encode", "audit", "finish"],
    "map": ["map", "finish"],
}
#: The steps whose result is the job's report.
REPORTING_STEPS: tuple[Step, ...] = ("validate", "suggest", "audit")
#: Steps of one part with no payload. The others' parts come from the caller or an earlier step.
SINGLE_STEPS: frozenset[Step] = frozenset(
    {"plan", "fit", "map", "list", "finish", *REPORTING_STEPS}
)
Queue = Literal["cpu", "gpu"]
QUEUES: tuple[Queue, ...] = ("cpu", "gpu")
#: `plan` needs no GPU, but it checks the memory of the kind of machine that will train.
QUEUE_OF: dict[Step, Queue] = {
    "write": "cpu",
    "plan": "gpu",
    "encode": "gpu",
    "fit": "gpu",
    "validate": "gpu",
    "suggest": "gpu",
    "audit": "gpu",
    "map": "gpu",
    "list": "cpu",
    "classify": "gpu",
    "finish": "cpu",
}
#: A part is given up, and fails its job, after this many attempts.
MAX_ATTEMPTS = 3
TEXTS_PER_PART = 1000


class JobOptions(BaseModel):
    model_config = ConfigDict(frozen=True)

    train: TrainOptions = TrainOptions()
    #: Settles `train.encoder`, for a folder that only the caller can see or for an earlier model.
    encoder: EncoderRef | None = None
    #: The model to classify with, unless the job trains one.
    model: int | None = None
    #: Changes to how that model answers.
    answer: dict[str, Any] = {}
    caution: AbstainOptions = NO_ABSTAINING
    asked: SurveyOptions = SurveyOptions()
    #: Whether the classifying of stored texts takes in those that have a label.
    labelled_too: bool = False
    #: How the input was read, to read it alike when the predictions are added to it.
    reading: ReadOptions = ReadOptions()
    #: Whether a repeat of the command may take this job over, and so replace its predictions.
    resumable: bool = True


class Job(BaseModel):
    id: str
    project: str
    kind: Kind
    options: JobOptions
    state: State
    created: datetime
    #: Whether the process that submitted it runs it, in place of Celery workers.
    local: bool
    #: None until the caller has sent all of its input.
    step: Step | None = None
    #: Of the current step.
    parts: int = 0
    parts_done: int = 0
    #: The most attempts that any part has needed.
    attempts: int = 0
    #: How far a step of one part has come: stage, done, total.
    progress: tuple[str, int, int | None] | None = None
    cancel: bool = False
    #: The model it classifies with, or has trained.
    model: int | None = None
    #: Log level and message.
    notices: list[tuple[int, str]] = []
    #: What the caller found when it read the file.
    sent: IngestReport | None = None
    error: str | None = None
    error_is_input: bool = False
    result: RunReport | None = None
    #: Whether its predictions have been fetched, and so removed from the store.
    collected: bool = False

    @property
    def hands_out_predictions(self) -> bool:
        """Those of `run-stored` are only PREDICTED edges."""
        return "classify" in STEPS[self.kind] and self.kind != "run-stored"

    @property
    def has_predictions(self) -> bool:
        return self.hands_out_predictions and not self.collected

    @property
    def ended(self) -> bool:
        return self.state not in ("queued", "running")


@dataclass(frozen=True)
class PartName:
    job: str
    step: Step
    number: int

    def __str__(self) -> str:
        return f"part {self.number + 1} of the {self.step} step of job {self.job!r}"


@dataclass(frozen=True)
class Claim:
    """One attempt at a part. Only the holder of the newest token can finish it."""

    part: PartName
    token: str
    payload: bytes


@dataclass(frozen=True)
class Outcome:
    #: For the job's later steps.
    result: bytes = b""
    #: Payloads for the parts of the next step.
    next_parts: tuple[bytes, ...] = ()
    #: For the caller to collect.
    output: bytes = b""
