"""These records describe the changes that a project's labels have gone through."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from textkin_schema.limits import MAX_LABELS_PER_TEXT, MAX_TEXT_CHARS
from textkin_schema.options.groups import Options
from textkin_schema.records.overview import LabelName

ChangeKind = Literal["relabel", "ingest", "run", "sync", "rename", "merge", "delete", "remove"]


class LabelChange(BaseModel):
    """A change is what one command, job or keystroke did to the labels."""

    id: str
    kind: ChangeKind
    #: The subject is the name of the file, or says which labels were concerned.
    subject: str
    at: datetime
    #: This counts the texts whose labels changed, or that were removed or reworded.
    texts: int


class Undone(BaseModel):
    """This record says which change was taken back, and how far that could be done."""

    change: LabelChange
    #: This counts the removed texts and earlier wordings that are back.
    brought_back: int = 0
    #: This counts the texts that could not come back, because the store no longer has them.
    pruned: int = 0
    #: This counts those that could not come back, because another text now has their id.
    displaced: int = 0


class Expected(Options):
    """What the writer saw. If the store has anything else by now, the write is refused."""

    labels: list[LabelName] = Field(
        max_length=MAX_LABELS_PER_TEXT, description="The labels that are to be replaced."
    )
    text: str | None = Field(None, max_length=MAX_TEXT_CHARS, description="The text's wording.")
    new: list[LabelName] = Field(
        [],
        max_length=MAX_LABELS_PER_TEXT,
        description="The names that may become labels. All others must be labels already.",
    )
