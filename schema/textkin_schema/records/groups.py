"""These records hold the groups of alike texts that `discover` and `drift` find."""

from typing import Literal

from pydantic import BaseModel, Field

from textkin_schema.options.groups import Options
from textkin_schema.rows import StoredText

MOST_CLASSES, TYPICAL_TEXTS = 200, 5
#: A classification of this many texts is compared with those at training, in its summary.
LARGE_BATCH = 200

Alarm = Literal["groups", "shares", "scores", "novelty"]


class DiscoverOptions(Options):
    """These options say which texts to propose classes for, and how many classes."""

    #: With no count, there are as many classes as the graph has clear communities.
    count: int | None = Field(None, ge=1, le=MOST_CLASSES)
    #: If true, the labels are disregarded, and so texts that fit one are looked at too.
    all: bool = False


class Group(BaseModel):
    """A group of alike texts is named after the phrases that set it apart."""

    name: str
    #: The most telling phrase comes first.
    phrases: list[str]
    #: The size is an estimate if the texts were sampled.
    size: int
    #: Only the most typical few texts are listed.
    texts: list[StoredText]


class Proposal(Group):
    """A proposal is a group that could become a label. It is accepted by its number."""

    number: int


class Discovery(BaseModel):
    """A discovery lists the proposed classes, the largest first."""

    #: This is the id of the job that made the proposals.
    job: str
    classes: list[Proposal]
    #: This counts the distinct texts in question, and `covered` those of them that fit a label.
    texts: int
    covered: int = 0
    notes: list[str] = []


class NewGroup(Group):
    """A new group holds alike texts of a kind that training did not see and no label covers."""

    #: This counts the group's texts by the label that the model gives them.
    taken_for: dict[str, int]


class Shift(BaseModel):
    """A shift sets a figure between 0 and 1 beside its value at training, if that is known."""

    before: float | None
    now: float
    #: A figure has changed if the difference is both large and beyond chance.
    changed: bool = False


class Drift(BaseModel):
    """Drift is how a batch of texts differs from those that a model was trained on."""

    model: int
    texts: int
    #: The figures come from a sample of this many of the texts.
    compared: int
    #: These are the kinds of change that were found. There are none if all is as it was.
    alarms: list[Alarm]
    summary: str
    #: This has each label's share of the texts.
    shares: dict[str, Shift]
    #: This is the mean of each text's best score.
    score: Shift
    #: This is the share of texts far from everything labelled, if the model has a novelty.
    far: Shift | None
    #: This is the share of texts that get a label, at the threshold that was asked for.
    answered: Shift
    #: This share of those labels is expected to be right, if the scores are calibrated.
    precision: Shift | None
    groups: list[NewGroup]
    notes: list[str] = []
