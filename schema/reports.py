"""What each verb tells its caller."""

from datetime import datetime

from pydantic import BaseModel

from textkin.schema.encoder import EncoderRef
from textkin.schema.options import GraphOptions, Recipe
from textkin.schema.rows import Layout

#: A report lists this many refused rows, and counts them all.
MAX_REFUSALS = 1000


class Refusal(BaseModel):
    line: int
    id: str | None
    reason: str


class IngestReport(BaseModel):
    """`read` is the sum of `new`, `updated`, `unchanged` and `refused`."""

    layout: Layout | None = None
    read: int = 0
    new: int = 0
    updated: int = 0
    unchanged: int = 0
    refused: int = 0
    #: Those of the updated texts whose body changed.
    reworded: int = 0
    refusals: list[Refusal] = []
    #: Labelled rows of the file, by label.
    labels: dict[str, int] = {}
    #: Both are 0 without `sync`.
    texts_removed: int = 0
    labels_cleared: int = 0


class Estimate(BaseModel):
    """A share between 0 and 1, with its 95% interval."""

    value: float
    low: float
    high: float


class ClassFigures(BaseModel):
    label: str
    texts: int
    precision: Estimate
    recall: Estimate
    f1: float


class Confusion(BaseModel):
    label: str
    #: None stands for an abstention.
    predicted: str | None
    texts: int


class Evaluation(BaseModel):
    texts: int
    accuracy: Estimate
    macro_f1: Estimate
    classes: list[ClassFigures]
    confusions: list[Confusion]
    #: Set by cross-validation: its folds, and encoder + logistic regression on the same ones.
    folds: int | None = None
    baseline_accuracy: Estimate | None = None
    #: Texts of a test file whose labels the model was trained on.
    seen_in_training: int = 0


class GraphInfo(BaseModel):
    id: str
    options: GraphOptions
    encoder: EncoderRef | None
    nodes: dict[str, int]
    edges: dict[str, int]
    #: Of each node type's features.
    widths: dict[str, int]
    #: Texts longer than the encoder reads.
    cut_short: int


class ModelInfo(BaseModel):
    number: int
    method: str
    created: datetime
    seed: int
    recipe: Recipe
    device: str
    graph: GraphInfo
    #: The labelled texts it was trained on, by label, in the order of the network's outputs.
    labels: dict[str, int]
    #: Equal for two models of the same graph, labels, settings and seed.
    fingerprint: str
    warnings: list[str] = []
    evaluation: Evaluation | None = None


class ClassifyReport(BaseModel):
    model: int
    texts: int = 0
    abstained: int = 0
    labels: dict[str, int] = {}
    #: Texts by the reason to doubt their answer.
    flags: dict[str, int] = {}
    output: str | None = None


class RunReport(BaseModel):
    """What a job has to say: a part for each verb that it carried out."""

    ingest: IngestReport | None = None
    model: ModelInfo | None = None
    evaluation: Evaluation | None = None
    classify: ClassifyReport | None = None


class ProjectStatus(BaseModel):
    name: str
    texts: int
    labelled: int
    labels: dict[str, int]
    models: list[ModelInfo]
