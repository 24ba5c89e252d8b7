"""What `suggest` and `audit` find."""

from pydantic import BaseModel, Field

from textkin_schema.options.groups import Options
from textkin_schema.rows import Prediction, StoredText

MOST_FINDINGS = 5000


class SurveyOptions(Options):
    #: Suggestions, or findings of each kind.
    count: int = Field(20, ge=1, le=MOST_FINDINGS)


class Suggestion(BaseModel):
    id: str
    text: str
    #: Roughly how many unlabelled texts it stands for.
    stands_for: int
    #: None if there is no model yet.
    prediction: Prediction | None = None


class Suggestions(BaseModel):
    #: The model whose doubts were used, if there is one.
    model: int | None = None
    #: The most useful first.
    texts: list[Suggestion]
    output: str | None = None


class DoubtfulLabel(StoredText):
    """A labelled text, as a model that has not learnt from it sees it."""

    suggested: list[str]
    #: That model's score for the text's own labels.
    label_score: float


class Duplicates(BaseModel):
    size: int
    #: Whether two of them have different labels.
    conflict: bool
    #: The first few, labelled ones first.
    texts: list[StoredText]


class StrayGroup(BaseModel):
    """Unlabelled texts that are like each other, and unlike any that is labelled."""

    #: An estimate, in a project that is sampled.
    size: int
    words: list[str]
    #: The most typical few.
    texts: list[StoredText]


class Audit(BaseModel):
    """Each list has the worst first, and is cut at the count asked for."""

    doubtful: list[DoubtfulLabel]
    duplicates: list[Duplicates]
    groups: list[StrayGroup]
    #: The length of each list before the cut.
    found: dict[str, int]
    #: What could not be checked, and why.
    notes: list[str] = []
