"""A table's rows with a model's answers added, as cells or as JSON records."""

from collections.abc import Sequence

from textkin.files.cells import (
    LABEL_SEPARATOR,
    NOT_READ,
    PREDICTED_SCORE,
    fold,
    is_added,
    join_labels,
    set_aside,
    split_labels,
)
from textkin.files.read.keyed import KeyedTable
from textkin.files.read.table import Table
from textkin.files.typed import SheetCell, as_cell, spell
from textkin.files.write.answer_columns import AnswerColumns
from textkin_schema.rows import Prediction, Row

# Excel shows a longer number with an exponent, and rounds it past 15 digits.
_MAX_DIGITS = 11


class LabelledCells:
    """A table keeps its columns, and gains the answers' unless it has them from an earlier run."""

    def __init__(self, table: Table, answers: AnswerColumns, decimal_mark: str = ".") -> None:
        self._table, self._answers, self._decimal_mark = table, answers, decimal_mark
        folded = [fold(name) for name in table.header]
        added = [name for name in answers.kinds if name not in folded]
        self.header = [*table.header, *added]
        self.places = {name: (folded + added).index(name) for name in answers.kinds}
        # An earlier run may have added more, and its answers would pass for this one's.
        self._stale = [at for at, name in enumerate(folded) if is_added(name)]

    def cells(self, row: Row, values: Sequence[object], prediction: Prediction) -> list[str]:
        table, own_width = self._table, len(self._table.header)
        cells = list(map(_as_sheet_cell, values[:own_width]))
        cells += [""] * (len(self.header) - len(cells))
        if isinstance(table, KeyedTable) and (at := table.columns.any_label) is not None:
            joined = join_labels(table.labels_in(values[at]), table.label_separator)
            cells[at] = cells[at] if joined == cells[at] else joined
        for at in self._stale:
            cells[at] = ""
        if row.fault:
            cells[self.places[PREDICTED_SCORE]] = NOT_READ
            return cells + list(map(spell, values[own_width:]))
        answer = self._answers.cells(prediction, table.label_separator, self._decimal_mark)
        for at, cell in zip(self.places.values(), answer, strict=True):
            cells[at] = cell
        return cells


def _as_sheet_cell(value: object) -> str:
    cell = spell(value)
    if isinstance(value, int | float) and len(cell) <= _MAX_DIGITS:
        # A sheet would forget that 1.10 had a last zero.
        is_exact = isinstance(value, bool) or cell == f"{value:.15g}"
        return SheetCell.of(cell, value, "General") if is_exact else cell
    return cell


def labelled_record(
    table: Table, row: Row, values: Sequence[object], prediction: Prediction
) -> dict[str, object]:
    columns = table.columns
    record = prediction.model_dump()
    if row.text is not None:
        record["text"] = row.text
    if row.fault:
        record |= {"labels": [], "scores": {}, "abstained": row.fault, NOT_READ: list(values)}
        return record
    if columns.label is not None:
        first = next(iter(row.labels), "")
        plain = split_labels(first, LABEL_SEPARATOR) == row.labels
        record["label"] = (first or None) if plain else list(row.labels)
    names = {at: name for name, at in columns.extra.items()}
    for at, value in enumerate(values[: len(columns.names)]):
        if at == columns.unread_label:
            record["label"] = value
        elif at in names and value is not None:
            # A number such as 1.10 would lose its spelling, and so read back as a change.
            exact = spell(value) == as_cell(value)
            record[set_aside(names[at])] = value if exact else spell(value)
        elif at == 0 and columns.has_index:
            record[table.header[0]] = value
    return record
