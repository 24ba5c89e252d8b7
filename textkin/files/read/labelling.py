"""Finds a row's labels: in one column, in a column for each class, or in a tool's annotations."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from textkin.files.cells import (
    EXPORT_COLUMNS,
    FLAGS_FAULT,
    LABEL_SEPARATOR,
    MISSING_MARKS,
    NESTED_FAULT,
    are_flags,
    listed_labels,
    past_limit,
    spell,
    split_labels,
    structure_in,
)
from textkin.files.guess.class_columns import class_columns, find_patterns, flag_in, is_blank
from textkin.files.guess.columns import Columns, label_among
from textkin.files.guess.spelling import (
    Spelling,
    find_separators,
    judge_numbers,
    missing_marks,
    needs_judging,
)
from textkin.files.read.tools import TOOLS, Record, Tool, Vote, tally
from textkin_schema.errors import InputError
from textkin_schema.rows import Layout, ReadOptions, Row

logger = logging.getLogger(__name__)

_DISTINCT_CELLS = 50_000
_SHOWN = 60

#: Each call starts again from the first row. The rows are sound, and as wide as the header.
Values = Callable[[], Iterator[Sequence[object]]]
Cells = TypeVar("Cells", bound=Sequence[object])
#: These are the labels that were found, and the fault if there is one.
Found = tuple[tuple[str, ...], str | None]


@dataclass(frozen=True)
class Labelling:
    """A labelling says where a table has its labels, and how they are spelled."""

    layout: Layout
    columns: Columns
    options: ReadOptions
    values: Values
    tool: Tool | None = None
    #: The project or the model has these labels, so they need no guessing.
    known: Collection[str] = ()
    #: This says what was made of the 0/1 columns of a table with no label column.
    notice: str | None = None

    @cached_property
    def separator(self) -> str:
        """Return the separator that joins the answers for this table."""
        if self.options.label_separator is not None:
            return self.options.label_separator
        return "," if self._numbers == "several" else LABEL_SEPARATOR

    def separator_for(self, labels: Sequence[str]) -> str:
        """Return a separator for these labels, with no pass over the table if any will do."""
        is_moot = len(labels) < 2 and not any(
            "," in one or LABEL_SEPARATOR in one for one in labels
        )
        return (
            LABEL_SEPARATOR if is_moot and self.options.label_separator is None else self.separator
        )

    @cached_property
    def _numbers(self) -> str:
        """Say whether a cell such as "1,3" is one label or several, or that this is unclear."""
        is_export = self.columns.names[:3] == EXPORT_COLUMNS
        cells = {cell for cell in self._cells[0] if cell and cell not in MISSING_MARKS}
        is_known = all(cell in self.known for cell in cells if "," in cell)
        return "one" if is_export or is_known else judge_numbers(cells, self.layout.delimiter)

    @property
    def is_plain(self) -> bool:
        """Say whether a row's labels are just what one of its cells holds."""
        return self.tool is None and len(self.columns.labels) < 2

    @cached_property
    def _of_targets(self) -> dict[str, "Labelling"]:
        """Each further label column is read as the main one would be."""
        columns, layout = self.columns, self.layout.model_copy(update={"targets": []})
        return {
            target: Labelling(
                layout,
                replace(columns, labels=(columns.targets[target],)),
                self.options,
                self.values,
                self.tool,
            )
            for target in self.layout.targets
        }

    def fill(self, rows: Iterator[tuple[Row, Cells]]) -> Iterator[tuple[Row, Cells]]:
        """Give the rows their labels."""
        for target, labelling in self._of_targets.items():
            rows = _in_target(target, labelling.fill(rows))
        if not self.columns.labels:
            return rows
        return self._from_one_cell(rows) if self.is_plain else self._from_several(rows)

    def review(self) -> None:
        """Say what was guessed about the labels, or raise if the table leaves them unclear."""
        name, (cells, _) = self.layout.name, self._cells
        for labelling in self._of_targets.values():
            labelling.review()
        if self.notice:
            logger.warning("%s", self.notice)
        if self.tool and self.columns.labels:
            counts = count_passed_over(self._votes_by_text.values())
            warn_of_passed_over(name, self.tool.name, counts)
        guessed = MISSING_MARKS.intersection(cells) if self.options.missing_label is None else ()
        for mark in sorted(guessed):
            said = "a class. If it means no label, pass --missing-label " + repr(mark)
            if mark in self._spelling.marks:
                said = "no label. If it is a class, pass --missing-label ''"
            logger.warning("In %d row(s) of %s, %r was read as %s.", cells[mark], name, mark, said)
        if self.separator == "," and self.options.label_separator is None:
            logger.info("Commas part the labels of %s. --label-separator changes that.", name)
        for verdict, separator, cell in self._spelling.verdicts:
            several = f"If it is several, pass --label-separator {separator!r}."
            one = f"If it is one, pass --label-separator {LABEL_SEPARATOR!r}."
            start = f"In {name}, a cell such as {cell[:_SHOWN]!r}"
            if verdict == "unclear":
                raise InputError(f"{start} may be one label or several. {several} {one}")
            if verdict == "several":
                logger.warning("%s was read as several labels. %s", start, one)
            else:
                logger.info("%s was read as one label. %s", start, several)

    def labels_in(self, value: object) -> Found:
        separator = self.options.label_separator
        if separator != "" or isinstance(value, list):
            if are_flags(spell(value)):
                return (), FLAGS_FAULT
            value = structure_in(value)
        if isinstance(value, list | dict):
            labels = listed_labels(value)
            return self._unreadable(NESTED_FAULT) if labels is None else (labels, None)
        cell = spell(value).strip()
        if not (needs_judging(cell) or self.options.missing_label):
            return split_labels(cell, LABEL_SEPARATOR if separator is None else separator), None
        if cell in self._spelling.marks:
            return (), None
        return self._spelling.split(split_labels(cell, self.separator)), None

    def _unreadable(self, fault: str) -> Found:
        """A model can answer for a text whatever its labels are."""
        return (), None if self.options.is_for_model else fault

    def _from_one_cell(self, rows: Iterator[tuple[Row, Cells]]) -> Iterator[tuple[Row, Cells]]:
        # This loop sets the speed of reading, so a cell that was seen before takes no call.
        (at,) = self.columns.labels
        seen: dict[str, tuple[str, ...]] = {}
        for row, cells in rows:
            cell = cells[at] if at < len(cells) else ""
            if isinstance(cell, str) and cell in seen:
                row.labels = seen[cell]
            else:
                _give(row, self.labels_in(cell))
                has_room = len(seen) < _DISTINCT_CELLS and not row.fault
                if has_room and isinstance(cell, str) and len(cell) < 200:
                    seen[cell] = row.labels
            yield row, cells

    def _from_several(self, rows: Iterator[tuple[Row, Cells]]) -> Iterator[tuple[Row, Cells]]:
        seen = set()
        for row, cells in rows:
            padded = [*cells, *[""] * (len(self.columns.names) - len(cells))]
            if self.tool is None:
                _give(row, self._in_columns(padded))
            elif not row.fault:
                votes, fault = self._votes(padded)
                if not fault and (text := self._text_of(padded)):
                    votes, row.repeats = self._votes_by_text.get(text, votes), text in seen
                    seen.add(text)
                _give(row, (tally(votes), fault))
            yield row, cells

    def _in_columns(self, cells: Sequence[object]) -> Found:
        names, columns = self.columns.names, self.columns.labels
        if not self._are_classes:
            found = [self.labels_in(cells[at]) for at in columns]
            labels = dict.fromkeys(label for labels, _ in found for label in labels)
            return tuple(labels), next((fault for _, fault in found if fault), None)
        flags = {names[at]: flag_in(cells[at]) for at in columns}
        if odd := [name for name, flag in flags.items() if flag is None]:
            return self._unreadable(f"the column {odd[0][:_SHOWN]!r} holds neither 0 nor 1")
        return tuple(name for name, flag in flags.items() if flag), None

    @cached_property
    def _are_classes(self) -> bool:
        """Several label columns hold either marks under the classes' names, or labels."""
        if len(self.columns.labels) < 2:
            return False
        cells = (row[at] for row in self.values() for at in self.columns.labels)
        return sum(-1 if flag_in(c) is None else 1 for c in cells if not is_blank(c)) > 0

    def _said(self, cells: Sequence[object]) -> list[Vote]:
        """Return a row's votes, with their values as they are spelled."""
        if self.tool is None:
            return [Vote(cells[at]) for at in self.columns.labels]
        record = dict(zip(self.columns.names, cells, strict=False))
        return self.tool.votes(record, self.columns.names[self.columns.labels[0]])

    def _votes(self, cells: Sequence[object]) -> tuple[list[Vote], str | None]:
        found = [(self.labels_in(value), kind) for value, kind in self._said(cells)]
        fault = next((fault for (_, fault), _ in found if fault), None)
        return [Vote(labels, kind) for (labels, _), kind in found], fault

    def _text_of(self, cells: Sequence[object]) -> str | None:
        """Return what is the same in the rows that a tool writes for one text."""
        if not (self.tool and self.tool.repeats):
            return None
        columns = (self.columns.id, *self.columns.texts)
        return " ".join(spell(cells[at]) for at in columns if at is not None).strip()

    @cached_property
    def _votes_by_text(self) -> dict[str | int, list[Vote]]:
        votes: dict[str | int, list[Vote]] = defaultdict(list)
        for number, cells in enumerate(self.values()):
            votes[self._text_of(cells) or number] += self._votes(cells)[0]
        return dict(votes)

    @cached_property
    def _cells(self) -> tuple[Counter[str], set[str]]:
        """Count the label cells of the whole table, and gather apart the items of its lists."""
        cells: Counter[str] = Counter()
        listed: set[str] = set()
        if self.columns.labels and not self._are_classes:
            at = self.columns.labels[0]
            values: Iterable[object] = (row[at] for row in self.values())
            if not self.is_plain:
                values = (vote.value for row in self.values() for vote in self._said(row))
            for value in values:
                if isinstance(value, str) and value in cells:
                    cells[value] += 1
                    continue
                if len(cells) + len(listed) > _DISTINCT_CELLS:
                    break
                value = structure_in(value)
                if value and isinstance(value, list | dict):
                    listed.update(listed_labels(value) or ())
                else:
                    cells["" if value == [] else spell(value).strip()] += 1
        return cells, listed

    @cached_property
    def _spelling(self) -> Spelling:
        (cells, listed), given = self._cells, self.options.missing_label
        marks = missing_marks({*cells, *listed} - {""}, "" in cells) - {*self.known, *listed}
        if given is not None:
            marks = {mark.strip() for mark in ([given] if isinstance(given, str) else given)}
        if self.options.label_separator is not None:
            return Spelling(marks)
        if self._numbers == "unclear":
            return Spelling(marks, verdicts=[("unclear", ",", next(c for c in cells if "," in c))])
        labels: Counter[str] = Counter()
        for cell in [cell for cell in cells if cell not in marks]:
            labels.update(dict.fromkeys(split_labels(cell, self.separator), cells[cell]))
        return replace(find_separators(labels, {*listed, *self.known}), marks=marks)


