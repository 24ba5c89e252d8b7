"""A file's rows, and the answers that go back into it."""

from dataclasses import dataclass, field

from pydantic import BaseModel, ConfigDict


class ReadOptions(BaseModel):
    """What the user said about a file. Whatever is None is detected."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    #: A column's name, or its number from 1. Several text columns are joined.
    text_column: str | list[str] | None = None
    label_column: str | None = None
    id_column: str | None = None
    no_labels: bool = False
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    #: Whether double quotes enclose cells, or are ordinary characters.
    quoted: bool | None = None
    #: Whether the first row names the columns.
    header: bool | None = None
    sheet: str | None = None
    #: What stands between several labels in one cell, usually |. Empty: a cell is one label.
    label_separator: str | None = None

    @property
    def text_columns(self) -> list[str]:
        given = self.text_column
        return [given] if isinstance(given, str) else given or []


class Layout(BaseModel):
    """What was understood of a file."""

    name: str
    format: str
    encoding: str | None = None
    delimiter: str | None = None
    quoted: bool | None = None
    sheet: str | None = None
    #: Without one, the columns' names are textkin's own.
    has_header: bool = True
    #: What `Row.line` counts.
    unit: str = "line"
    columns: list[str] = []
    #: "title + body" for two that are joined.
    text_column: str | None = None
    label_column: str | None = None
    id_column: str | None = None


@dataclass(slots=True)
class Row:
    """One record of a file."""

    line: int
    #: None when the file has no text column, and only labels texts by id.
    text: str | None
    id: str | None = None
    labels: tuple[str, ...] = ()
    #: The other columns that are not blank, without those that textkin itself added to the file.
    extra: dict[str, object] = field(default_factory=dict)
    #: Why the row cannot be trusted. It is then refused, but keeps its place in an output.
    fault: str | None = None


class Prediction(BaseModel):
    """A model's answer for one text."""

    id: str
    text: str
    #: Empty when the model abstains.
    labels: list[str]
    #: Every label's score, the highest first. Empty for a text that cannot be read.
    scores: dict[str, float]
    #: The reason for giving no answer.
    abstained: str | None = None
    #: Reasons to doubt the answer, such as "no known word".
    flags: list[str] = []
    #: The best labels that were not given, if `top` asks for them.
    runners_up: list[str] = []
    #: From 0 to 1: about what share of texts like the labelled ones lie nearer to them.
    novelty: float | None = None


class StoredText(BaseModel):
    """A text as it is exported."""

    id: str
    text: str
    labels: list[str]
    extra: dict[str, object] = {}
