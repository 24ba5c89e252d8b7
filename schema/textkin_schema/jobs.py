"""A job is a sequence of steps, and a step is a set of parts that can run in any order."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.options.training import TrainOptions
from textkin_schema.records.description import Description
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.records.findings import SurveyOptions
from textkin_schema.records.groups import DiscoverOptions
from textkin_schema.records.ingest import SentReport
from textkin_schema.records.reports import RunReport
from textkin_schema.records.sources import Original
from textkin_schema.rows import ReadOptions
from textkin_schema.scope import MAIN, scope

Kind = Literal[
    "ingest",
    "train",
    "evaluate",
    "classify",
    "classify-stored",
    "classify-source",
    "run",
    "run-stored",
    "suggest",
    "audit",
    "discover",
    "graph",
    "drift",
    "map",
    "volumes",
]
Step = Literal[
    "write",
    "remove",
    "plan",
    "encode",
    "outline",
    "link",
    "fit",
    "validate",
    "suggest",
    "audit",
    "discover",
    "graph",
    "drift",
    "map",
    "volumes",
    "list",
    "classify",
    "finish",
]
State = Literal["queued", "running", "done", "failed", "cancelled"]
Queue = Literal["cpu", "gpu"]
QUEUES: tuple[Queue, ...] = ("cpu", "gpu")


class StepTraits(NamedTuple):
    """The store and the workers schedule a step by these traits."""

    queue: Queue
    #: The step is one part with no payload. Other steps get parts from the caller or a prior step.
    single: bool = False
    #: The step's result is the job's report.
    reports: bool = False
    #: A worker runs the step in a child process, which can be killed at no cost to the slot.
    isolated: bool = False
    #: With no workers, the step's parts run in several threads.
    side_by_side: bool = False


#: The store reads this table too, so the functions are in `textkin_workers.steps.step_function`.
STEP_TRAITS: dict[Step, StepTraits] = {
    "write": StepTraits("cpu"),
    # The caller sends this step a part only if there may be something to remove.
    "remove": StepTraits("cpu"),
    # Planning needs no GPU, but it checks the memory of the kind of machine that will train.
    "plan": StepTraits("gpu", single=True),
    "encode": StepTraits("gpu", side_by_side=True),
    "outline": StepTraits("gpu", single=True),
    "link": StepTraits("gpu", side_by_side=True),
    "fit": StepTraits("gpu", single=True, isolated=True),
    "validate": StepTraits("gpu", single=True, reports=True, isolated=True),
    "suggest": StepTraits("gpu", single=True, reports=True),
    "audit": StepTraits("gpu", single=True, reports=True),
    "discover": StepTraits("gpu", single=True, reports=True),
    "graph": StepTraits("gpu", single=True),
    "drift": StepTraits("gpu", single=True, reports=True),
    "map": StepTraits("gpu", single=True),
    "volumes": StepTraits("gpu", single=True, reports=True),
    "list": StepTraits("cpu", single=True),
    "classify": StepTraits("gpu"),
    "finish": StepTraits("cpu", single=True),
}
_TO_A_GRAPH: list[Step] = ["plan", "encode", "outline", "link"]
#: Each kind of job takes these steps, in this order.
STEPS: dict[Kind, list[Step]] = {
    "ingest": ["write", "remove", "finish"],
    "train": [*_TO_A_GRAPH, "fit", "finish"],
    "evaluate": [*_TO_A_GRAPH, "validate", "finish"],
    "classify": ["classify", "drift", "finish"],
    "classify-stored": ["list", "classify", "drift", "finish"],
    "classify-source": ["classify", "finish"],
    "run": ["write", "remove", *_TO_A_GRAPH, "fit", "classify", "finish"],
    "run-stored": [*_TO_A_GRAPH, "fit", "list", "classify", "finish"],
    "suggest": [*_TO_A_GRAPH, "suggest", "finish"],
    "audit": [*_TO_A_GRAPH, "audit", "finish"],
    "discover": [*_TO_A_GRAPH, "discover", "finish"],
    "graph": [*_TO_A_GRAPH, "graph", "finish"],
    "drift": ["classify", "drift", "finish"],
    "map": ["map", "finish"],
    "volumes": ["volumes", "finish"],
}
#: A part is given up, and fails its job, after this many attempts.
MAX_ATTEMPTS = 3
TEXTS_PER_PART = 1000
#: A graph's texts are linked in shares of this many, however many workers there are.
TEXTS_PER_SHARE = 2000


def steps_of(queue: Queue) -> list[Step]:
    return [step for step, traits in STEP_TRAITS.items() if traits.queue == queue]


class JobOptions(BaseModel):
    """These options hold all that the caller asked of a job, apart from its input."""

    model_config = ConfigDict(frozen=True)

    train: TrainOptions = TrainOptions()
    #: This overrules `train.encoder`, for a folder on the caller's disk or for an earlier model.
    encoder: EncoderRef | None = None
    #: The model that the job trains will hand this on.
    description: Description | None = None
    #: This notice says what the training has taken over from the last one.
    kept: str | None = None
    #: The job classifies with this model, unless it trains one.
    model: int | None = None
    #: These settings change how that model answers.
    answer: dict[str, Any] = {}
    caution: AbstainOptions = NO_ABSTAINING
    asked: SurveyOptions = SurveyOptions()
    #: An evaluation is broken down by this column, and volumes take their dates from it.
    by: str | None = None
    discover: DiscoverOptions = DiscoverOptions()
    #: Drift is looked for in the job's input, or in the stored texts that are newer than the model.
    watch: Literal["input", "stored"] | None = None
    #: If true, stored texts are classified even when they have a label.
    labelled_too: bool = False
    #: The input is read again with these options when the predictions are added to it.
    reading: ReadOptions = ReadOptions()
    #: If true, a repeat of the command may take this job over, and so replace its predictions.
    resumable: bool = True
    #: The job's rows are those of this kept file, which stays in the store while it is named here.
    original: Original | None = None
    #: The job classifies the rows of this source.
    source: int | None = None


class Job(BaseModel):
    """A job's record says what was asked for, and how far the work has come."""

    id: str
    project: str
    #: The job is about this further label column, and `project` is then its scope.
    target: str | None = None
    kind: Kind
    options: JobOptions
    state: State
    created: datetime
    #: A local job is run by the process that submitted it, and not by Celery workers.
    local: bool
    #: The step is None until the caller has sent all of its input.
    step: Step | None = None
    #: These two count the parts of the current step.
    parts: int = 0
    parts_done: int = 0
    #: The caller sent this many rows to be classified.
    rows: int | None = None
    #: This is the highest number of attempts that any part has needed.
    attempts: int = 0
    #: A step of one part reports its progress as stage, done and total.
    progress: tuple[str, int, int | None] | None = None
    cancel: bool = False
    #: The job classifies with this model, or has trained it.
    model: int | None = None
    #: Each notice is a log level and a message.
    notices: list[tuple[int, str]] = []
    #: The caller made this report when it read the file.
    sent: SentReport | None = None
    error: str | None = None
    error_is_input: bool = False
    result: RunReport | None = None
    #: If true, the job's predictions have been removed from the store.
    collected: bool = False

    def model_post_init(self, context: Any) -> None:
        self.project = scope(self.project, self.target or MAIN)

    @property
    def hands_out_predictions(self) -> bool:
        """A `run-stored` job only writes PREDICTED edges, and `drift` only reports."""
        return "classify" in STEPS[self.kind] and self.kind not in ("run-stored", "drift")

    @property
    def has_predictions(self) -> bool:
        return self.hands_out_predictions and not self.collected

    @property
    def ended(self) -> bool:
        return self.state not in ("queued", "running")


@dataclass(frozen=True)
class PartName:
    """A part is named by its job, its step and its number within that step."""

    job: str
    step: Step
    number: int

    def __str__(self) -> str:
        return f"part {self.number + 1} of the {self.step} step of job {self.job!r}"


@dataclass(frozen=True)
class Claim:
    """A claim is one attempt at a part. Only the holder of the newest token can finish it."""

    part: PartName
    token: str
    payload: bytes


@dataclass(frozen=True)
class Outcome:
    """A step's function returns an outcome for each part."""

    #: The job's later steps read the result.
    result: bytes = b""
    #: Each of these payloads becomes a part of the next step.
    next_parts: tuple[bytes, ...] = ()
    #: The caller collects the output.
    output: bytes = b""
