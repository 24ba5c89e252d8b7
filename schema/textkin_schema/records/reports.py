"""Defines the reports that each verb gives its caller."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ValidationInfo, field_validator

from textkin_schema.options.training import PRESETS, AnyGraphOptions, Family, Recipe
from textkin_schema.records.description import Description
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.records.findings import Audit, Suggestions
from textkin_schema.records.ingest import IngestReport


class Estimate(BaseModel):
    """A share between 0 and 1, with its 95% interval."""

    value: float
    low: float
    high: float


class ClassFigures(BaseModel):
    """The precision, recall and F1 of one label."""

    label: str
    texts: int
    precision: Estimate
    recall: Estimate
    f1: float


class Confusion(BaseModel):
    """The number of texts that have one label and were given another."""

    label: str
    #: This is None if no other label was given in its place.
    predicted: str | None
    texts: int


class MultiLabelFigures(BaseModel):
    """The averages over labels that describe a multi-label model."""

    micro_precision: float
    micro_recall: float
    micro_f1: Estimate
    macro_precision: float
    macro_recall: float
    #: The share of texts that got no label.
    empty: float
    #: Cross-validation sets this for encoder + one logistic regression a class, with tuned
    #: thresholds.
    baseline_micro_f1: Estimate | None = None


class CoveragePoint(BaseModel):
    """The coverage and accuracy that are left if labels below a threshold are not given."""

    min_score: float
    #: The share of the labels that are still given, and of those the share that are right.
    coverage: float
    accuracy: Estimate


class Evaluation(BaseModel):
    """A model's figures, from cross-validation or from a test file."""

    texts: int
    #: With several labels a text, this is the share that match exactly.
    accuracy: Estimate
    macro_f1: Estimate
    classes: list[ClassFigures]
    #: Every mistake that was made, the commonest first.
    confusions: list[Confusion]
    multi_label: MultiLabelFigures | None = None
    #: Cross-validation sets its folds, and the accuracy of encoder + logistic regression on them.
    folds: int | None = None
    baseline_accuracy: Estimate | None = None
    #: Texts of a test file whose labels the model was trained on.
    seen_in_training: int = 0
    #: The points run from the highest coverage to the lowest.
    coverage: list[CoveragePoint] = []
    #: This point is at the threshold that `min_score` or `target_precision` has set.
    at_line: CoveragePoint | None = None
    #: The mean gap between a label's score and how often such labels are right.
    calibration_error: float | None = None


class Calibration(BaseModel):
    """A model's scores are those of `scale * (logit + offset)`."""

    scale: float = 1
    offsets: list[float]
    #: How many labelled texts the scale was fitted on. With 0, scores are not calibrated.
    texts: int = 0
    #: These are the labels' estimated shares of the unlabelled texts, which the offsets correct
    #: for.
    shares: dict[str, float] | None = None


class GraphInfo(BaseModel):
    """The options, encoder and size of a graph."""

    id: str
    family: Family = "hgat"
    options: AnyGraphOptions
    encoder: EncoderRef | None
    entity_sources: list[str] = []
    nodes: dict[str, int]
    edges: dict[str, int]
    #: These are the widths of each node type's features.
    widths: dict[str, int]
    #: This many texts are longer than the encoder reads.
    cut_short: int

    @field_validator("options", mode="before")
    @classmethod
    def _of_its_family(cls, options: Any, info: ValidationInfo) -> Any:
        kinds = {recipe.family: type(recipe.graph) for recipe in PRESETS.values()}
        family = info.data.get("family")
        return kinds[family].model_validate(options) if family else options


class Trial(BaseModel):
    """One cross-validation, on a sample of the unlabelled texts."""

    #: The encoder's learning rate. None is no tuning.
    rate: float | None
    #: With one label a text, this is the accuracy.
    f1: float
    #: The mean squared error of the calibrated scores, by which trials are judged.
    brier: float


class Tuning(BaseModel):
    """The trials by which an encoder was tuned, or left as it was."""

    #: This is the encoder before tuning.
    encoder: EncoderRef
    #: The rate is None if the untuned model was kept.
    rate: float | None = None
    #: There are no trials if too few texts are labelled to cross-validate.
    trials: list[Trial] = []


class ModelInfo(BaseModel):
    """The settings, graph, labels and figures of a trained model."""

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
    #: This counts those texts by label, in the order of the network's outputs.
    labels: dict[str, int]
    #: For a multi-label model: the score that each label needs.
    thresholds: list[float] | None = None
    calibration: Calibration | None = None
    #: The labels that were started from their names, with their descriptions.
    label_names: dict[str, str] = {}
    #: The fingerprint is equal for two models of the same graph, labels, settings and seed.
    fingerprint: str
    warnings: list[str] = []
    evaluation: Evaluation | None = None
    #: Only `--effort high` sets this.
    tuning: Tuning | None = None
    #: Its texts came from these sets of columns, which `classify` looks for in a file.
    text_columns: list[list[str]] = []
    #: The next training starts from this.
    description: Description | None = None

    @property
    def encoder(self) -> EncoderRef | None:
        """Return the encoder that the model's training began with."""
        return self.tuning.encoder if self.tuning else self.graph.encoder


class ClassifyReport(BaseModel):
    """The counts of a classification's answers."""

    model: int
    texts: int = 0
    abstained: int = 0
    #: This counts those texts by the reason.
    reasons: dict[str, int] = {}
    #: The score below which no label was given.
    min_score: float | None = None
    labels: dict[str, int] = {}
    #: This counts texts by the reason to doubt their answer.
    flags: dict[str, int] = {}
    output: str | None = None


class RunReport(BaseModel):
    """A job's report, with a part for each verb that it carried out."""

    ingest: IngestReport | None = None
    model: ModelInfo | None = None
    evaluation: Evaluation | None = None
    classify: ClassifyReport | None = None
    suggestions: Suggestions | None = None
    audit: Audit | None = None
