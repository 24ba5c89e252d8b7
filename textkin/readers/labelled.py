"""A table's rows with a model's answers added, as cells or as JSON records."""

from collections.abc import Sequence

from textkin.readers.cells import (
    LABEL_SEPARATOR,
    NOT_READ,
    PREDICTED_LABEL,
    PREDICTED_SCORE,
    fold,
    join_labels,
    set_aside,
    split_labels,
)
from textkin.readers.keyed import KeyedTable
from textkin.readers.table import Table
from textkin.readers.typed import SheetCell, as_cell, spell
from textkin.schema.rows import Prediction, Row

# Excel shows a longer number with an exponent, and rounds it past 15 digits.
_MAX_DIGITS = 11


def score_of(prediction: Prediction) -> float | None:
    """One number to sort by: how sure the model is of the weakest part of its answer."""
    if not prediction.scores:
        return None
    chosen = [prediction.scores[name] for name in prediction.labels if name in prediction.scores]
    return min(chosen, default=1 - max(prediction.scores.values()))


def answer_cells(prediction: Prediction, separator: str, decimal_mark: str) -> tuple[str, str]:
    label, score = join_labels(prediction.labels, separator), score_of(prediction)
    if score is None:
        return label, ""
    return label, SheetCell.of(f"{score:.4f}".replace(".", decimal_mark), round(score, 4), "0.0000")


class LabelledCells:
    """A table keeps its columns, and gains two unless it has them from an earlier run."""

    def __init__(self, table: Table, decimal_mark: str = ".") -> None:
        self._table = table
        self._decimal_mark = decimal_mark
        folded = [fold(name) for name in table.header]
        added = [name for name in (PREDICTED_LABEL, PREDICTED_SCORE) if name not in folded]
        self.header = [*table.header, *added]
        self._label_at = (folded + added).index(PREDICTED_LABEL)
        self.score_at = (folded + added).index(PREDICTED_SCORE)

    def cells(self, row: Row, values: Sequence[object], prediction: Prediction) -> list[str]:
        table, own_width = self._table, len(self._table.header)
        cells = list(map(_as_sheet_cell, values[:own_width]))
        cells += [""] * (len(self.header) - len(cells))
        if isinstance(table, KeyedTable) and (at := table.columns.any_label) is not None:
            joined = join_labels(table.labels_in(values[at]), table.label_separator)
            cells[at] = cells[at] if joined == cells[at] else joined
        if row.fault:
            cells[self._label_at], cells[self.score_at] = "", NOT_READ
            return cells + list(map(spell, values[own_width:]))
        answer = answer_cells(prediction, table.label_separator, self._decimal_mark)
        cells[self._label_at], cells[self.score_at] = answer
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