def _in_target(target: str, rows: Iterator[tuple[Row, Cells]]) -> Iterator[tuple[Row, Cells]]:
    for row, cells in rows:
        row.targets, row.labels = (*row.targets, (target, row.labels)), ()
        yield row, cells


def _give(row: Row, found: Found) -> None:
    row.labels, fault = found
    row.fault = row.fault or fault or past_limit(None, None, row.labels)


def find_labelling(
    layout: Layout,
    names: list[str],
    values: Values,
    options: ReadOptions,
    choose: Callable[[ReadOptions], Columns],
) -> Labelling:
    """`choose` gives the columns their roles, under options that may name the label column."""

    def records() -> Iterator[Record]:
        return (dict(zip(names, cells, strict=True)) for cells in values())

    def labelling(columns: Columns, tool: Tool | None, notice: str | None = None) -> Labelling:
        found = columns.added_to(layout)
        if not options.is_for_model and (options.also_predict or not options.no_labels):
            found.targets = list(columns.targets)
        return Labelling(found, columns, options, values, tool, notice=notice)

    # An export has the tool's other columns, but its labels are ours.
    for tool in TOOLS if names[:3] != EXPORT_COLUMNS and len(options.label_columns) < 2 else ():
        if (questions := tool.questions(names, records)) is not None:
            asked = options.label_column or label_among(layout.name, questions, options)
            columns = choose(options.model_copy(update={"label_column": asked}))
            return labelling(columns, tool)

    columns, notice = choose(options), None
    if not (columns.labels or options.no_labels or options.labels_of) and layout.has_header:
        columns, notice = _with_class_columns(layout.name, columns, values, options)
    return labelling(columns, None, notice)


