"""What the pages show of a project. All of it can be read without a pass over the texts."""

from typing import Annotated, Self

from pydantic import BaseModel, Field

from textkin_schema.limits import MAX_ID_CHARS, MAX_LABEL_CHARS
from textkin_schema.options.groups import Options
from textkin_schema.records.reports import Estimate, ModelInfo
from textkin_schema.rows import Prediction, StoredText

MOST_LISTED = 1000
TextId = Annotated[str, Field(min_length=1, max_length=MAX_ID_CHARS)]
LabelName = Annotated[str, Field(min_length=1, max_length=MAX_LABEL_CHARS)]


class ProjectSize(BaseModel):
    name: str
    texts: int


class TrainingPoint(BaseModel):
    """One training's cross-validated accuracy. It is remembered after its model has gone."""

    model: int
    method: str
    labelled: int
    accuracy: Estimate | None

    @classmethod
    def of(cls, info: ModelInfo) -> Self:
        accuracy = info.evaluation.accuracy if info.evaluation else None
        return cls(model=info.number, method=info.method, labelled=info.labelled, accuracy=accuracy)


class Overview(ProjectSize):
    #: Texts by label.
    labels: dict[str, int]
    #: The newest.
    model: ModelInfo | None
    #: Whether that model has answered for every stored text.
    classified: bool
    #: The last 200, the oldest first.
    trainings: list[TrainingPoint]


class TextFilter(Options):
    """A text must pass all that is given. Predictions are the newest model's."""

    id: list[TextId] = Field([], max_length=MOST_LISTED, description="Only these texts.")
    search: str | None = Field(
        None, max_length=200, description="Words, or their beginnings, in any case."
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
    #: Scores by label, the highest first. Empty if no prediction has been recorded.
    predicted: dict[str, float]

    def prediction(self) -> Prediction:
        scores = self.predicted
        return Prediction(id=self.id, text=self.text, labels=list(scores), scores=scores)


class TextPage(BaseModel):
    texts: list[ListedText]
    #: None on the last page.
    next: str | None


class MapPoint(BaseModel):
    id: str
    #: Its beginning, if it is long.
    text: str
    #: Both from 0 to 1.
    x: float
    y: float
    labels: list[str]
    #: The model's best label.
    predicted: str


class TextMap(BaseModel):
    """A sample of the texts. Those that the model has learnt to see as alike lie close."""

    model: int
    points: list[MapPoint]
