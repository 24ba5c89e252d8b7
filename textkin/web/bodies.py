"""The bodies of requests, and the answers that only HTTP has. The rest is in `textkin_schema`.

A docstring in this file is published in the OpenAPI document, so other notes are comments.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, JsonValue, create_model, model_validator

from textkin.client.arguments import ReadArgs, TrainArgs, flags_of
from textkin.files.formats import FORMATS
from textkin_models.encoder.candidates import FOR_ENGLISH, FOR_MANY_LANGUAGES
from textkin_schema import limits
from textkin_schema.jobs import Kind, State
from textkin_schema.options.abstain import AbstainOptions
from textkin_schema.options.groups import Options
from textkin_schema.options.hgat import ENTITY_SOURCES
from textkin_schema.options.training import AUTO_ENCODER, NO_ENCODER, PRESETS
from textkin_schema.records.findings import SurveyOptions
from textkin_schema.records.history import Expected
from textkin_schema.records.ingest import IngestReport
from textkin_schema.records.overview import MOST_LISTED, LabelName, TextId
from textkin_schema.records.reports import RunReport
from textkin_schema.rows import Prediction, ReadOptions, Row, StoredText

ENCODERS = [AUTO_ENCODER, *FOR_ENGLISH, *FOR_MANY_LANGUAGES, NO_ENCODER]
LONGEST_QUERY_SECONDS, MOST_QUERY_ROWS = 30, 10_000
MOST_QUERY_BYTES = 16 * 2**20


def _known_encoder(name: str) -> str:
    """Any other name could be a folder of the server's, or make it download anything."""
    if name not in ENCODERS:
        raise ValueError(f"choose from {', '.join(ENCODERS)}; only `textkin train` takes others")
    return name


Encoder = Annotated[
    str, AfterValidator(_known_encoder), Field(json_schema_extra={"enum": [*ENCODERS]})
]
Body = Annotated[str, Field(max_length=limits.MAX_TEXT_CHARS)]
Word = Annotated[str, Field(max_length=limits.MAX_LABEL_CHARS)]
LabelList = Annotated[list[LabelName], Field(max_length=limits.MAX_LABELS_PER_TEXT)]
Columns = Annotated[
    dict[Word, Body | float | list[Word] | None], Field(max_length=limits.MAX_COLUMNS)
]
ModelNumber = Annotated[int, Field(ge=1, lt=2**31, description="Default: promoted or newest.")]
AsSource = Annotated[
    str,
    Field(
        pattern=r"^(new|[0-9]{1,9})$",
        coerce_numbers_to_str=True,
        description="The number of the source that this is, or `new`. Default: detected.",
    ),
]
#: The formats that can be downloaded are given here by their endings, with their titles.
DOWNLOADS = {one.endings[0]: one.title for one in FORMATS.values() if one.writer}
Format: Any = Literal[tuple(DOWNLOADS)]


def _optional_fields(group: type, names: Iterable[str]) -> Any:
    """Make a model of some shared arguments, to which a body adds only its stricter limits."""
    takes = {name: flag.takes for name, flag in flags_of(group).items()}
    bounded: dict[Any, Any] = {str: Word, list[str]: list[Word]}
    kinds: dict[str, Any] = {name: takes.get(name, group.__annotations__[name]) for name in names}
    fields: Any = {name: ((bounded.get(kind) or kind) | None, None) for name, kind in kinds.items()}
    return create_model(group.__name__, __base__=Options, **fields)


_ReadFields = _optional_fields(ReadArgs, ReadArgs.__annotations__)
_TrainFields = _optional_fields(
    TrainArgs, (name for name, flag in flags_of(TrainArgs).items() if flag.over_http)
)


class Reading(_ReadFields):  # type: ignore[misc, valid-type]
    """These options say how to read a file. Whatever is left out is detected."""

    text_column: list[Word] = Field([], max_length=20)
    no_labels: bool = False

    def read_options(self) -> ReadOptions:
        given = self.model_dump(include=set(Reading.model_fields))
        return ReadOptions(**given | {"text_column": self.text_column or None})


class Upload(Reading):
    """These options say how to store a file. Any left out are remembered or detected."""

    as_source: AsSource | None = None


class Previewing(Upload):
    """These options say how to read a file that is previewed and not stored."""

    project: Word | None = Field(None, description="The project that the file is meant for.")


class Answering(AbstainOptions):
    """These options choose the model, and say when it abstains."""

    model: ModelNumber | None = None

    def abstain(self) -> AbstainOptions:
        return AbstainOptions(**self.model_dump(include=set(AbstainOptions.model_fields)))


class Batch(Reading, Answering):
    """These options say how to classify a file, or the stored texts."""

    labelled_too: bool = Field(False, description="With no file: every stored text.")


class NewText(Options):
    """A text to classify can have an id and other columns."""

    text: Body
    id: TextId | None = None
    #: The other columns, which a model may link.
    columns: Columns = Field({})


class LabelledText(NewText):
    """A text to store can have labels."""

    labels: LabelList = Field([])


class Ingest(Options):
    """This request adds texts to a project, or updates them."""

    texts: list[LabelledText] = Field(min_length=1, max_length=10 * MOST_LISTED)
    as_source: AsSource | None = None


