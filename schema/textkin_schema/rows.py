"""These records describe a file's rows, and the predictions that are written back to it."""

from dataclasses import dataclass, field
from typing import Self

from pydantic import BaseModel, ConfigDict

NO_IDS = "none"


class ReadOptions(BaseModel):
    """These options say how to read a file. An option that is None is detected."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    #: A column is given by its name, or by its number from 1. Several text columns are joined.
    text_column: str | list[str] | None = None
    #: Several label columns each hold labels, or else a 0 or a 1 for the class that they name.
    label_column: str | list[str] | None = None
    #: Each of these columns holds labels of its own kind, and gets its own model.
    also_predict: str | list[str] | None = None
    #: `NO_IDS` says that no column holds ids, unless one has that name.
    id_column: str | None = None
    no_labels: bool = False
    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    #: Double quotes enclose cells if this is true, and are ordinary characters if it is false.
    quoted: bool | None = None
    #: The first row names the columns if this is true.
    header: bool | None = None
    sheet: str | None = None
    #: This separates the labels in a cell, and is usually |. If it is empty, a cell is one label.
    label_separator: str | None = None
    #: These cells mean no label, in place of the usual marks such as NA. A blank one always does.
    missing_label: str | list[str] | None = None
    #: A model was trained on these sets of columns. If no text column is named, the file's texts
    #: are in the first set that it has. A model from before they were recorded has no set.
    known_texts: list[list[str]] | None = None
    #: The project has these targets, which are found in the file by their names.
    known_targets: list[str] = []
    #: If no label column is named, only this target's column counts as one.
    labels_of: str | None = None

    @property
    def text_columns(self) -> list[str]:
        given = self.text_column
        return [given] if isinstance(given, str) else given or []

    @property
    def label_columns(self) -> list[str]:
        given = self.label_column
        return [given] if isinstance(given, str) else given or []

    @property
    def further_columns(self) -> list[str]:
        given = self.also_predict
        return [given] if isinstance(given, str) else given or []

    @property
    def is_for_model(self) -> bool:
        return self.known_texts is not None

    def preferring(self, known_texts: list[list[str]] | None) -> Self:
        return self.model_copy(update={"known_texts": known_texts})


class Layout(BaseModel):
    """A layout is the format and the columns that were detected in a file, or given for it."""

    name: str
    format: str
    encoding: str | None = None
    delimiter: str | None = None
    quoted: bool | None = None
    sheet: str | None = None
    #: A workbook has these sheets.
    sheets: list[str] = []
    #: Without a header, textkin names the columns itself.
    has_header: bool = True
    #: This names the unit that `Row.line` counts.
    unit: str = "line"
    columns: list[str] = []
    #: Joined columns are shown as "title + body".
    text_column: str | None = None
    label_column: str | None = None
    #: These are the further label columns, as the project spells them.
    targets: list[str] = []
    id_column: str | None = None


@dataclass(slots=True)
class Row:
    """A row is one record of an input file."""

    line: int
    #: The text is None if the file has no text column, and only labels texts by id.
    text: str | None
    id: str | None = None
    labels: tuple[str, ...] = ()
    #: These are the other cells that are not blank, without the columns that textkin added.
    extra: dict[str, object] = field(default_factory=dict)
    #: A row with a fault is refused, but keeps its place in the output.
    fault: str | None = None
    #: An earlier row has this text and its labels, as a tool wrote a row for each annotation.
    repeats: bool = False
    #: These are the labels in each further label column that the file has.
    targets: tuple[tuple[str, tuple[str, ...]], ...] = ()


class Prediction(BaseModel):
    """A prediction is a model's answer for one text."""

    id: str
    text: str
    #: There are no labels if the model abstains, and `abstained` then gives the reason.
    labels: list[str]
    #: Every label has a score, and the highest comes first. An unreadable text has none.
    scores: dict[str, float]
    abstained: str | None = None
    #: Flags are reasons to doubt the answer, such as "no known word".
    flags: list[str] = []
    #: These are the best labels that were not given, if `top` asks for them.
    runners_up: list[str] = []
    #: Novelty estimates the share of typical texts that lie nearer to the labelled ones, 0 to 1.
    novelty: float | None = None


class StoredText(BaseModel):
    """A stored text has its id, the labels that people gave it, and the file's other columns."""

    id: str
    text: str
    labels: list[str]
    extra: dict[str, object] = {}
