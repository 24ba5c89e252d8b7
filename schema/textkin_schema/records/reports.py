"""Defines the reports that each verb gives its caller."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ValidationInfo, computed_field, field_validator

from textkin_schema.cleaning import Wrapping
from textkin_schema.options.training import PRESETS, AnyGraphOptions, Family, Recipe
from textkin_schema.records.description import Description
from textkin_schema.records.encoder import EncoderChoice, EncoderRef
from textkin_schema.records.findings import Audit, Suggestions
from textkin_schema.records.groups import Discovery, Drift
from textkin_schema.records.ingest import IngestReport
from textkin_schema.records.volumes import Volumes

#: From this share of junk on, a label for it is worth having.
MUCH_JUNK = 0.1


class Estimate(BaseModel):
    """A share between 0 and 1, with its 95% interval."""

    value: float
    low: float
    high: float


class ClassFigures(BaseModel):
    """The precision, recall and F1 of one label."""

    label: str
    #: This is 0 for a label whose only text could not be held out.
    texts: int
    precision: Estimate
    recall: Estimate
    f1: float


class Confusion(BaseModel):
    """The number of texts that have one label and were given another."""

    label: str
    #: This was given in place of the label or beside it. It is None if nothing was.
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


class GroupFigures(BaseModel):
    """The figures of the texts that share a value in a column, where each text counts once."""

    #: This is None for the texts that have no value.
    value: str | None
    texts: int
    accuracy: Estimate
    macro_f1: Estimate
    at_line: CoveragePoint | None = None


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
    #: Whether shares count each held-out text by its class's share of the unlabelled texts.
    weighted: bool = False
    #: Held-out texts that were not counted, since they are near-copies of those that were.
    near_copies: int = 0
    #: Held-out texts lacked these linked columns as often as the unlabelled texts do.
    blanked_columns: list[str] = []
    #: Each of these was chosen by one fold's labels in place of the model's encoder.
    other_encoders: list[str] = []
    #: Texts of a test file whose labels the model was trained on.
    seen_in_training: int = 0
    #: The points run from the highest coverage to the lowest.
    coverage: list[CoveragePoint] = []
    #: This point is at the threshold that `min_score` or `target_precision` has set.
    at_line: CoveragePoint | None = None
    #: The mean gap between a label's score and how often such labels are right.
    calibration_error: float | None = None
    #: The groups break the figures down by this column. Past the first hundred, they are left out.
    by: str | None = None
    groups: list[GroupFigures] = []
    groups_left_out: int = 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def notes(self) -> list[str]:
        """Return sentences on how the texts were counted, where that was not one by one."""
        notes = []
        if self.near_copies:
            notes.append(
                f"{self.near_copies:,} near-copies were held out with their originals, and are "
                "not counted again."
            )
        if self.weighted:
            notes.append("Each label counts by its estimated share of the unlabelled texts.")
        if self.blanked_columns:
            notes.append(
                f"Unlabelled texts often lack {', '.join(map(repr, self.blanked_columns))}, so "
                "held-out texts lacked it as often."
            )
        if others := self.other_encoders:
            notes.append(
                f"In {len(others)} fold(s) the labels chose {' or '.join(sorted(set(others)))}, "
                "which was scored there on a sample of the texts."
            )
        return notes


class Calibration(BaseModel):
    """A score is that of `scale * (logit + offset)`, times the chance that the text is no junk."""

    scale: float = 1
    offsets: list[float]
    #: How many labelled texts the scale was fitted on. With 0, scores are not calibrated.
    texts: int = 0
    #: These are the labels' estimated shares of the unlabelled texts, which the offsets correct
    #: for.
    shares: dict[str, float] | None = None
    #: The log odds that a text fits no label have these weights on 1, its novelty and its doubt.
    junk: list[float] | None = None
    #: The estimated share of the unlabelled texts that fit no label.
    junk_share: Estimate | None = None


def _as_stored(options: Any) -> Any:
    """A graph that was stored before there was cleaning has none."""
    return {"clean": False} | options if isinstance(options, dict) else options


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
        return kinds[family].model_validate(_as_stored(options)) if family else options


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


class PairedScores(BaseModel):
    """Paired scores compare two models on the same labelled rows, with the first model first."""

    texts: int
    accuracy: tuple[Estimate, Estimate]
    #: This counts, for each model, the rows that it alone got right.
    only_right: tuple[int, int]
    #: The p-value is from McNemar's exact test.
    p_value: float


class Split(BaseModel):
    """A split is a label that one model has whole, and the labels that another has in its place."""

    model: int
    label: str
    into: list[str]


class Agreement(BaseModel):
    """An agreement counts the texts to which two models give the same answer."""

    texts: int
    agreed: int
    #: The parts of each split count as one label, in the agreement and in the scores.
    splits: list[Split] = []
    #: There are scores only if some texts have labels.
    scores: PairedScores | None = None


class Contest(Agreement):
    """A contest sets the model in service, which comes first, against a new one.

    The scores are on labels that the first has not learnt, which the second's folds have held out.
    """

    model: int
    #: This is from that model's own cross-validation.
    accuracy: Estimate | None


class ModelInfo(BaseModel):
    """The settings, graph, labels and figures of a trained model."""

    number: int
    #: The model predicts this further label column, and not the main one.
    target: str | None = None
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
    #: The share of the logits that comes from logistic regression, if that did better.
    regression_share: float = 0
    #: The labels that were started from their names, with their descriptions.
    label_names: dict[str, str] = {}
    #: The fingerprint is equal for two models of the same graph, labels, settings and seed.
    fingerprint: str
    warnings: list[str] = []
    evaluation: Evaluation | None = None
    #: This is None if the encoder was named, or if the method does not encode the texts.
    encoder_choice: EncoderChoice | None = None
    #: Only `--effort high` sets this.
    tuning: Tuning | None = None
    #: Its texts came from these sets of columns, which `classify` looks for in a file.
    text_columns: list[list[str]] = []
    #: The next training starts from this.
    description: Description | None = None
    #: This counts the graph's texts by what was set aside in them.
    set_aside: dict[Wrapping, int] = {}
    #: Only a training's report has this, and only while another model is promoted.
    against: Contest | None = None

    @field_validator("recipe", mode="before")
    @classmethod
    def _cleans_if_it_says_so(cls, recipe: Any) -> Any:
        if isinstance(recipe, dict) and "graph" in recipe:
            return recipe | {"graph": _as_stored(recipe["graph"])}
        return recipe

    @computed_field  # type: ignore[prop-decorator]
    @property
    def notes(self) -> list[str]:
        """Return sentences on the encoder, on what answers, and on texts that fit no label."""
        notes = [self.encoder_choice.note] if self.encoder_choice else []
        if share := self.regression_share:
            answers = "it answers" if share == 1 else "the answers are a blend of the two"
            notes.append(
                f"Logistic regression clearly beat the graph model on your labels, so {answers}."
            )
        if junk := self.calibration and self.calibration.junk_share:
            advice = " Label some of them `other`: they have the lowest scores."
            notes.append(
                f"About {junk.value:.0%} of the unlabelled texts fit no label ({junk.low:.0%} to "
                f"{junk.high:.0%}), and the scores allow for that."
                + advice
                * (junk.value >= MUCH_JUNK)
            )
        return notes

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
    #: These labels needed a higher score, or they would have fallen far under the precision.
    raised: dict[str, float] = {}
    labels: dict[str, int] = {}
    #: This counts texts by the reason to doubt their answer.
    flags: dict[str, int] = {}
    #: Only a large batch of texts that are new to the model is compared with those at training.
    drift: Drift | None = None
    output: str | None = None


class FileReport(ClassifyReport):
    """The counts of the answers that were written, with those of each further label column."""

    targets: dict[str, ClassifyReport] = {}


class TargetReport(BaseModel):
    """The model and the answers that a run has made for a further label column."""

    model: ModelInfo
    classify: ClassifyReport


class RunReport(BaseModel):
    """A job's report, with a part for each verb that it carried out."""

    ingest: IngestReport | None = None
    model: ModelInfo | None = None
    evaluation: Evaluation | None = None
    classify: ClassifyReport | None = None
    suggestions: Suggestions | None = None
    audit: Audit | None = None
    volumes: Volumes | None = None
    discovery: Discovery | None = None
    drift: Drift | None = None
    targets: dict[str, TargetReport] = {}
