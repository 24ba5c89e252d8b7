"""What each verb tells its caller."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ValidationInfo, field_validator

from textkin.schema.encoder import EncoderRef
from textkin.schema.hgat_options import GraphOptions
from textkin.schema.ingest_report import IngestReport
from textkin.schema.options import Recipe
from textkin.schema.pathwalk_options import DigraphOptions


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
    #: None if no other label was given in its place.
    predicted: str | None
    texts: int


class MultiLabelFigures(BaseModel):
    micro_precision: float
    micro_recall: float
    micro_f1: Estimate
    macro_precision: float
    macro_recall: float
    #: The share of texts that got no label.
    empty: float
    #: Set by cross-validation: encoder + one logistic regression a class, with tuned thresholds.
    baseline_micro_f1: Estimate | None = None


class Evaluation(BaseModel):
    texts: int
    #: With several labels a text, this is the share that match exactly.
    accuracy: Estimate
    macro_f1: Estimate
    classes: list[ClassFigures]
    confusions: list[Confusion]
    multi_label: MultiLabelFigures | None = None
    #: Set by cross-validation: its folds, and encoder + logistic regression on the same ones.
    folds: int | None = None
    baseline_accuracy: Estimate | None = None
    #: Texts of a test file whose labels the model was trained on.
    seen_in_training: int = 0


class GraphInfo(BaseModel):
    id: str
    family: Literal["hgat", "pathwalk"] = "hgat"
    options: GraphOptions | DigraphOptions
    encoder: EncoderRef | None
    entity_sources: list[str] = []
    nodes: dict[str, int]
    edges: dict[str, int]
    #: Of each node type's features.
    widths: dict[str, int]
    #: Texts longer than the encoder reads.
    cut_short: int

    @field_validator("options", mode="before")
    @classmethod
    def _of_its_family(cls, options: Any, info: ValidationInfo) -> Any:
        kind = DigraphOptions if info.data.get("family") == "pathwalk" else GraphOptions
        return kind.model_validate(options)


class ModelInfo(BaseModel):
    number: int
    method: str
    created: datetime
    seed: int
    recipe: Recipe
    #: The upload that holds its dev texts.
    dev: str | None = None
    device: str
    graph: GraphInfo
    #: How many labelled texts it was given.
    labelled: int
    #: Those texts by label, in the order of the network's outputs.
    labels: dict[str, int]
    #: For a multi-label model: the score that each label needs.
    thresholds: list[float] | None = None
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