class Relabel(Options):
    """This request replaces the labels of stored texts."""

    ids: list[TextId] = Field(min_length=1, max_length=MOST_LISTED)
    #: These replace the texts' labels. Names that are new become labels.
    labels: LabelList
    expected: Expected | None = None


class Undo(Options):
    """This request takes back the last change of labels."""

    change: Word | None = Field(None, description="Refuse unless the last change has this id.")


class NewLabel(Options):
    """This request adds a label, which needs no texts yet."""

    name: LabelName
    description: str | None = Field(None, max_length=limits.MAX_DESCRIPTION_CHARS)


class Rename(Options):
    """This request gives a label another name."""

    name: LabelName
    to: LabelName


class Merge(Options):
    """This request gives the texts of some labels another label, which may be a new one."""

    names: LabelList
    into: LabelName


class Train(_TrainFields):  # type: ignore[misc, valid-type]
    """This request trains a model. What is left out is as in the newest model.

    A `method` starts from its own defaults, but keeps the linked columns, entities and encoder.
    """

    method: str | None = Field(None, json_schema_extra={"enum": [*PRESETS]})
    effort: Literal["normal", "high"] | None = Field(None, description="High tunes the encoder.")
    encoder: Encoder | None = None
    seed: int | None = Field(None, ge=0, lt=2**32)
    options: dict[Word, bool | int | float | Word | list[Word] | None] = Field({}, max_length=100)
    evaluate: bool = True
    classify: bool = Field(False, description="Go on to record a prediction for each stored text.")

    @model_validator(mode="after")
    def _names_no_file(self) -> Self:
        entities = self.options.get("entities", [])
        sources = entities if isinstance(entities, list) else [entities]
        vectors = self.options.get("entity_vectors")
        if vectors not in (None, "none") or not set(sources) <= {*ENTITY_SOURCES}:
            raise ValueError(
                f"entities may be {', '.join(ENTITY_SOURCES)}; only `textkin train` takes files"
            )
        return self


class Then(Options):
    """This says what follows an ingest: a training, or else a classification of the file."""

    train: Train | None = None
    classify: bool = False


class Classify(Answering):
    """This request classifies a few texts and waits for their predictions."""

    texts: list[Body | NewText] = Field(
        min_length=1, max_length=MOST_LISTED, examples=[["I was charged twice"]]
    )

    def rows(self) -> list[Row]:
        return [
            Row(line, one)
            if isinstance(one, str)
            else Row(line, one.text, one.id, (), {**one.columns})
            for line, one in enumerate(self.texts, 1)
        ]


class Explain(Options):
    """This request explains the prediction for a `text`, or for the stored text with an `id`."""

    text: Body | None = Field(None, examples=["I was charged twice"])
    id: TextId | None = None
    columns: Columns = Field({})
    label: LabelName | None = Field(None, description="Explain this label's score instead.")
    model: ModelNumber | None = None
    options: dict[Word, bool | int | float | Word] = Field(
        {}, max_length=100, description="Settings that need no training, such as `sampling`."
    )


class OfModel(Options):
    """This request is about one model."""

    model: ModelNumber | None = None


class Survey(SurveyOptions, OfModel):
    """This request asks for texts to label next, or for an audit."""

    encoder: Encoder | None = Field(None, description="For a project that has no model yet.")


class AtLine(OfModel):
    """This request is about one model, at the threshold that it may set."""

    min_score: float | None = Field(None, ge=0, le=1)
    target_precision: float | None = Field(None, gt=0, le=1)

    def abstain(self) -> AbstainOptions:
        return AbstainOptions(min_score=self.min_score, target_precision=self.target_precision)


class Evaluate(AtLine):
    """This request cross-validates a model's settings on the stored labels."""

    by: LabelName | None = Field(None, description="Break the figures down by this column.")


class Counting(AtLine):
    """This request counts the texts by label and by date."""

    date_column: LabelName | None = Field(None, description="Default: detected.")


class Cypher(Options):
    """This request runs a read-only Cypher query."""

    query: str = Field(max_length=100_000, examples=["MATCH (t:Text) RETURN t.body LIMIT 5"])
    parameters: dict[str, JsonValue] = Field({})
    limit: int = Field(1000, ge=1, le=MOST_QUERY_ROWS)
    timeout: float = Field(10, ge=0.001, le=LONGEST_QUERY_SECONDS, description="In seconds.")


class Preview(BaseModel):
    """A preview shows how a file would be read."""

    report: IngestReport
    #: These are a few early rows, some with labels if there are any. An id may be empty.
    rows: list[StoredText]
    warnings: list[str]
    #: If an ingest would be refused as unclear, this is why. `ways` has each `as_source`.
    unclear: str | None = None
    ways: dict[str, str] = {}


class Answers(BaseModel):
    """These are one model's predictions, in the order of the texts."""

    model: int
    predictions: list[Prediction]


class JobStatus(BaseModel):
    """This is a job's state and progress, and its result once it is done."""

    id: str
    project: str
    kind: Kind
    state: State
    created: datetime
    #: The stage says what the job is doing, and the counts how far it has come.
    stage: str | None
    done: int
    total: int | None
    #: The reason why the job cannot go on, such as that no worker is listening.
    obstacle: str | None
    #: The model that the job uses, or has trained.
    model: int | None
    notices: list[str]
    error: str | None
    result: RunReport | None
    #: Whether there are, or will be, predictions to download.
    has_predictions: bool
