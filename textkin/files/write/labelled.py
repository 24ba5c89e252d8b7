"""Defines the columns of a model's answers, and adds them to the table that it read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from textkin.files.cells import (
    LABEL_SEPARATOR,
    NOT_READ,
    PREDICTED_ABSTAINED,
    PREDICTED_LABEL,
    PREDICTED_SCORE,
    SheetCell,
    added_name,
    as_cell,
    fold,
    is_added,
    join_labels,
    listed_labels,
    set_aside,
    spell,
)
from textkin.files.guess.columns import distinct_names
from textkin.files.guess.spelling import fragile_labels, needs_judging
from textkin.files.read.grid import GridTable
from textkin.files.read.table import Table
from textkin.files.write.contents import Kind, Value, cell_of
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.rows import Prediction, Row
from textkin_schema.scope import MAIN

# Excel shows a longer number with an exponent, and rounds it past 15 digits.
_MAX_DIGITS = 11

#: These are a row's predictions, one for each target.
Answers = Sequence[Prediction]


@dataclass(frozen=True)
class AnswerColumns:
    """Each target's columns are a label and a score for each rank, and any reason to abstain."""

    options: AbstainOptions = NO_ABSTAINING
    targets: Sequence[str] = (MAIN,)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        named = self._kinds.items()
        return {added_name(target, name): kind for target in self.targets for name, kind in named}

    def values(self, *predictions: Prediction, separator: str = LABEL_SEPARATOR) -> list[Value]:
        """Return the values of a prediction for each target."""
        return [value for one in predictions for value in self._values(one, separator)]

    def replace(self, column: str) -> bool:
        """An earlier run may have added more columns, and its answers would pass for this one's."""
        return is_added(column) and fold(column).rpartition(":")[0] in map(fold, self.targets)

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        kinds: dict[str, Kind] = {}
        for rank in ["", *(f"_{rank}" for rank in range(2, self.options.top + 1))]:
            kinds |= {PREDICTED_LABEL + rank: "text", PREDICTED_SCORE + rank: "number"}
        if self.options.has_threshold or self.options.abstain_far:
            kinds[PREDICTED_ABSTAINED] = "text"
        return kinds

    def _values(self, prediction: Prediction, separator: str) -> list[Value]:
        values: list[Value] = [
            join_labels(prediction.labels, separator) or None,
            score_of(prediction),
        ]
        for name in prediction.runners_up[: self.options.top - 1]:
            values += [join_labels([name], separator), prediction.scores[name]]
        values += [None] * (2 * self.options.top - len(values))
        return [*values, prediction.abstained][: len(self._kinds)]


def score_of(prediction: Prediction) -> float | None:
    """Return one number to sort by: how sure the model is of the weakest part of its answer."""
    if not prediction.scores:
        return None
    best = max(prediction.scores.values())
    chosen = [prediction.scores[name] for name in prediction.labels if name in prediction.scores]
    return min(chosen, default=best if prediction.abstained else 1 - best)


