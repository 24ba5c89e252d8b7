"""These records feed the web app, and can be read without a pass over all the texts."""

from typing import Annotated, Self

from pydantic import BaseModel, Field

from textkin_schema.limits import MAX_ID_CHARS, MAX_LABEL_CHARS
from textkin_schema.options.groups import Options
from textkin_schema.records.reports import Estimate, GraphInfo, ModelInfo
from textkin_schema.rows import Prediction, StoredText

MOST_LISTED = 1000
TextId = Annotated[str, Field(min_length=1, max_length=MAX_ID_CHARS)]
LabelName = Annotated[str, Field(min_length=1, max_length=MAX_LABEL_CHARS)]


class ProjectSize(BaseModel):
    """This record gives a project's name and its number of texts."""

    name: str
    texts: int


class TrainingPoint(BaseModel):
    """A point records one training's cross-validated accuracy, and outlives its model."""

    model: int
    method: str
    labelled: int
    accuracy: Estimate | None
    target: str | None = None

    @classmethod
    def of(cls, info: ModelInfo) -> Self:
        accuracy = info.evaluation.accuracy if info.evaluation else None
        return cls(
            model=info.number,
            method=info.method,
            labelled=info.labelled,
            accuracy=accuracy,
            target=info.target,
        )


class Serving(BaseModel):
    """This record says which model answers by default: the promoted one, or else the newest."""

    model: int | None
    promoted: bool
    newest: int | None
    #: A rollback would put this model in service.
    previous: int | None


class Overview(ProjectSize):
    """An overview has a project's label counts, default model and last 200 trainings in order."""

    #: If the name is PROJECT:COLUMN, this is that further label column.
    target: str
    labels: dict[str, int]
    #: A label's place, from 0, sets its key and its colour on the pages, and never changes.
    places: dict[str, int]
    #: Only the labels that were added by name or described are listed here.
    descriptions: dict[str, str]
    model: ModelInfo | None
    serving: Serving
    #: Queries run on this graph: the default model's, or with no model the newest.
    graph: GraphInfo | None
    #: This is true if the labels have changed since the newest model was trained.
    behind: bool
    #: This is true if the default model has classified every stored text.
    classified: bool
    trainings: list[TrainingPoint]


class TextFilter(Options):
    """A text must pass every filter that is given. Predictions are the default model's."""

    id: list[TextId] = Field([], max_length=MOST_LISTED, description="Only these texts.")
    search: str | None = Field(
        None, max_length=200, description="An id, or words or their beginnings in any case."
    )
    label: LabelName | None = Field(None, description="A label that a person gave.")
    labelled: bool | None = None
    predicted: LabelName | None = None
    min_score: float | None = Field(None, ge=0, le=1)
    max_score: float | None = Field(None, ge=0, le=1)
    disagrees: bool = Field(False, description="The given and the predicted labels differ.")
    limit: int = Field(50, ge=1, le=MOST_LISTED)
    after: str | None = Field(None, max_length=60, description="The `next` of the page before.")


class ListedText(StoredText):
    """A listed text has the scores of its recorded prediction, if any, with the highest first."""

    predicted: dict[str, float]

    def prediction(self) -> Prediction:
        scores = self.predicted
        return Prediction(id=self.id, text=self.text, labels=list(scores), scores=scores)


class TextPage(BaseModel):
    """A page of texts has the cursor of the next page, which is None on the last one."""

    texts: list[ListedText]
    next: str | None


class MapPoint(BaseModel):
    """A point places a text in the unit square, with its beginning and its top predicted label."""

    id: str
    text: str
    x: float
    y: float
    labels: list[str]
    predicted: str


class TextMap(BaseModel):
    """A map lays out a sample of the texts, so that those the model finds alike lie close."""

    model: int
    points: list[MapPoint]
