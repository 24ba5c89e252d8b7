"""These records hold the results of `suggest` and `audit`."""

from pydantic import BaseModel, Field

from textkin_schema.options.groups import Options
from textkin_schema.rows import Prediction, StoredText

MOST_FINDINGS = 5000


class SurveyOptions(Options):
    """These options say how many suggestions, or findings of each kind, to return."""

    count: int = Field(20, ge=1, le=MOST_FINDINGS)


class Suggestion(BaseModel):
    """A suggestion is a text to label next. It has a prediction only if there is a model."""

    id: str
    text: str
    #: The text represents a cluster of roughly this many unlabelled texts.
    stands_for: int
    #: The cluster is named after its telling phrases.
    cluster: str = ""
    #: This is true if the cluster is a group that is new since the model was trained.
    new: bool = False
    prediction: Prediction | None = None


class Suggestions(BaseModel):
    """Suggestions come most useful first, and name the model whose uncertainty was used, if any."""

    model: int | None = None
    texts: list[Suggestion]
    output: str | None = None


class DoubtfulLabel(StoredText):
    """A label is doubtful if a model that was not trained on its text predicts another."""

    suggested: list[str]
    #: This is that model's score for the text's given labels.
    label_score: float


class Duplicates(BaseModel):
    """A group of near-duplicates lists its first few texts, with the labelled ones first."""

    size: int
    #: A group is in conflict if two of its texts have different labels.
    conflict: bool
    texts: list[StoredText]


class StrayGroup(BaseModel):
    """A stray group holds similar unlabelled texts that are unlike any labelled text."""

    #: The size is an estimate if the project was sampled.
    size: int
    words: list[str]
    #: Only the most typical few texts are listed.
    texts: list[StoredText]


class Audit(BaseModel):
    """An audit lists each kind of finding worst first, up to the count that was asked for."""

    doubtful: list[DoubtfulLabel]
    duplicates: list[Duplicates]
    groups: list[StrayGroup]
    #: This gives the length of each list before it was cut.
    found: dict[str, int]
    #: The notes say what could not be checked, and why.
    notes: list[str] = []