def _with_class_columns(
    file: str, columns: Columns, values: Values, options: ReadOptions
) -> tuple[Columns, str | None]:
    names = {at: name for name, at in columns.extra.items()}
    patterns = find_patterns(names, values())
    classes = class_columns(names, patterns)
    flags = classes or sorted({at for ones in patterns for at in ones})
    shown = f"The 0/1 columns {', '.join(repr(names[at][:_SHOWN]) for at in flags[:30])} of {file}"
    if not classes:
        notice = f"{shown} give no labels. If they are classes, name each with --label-column."
        return columns, notice if len(flags) > 1 else None
    notice = f"{shown} were read as classes. To change that, pass --label-column or --no-labels."
    # A model may link texts by these columns.
    extra = {name: at for at, name in names.items() if at not in classes or options.is_for_model}
    return replace(columns, labels=tuple(classes), extra=extra), notice


def count_passed_over(texts: Iterable[list[Vote]]) -> Counter[str]:
    """Count the annotations that give no label, and the texts on which people disagree."""
    counts: Counter[str] = Counter()
    for votes in texts:
        counts["void"] += sum(kind in ("no", "void") for _, kind in votes)
        is_given = any(labels and kind in ("choice", "yes") for labels, kind in votes)
        counts["tied"] += is_given and not tally(votes)
    return counts


def warn_of_passed_over(file: str, tool: str, counts: Counter[str]) -> None:
    logger.info("%s is read as an export of %s.", file, tool)
    if counts["void"]:
        said = "%d annotation(s) in %s were rejected, skipped or not submitted, and give no label."
        logger.warning(said, counts["void"], file)
    if counts["tied"]:
        said = "%d text(s) in %s have no label, as most of their annotations agree on none."
        logger.warning(said, counts["tied"], file)