@dataclass(frozen=True)
class LabelledTable:
    """A labelled table keeps its columns, and gains those of the answers that it lacks."""

    table: Table
    answers: AnswerColumns
    answered: Iterable[tuple[tuple[Row, Sequence[object]], Answers]]

    def records(self) -> Iterator[dict[str, object]]:
        return (self._record(*source, answer) for source, answer in self.answered)

    def cells(self, decimal_mark: str = ".") -> tuple[list[str], Iterator[list[str]]]:
        def cells(row: Row, values: Sequence[object], answer: Answers) -> list[str]:
            cells = self._own_cells(row, values)
            if row.fault:
                cells[self._places[added_name(self.answers.targets[0], PREDICTED_SCORE)]] = NOT_READ
            else:
                for at, value in zip(self._places.values(), self.values(answer), strict=True):
                    cells[at] = cell_of(value, decimal_mark)
            return cells

        further = self.table.further_headers if isinstance(self.table, GridTable) else ()
        above = ([*row, *[""] * (len(self._header) - len(row))] for row in further)
        return self._header, chain(above, (cells(*row, answer) for row, answer in self.answered))

    def typed(self) -> tuple[dict[str, Kind], Iterator[list[object]]]:
        names = distinct_names(self._header)
        if self.table.columns.has_index:
            names[0] = "Unnamed: 0"
        kinds: dict[str, Kind] = dict.fromkeys(names, "text")
        kinds |= {names[at]: self.answers.kinds[name] for name, at in self._places.items()}
        # A column of numbers has no room for the mark of a refused row.
        if any(row.fault for row in self.table.rows()):
            kinds[NOT_READ] = "text"

        def typed(row: Row, values: Sequence[object], answer: Answers) -> list[object]:
            cells = self._own_cells(row, values)
            typed: list[object] = [cell or None for cell in cells[: len(names)]]
            for at, value in zip(self._places.values(), self.values(answer), strict=True):
                typed[at] = None if row.fault else value
            return [*typed, row.fault and as_cell([row.fault, *cells[len(names) :]])][: len(kinds)]

        return kinds, (typed(*source, answer) for source, answer in self.answered)

    def values(self, answer: Answers) -> list[Value]:
        return self.answers.values(*answer, separator=self.table.labelling.separator)

    @cached_property
    def _header(self) -> list[str]:
        own = set(map(fold, self.table.header))
        return [*self.table.header, *(name for name in self.answers.kinds if fold(name) not in own)]

    @cached_property
    def _places(self) -> dict[str, int]:
        folded = list(map(fold, self._header))
        return {name: folded.index(fold(name)) for name in self.answers.kinds}

    @cached_property
    def _stale(self) -> list[int]:
        return [at for at, name in enumerate(self.table.header) if self.answers.replace(name)]

    @cached_property
    def _fragile(self) -> set[str]:
        return fragile_labels({label for row in self.table.rows() for label in row.labels})

    def _joined(self, labels: Sequence[str], separator: str) -> str:
        fragile = self._fragile if any(map(needs_judging, labels)) else set()
        return join_labels(labels, separator, fragile)

    def _own_cells(self, row: Row, values: Sequence[object]) -> list[str]:
        """Spell a row with its answers blank. A refused row keeps its surplus cells at the end."""
        table, own_width = self.table, len(self.table.header)
        cells = list(map(_as_sheet_cell, values[:own_width]))
        cells += [""] * (len(self._header) - len(cells))
        at = table.columns.any_label if table.labelling.is_plain and not row.fault else None
        value = values[at] if at is not None and at < len(values) else None
        if at is not None and isinstance(value, list) and (own := listed_labels(value)) is not None:
            cells[at] = self._joined(own, table.labelling.separator)
        for at in self._stale:
            cells[at] = ""
        return cells + list(map(spell, values[own_width:])) if row.fault else cells

    def _record(self, row: Row, values: Sequence[object], answer: Answers) -> dict[str, object]:
        table, columns = self.table, self.table.columns
        record = answer[0].model_dump()
        if row.text is not None:
            record["text"] = row.text
        if row.fault:
            record |= {"labels": [], "scores": {}, "abstained": row.fault, NOT_READ: list(values)}
            return record
        kept = table.labelling.tool.kept if table.labelling.tool else ()
        if columns.labels and columns.names[columns.labels[0]] not in kept:
            first = next(iter(row.labels), "")
            plain = self._joined(row.labels, LABEL_SEPARATOR) == first
            record["label"] = (first or None) if plain else list(row.labels)
        names = {at: name for name, at in (columns.extra | columns.targets).items()}
        for at, value in enumerate(values[: len(columns.names)]):
            if columns.names[at] in kept:
                record[columns.names[at]] = value
            elif at == columns.unread_label:
                record["label"] = value
            elif at in names and value is not None:
                # A number such as 1.10 would lose its spelling, and so read back as a change.
                exact = spell(value) == as_cell(value)
                record[set_aside(names[at])] = value if exact else spell(value)
            elif at == 0 and columns.has_index:
                record[table.header[0]] = value
        added = zip(self.answers.kinds, self.values(answer), strict=True)
        return record | {name: value for name, value in added if ":" in name}


def _as_sheet_cell(value: object) -> str:
    cell = spell(value)
    if isinstance(value, int | float) and len(cell) <= _MAX_DIGITS:
        # A sheet would forget that 1.10 had a last zero.
        is_exact = isinstance(value, bool) or cell == f"{value:.15g}"
        return SheetCell.of(cell, value, "General") if is_exact else cell
    return cell
