"""Defines the columns of a model's answers, and adds them to the table that it read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from typing import Any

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
from textkin.files.read.labelling import Labelling
from textkin.files.read.table import Table
from textkin.files.write.contents import Kind, Spelling, Value
from textkin_schema.answers import Answers, AnswerStream, one_by_one, sureness_of
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.rows import Prediction, Row
from textkin_schema.scope import MAIN

# Excel shows a longer number with an exponent, and rounds it past 15 digits.
_MAX_DIGITS = 11

_Source = tuple[Row, Sequence[object]]


@dataclass(frozen=True)
class AnswerColumns:
    """Each target's columns are a label and a score for each rank, and any reason to abstain."""

    options: AbstainOptions = NO_ABSTAINING
    targets: Sequence[str] = (MAIN,)

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        named = self._kinds.items()
        return {added_name(target, name): kind for target in self.targets for name, kind in named}

    def values(self, prediction: Prediction, separator: str = LABEL_SEPARATOR) -> list[Value]:
        """Return the values of one target's columns."""
        values: list[Value] = [
            join_labels(prediction.labels, separator) or None,
            sureness_of(prediction),
        ]
        for name in prediction.runners_up[: self.options.top - 1]:
            values += [join_labels([name], separator), prediction.scores[name]]
        values += [None] * (2 * self.options.top - len(values))
        return [*values, prediction.abstained][: len(self._kinds)]

    def columns(self, some: Answers | Prediction, labelling: Labelling) -> list[Sequence[Value]]:
        """Return the same values for a batch, column by column."""
        if isinstance(some, Prediction) or self.options.top > 1:
            rows = (self.values(one, labelling.separator) for one in one_by_one([some]))
            return list(zip(*rows, strict=True))
        joined = cache(lambda labels: join_labels(labels, labelling.separator_for(labels)) or None)
        labels = list(map(joined, map(tuple, some.labels())))
        columns: list[Sequence[Value]] = [labels, some.sureness(), some.abstained]
        return columns[: len(self._kinds)]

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


@dataclass(frozen=True)
class LabelledTable:
    """A labelled table keeps its columns, and gains those of the answers that it lacks."""

    table: Table
    answers: AnswerColumns
    rows: Iterable[_Source]
    #: Each target has a stream, with an answer for each row.
    streams: Sequence[AnswerStream]

    def records(self) -> Iterator[dict[str, object]]:
        first, *further = self.streams
        answered = zip(self.rows, _records(first), *map(one_by_one, further), strict=True)
        return (self._record(*source, *answers) for source, *answers in answered)

    def valued(self, number: Spelling | None = None) -> Iterator[tuple[_Source, Sequence[Any]]]:
        """Yield each row with its answers' values, or with their cells if `number` is given."""

        def rows_of(some: Answers | Prediction) -> Iterator[tuple[Value, ...]]:
            columns = self.answers.columns(some, self.table.labelling)
            spelt = (_cells_of(column, number) for column in columns) if number else columns
            return zip(*spelt, strict=True)

        each = [chain.from_iterable(map(rows_of, stream)) for stream in self.streams]
        joined = each[0] if len(each) == 1 else (sum(row, ()) for row in zip(*each, strict=True))
        return zip(self.rows, joined, strict=True)

    def cells(self, number: Spelling) -> tuple[list[str], Iterator[Sequence[str]]]:
        def rows() -> Iterator[Sequence[Any]]:
            width = len(self.table.header)
            appends = len(self._header) == width + len(self._places) and not self._stale
            as_they_are = appends and isinstance(self.table, GridTable)
            for (row, values), answer in self.valued(number):
                # This loop sets the speed of writing, so the usual row takes no call.
                if as_they_are and len(values) == width and not row.fault:
                    yield *values, *answer
                    continue
                cells = self._own_cells(row, values)
                if row.fault:
                    score = added_name(self.answers.targets[0], PREDICTED_SCORE)
                    cells[self._places[score]] = NOT_READ
                else:
                    for at, cell in zip(self._places.values(), answer, strict=True):
                        cells[at] = cell
                yield cells

        further = self.table.further_headers if isinstance(self.table, GridTable) else ()
        above = ([*row, *[""] * (len(self._header) - len(row))] for row in further)
        return self._header, chain(above, rows())

    def typed(self) -> tuple[dict[str, Kind], Iterator[list[object]]]:
        names = distinct_names(self._header)
        if self.table.columns.has_index:
            names[0] = "Unnamed: 0"
        kinds: dict[str, Kind] = dict.fromkeys(names, "text")
        kinds |= {names[at]: self.answers.kinds[name] for name, at in self._places.items()}
        # A column of numbers has no room for the mark of a refused row.
        if any(row.fault for row in self.table.rows()):
            kinds[NOT_READ] = "text"

        def typed(row: Row, values: Sequence[object], answer: Sequence[Value]) -> list[object]:
            cells = self._own_cells(row, values)
            typed: list[object] = [cell or None for cell in cells[: len(names)]]
            for at, value in zip(self._places.values(), answer, strict=True):
                typed[at] = None if row.fault else value
            return [*typed, row.fault and as_cell([row.fault, *cells[len(names) :]])][: len(kinds)]

        return kinds, (typed(*source, answer) for source, answer in self.valued())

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

    def _record(
        self, row: Row, values: Sequence[object], record: dict[str, Any], *further: Prediction
    ) -> dict[str, object]:
        """Add a row's own cells, and the further targets' answers, to its first answer's record."""
        table, columns, added = self.table, self.table.columns, {}
        if further or self.answers.targets[0] != MAIN:
            each = Prediction.model_construct(**record), *further
            said = (v for one in each for v in self.answers.values(one, table.labelling.separator))
            added = dict(zip(self.answers.kinds, said, strict=True))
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
        return record | {name: value for name, value in added.items() if ":" in name}


def _records(answers: AnswerStream) -> Iterator[dict[str, Any]]:
    for some in answers:
        yield from [some.model_dump()] if isinstance(some, Prediction) else some.records()


def _cells_of(column: Sequence[Value], number: Spelling) -> list[str]:
    """A column of answers holds no list, so `cell_of` need not be called for each value."""
    return [number(v) if isinstance(v, float) else str(v or "") for v in column]


def _as_sheet_cell(value: object) -> str:
    cell = spell(value)
    if isinstance(value, int | float) and len(cell) <= _MAX_DIGITS:
        # A sheet would forget that 1.10 had a last zero.
        is_exact = isinstance(value, bool) or cell == f"{value:.15g}"
        return SheetCell.of(cell, value, "General") if is_exact else cell
    return cell
