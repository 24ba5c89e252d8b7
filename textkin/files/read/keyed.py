"""Makes a table of rows that are objects with keys: JSON, Parquet, or Python's dictionaries."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from textkin.files.cells import (
    EXPORT_COLUMNS,
    FLAGS_FAULT,
    LABEL_SEPARATOR,
    NOT_READ,
    are_flags,
    past_limit,
    spell,
    split_labels,
    tidy_labels,
)
from textkin.files.guess.columns import Columns, choose_columns, join_text
from textkin_schema import limits
from textkin_schema.errors import InputError
from textkin_schema.rows import Layout, ReadOptions, Row

#: A keyed record is its number, its values, and its fault if it has one.
Keyed = tuple[int, dict[str, Any], str | None]

_REFUSED_BEFORE = f"the row was refused before; correct it, and remove its {NOT_READ!r}"
_SAMPLE_ROWS = 500
_MODEL_KEYS = ("labels", "scores", "abstained", "flags", "runners_up", "novelty")


@dataclass(frozen=True)
class KeyedTable:
    """A keyed table has rows that name their values, and so need not all have the same ones."""

    layout: Layout
    columns: Columns
    header: list[str]
    label_separator: str
    records: Callable[[], Iterator[Keyed]]

    def rows(self) -> Iterator[Row]:
        return (self._row(*record) for record in self.records())

    def rows_with_cells(self) -> Iterator[tuple[Row, list[object]]]:
        for line, record, fault in self.records():
            cells = [record.get(key) for key in self.header]
            if record.get(NOT_READ) is not None:
                cells.append(record[NOT_READ])
            yield self._row(line, record, fault), cells

    def labels_in(self, value: object) -> tuple[str, ...]:
        if isinstance(value, str):
            return split_labels(value, self.label_separator)
        return tidy_labels(map(spell, value if isinstance(value, list) else [value]))

    def _row(self, line: int, record: dict[str, Any], fault: str | None) -> Row:
        columns, keys = self.columns, self.header
        parts = [record.get(keys[at]) for at in columns.texts]
        id_, labelled = (
            None if at is None else record.get(keys[at]) for at in (columns.id, columns.label)
        )
        listed = labelled if isinstance(labelled, list) else [labelled]
        if record.get(NOT_READ) is not None:
            fault = fault or _REFUSED_BEFORE
        elif any(isinstance(value, list | dict) for value in (*parts, id_, *listed)):
            fault = fault or "the text, the id or a label is a list or an object, not a string"
        elif parts and not any(keys[at] in record for at in columns.texts):
            fault = fault or f"the object has no {keys[columns.texts[0]]!r}"
        elif (self.label_separator or listed is labelled) and are_flags(spell(labelled)):
            fault = fault or FLAGS_FAULT

        text = (
            join_text(map(spell, parts)) if len(parts) > 1 else spell(parts[0]) if parts else None
        )
        extra = {
            name: v for name, at in columns.extra.items() if (v := spell(record.get(keys[at])))
        }
        if sum(map(len, extra.values())) > limits.MAX_LINE_CHARS:
            fault = fault or f"the row is longer than {limits.MAX_LINE_CHARS:,} characters"
        row = Row(line, text, spell(id_).strip() or None, self.labels_in(labelled), {**extra})
        row.fault = fault or past_limit(row.text, row.id, row.labels)
        return row


def keyed_table(
    layout: Layout,
    records: Callable[[], Iterator[Keyed]],
    options: ReadOptions,
    need_text: bool,
    header: list[str] | None = None,
) -> KeyedTable:
    """Make a table of the records. A source that has columns gives their names as `header`."""
    keys, sample = _survey(layout, records(), header)
    rows = [[record.get(key, "") for key in keys] for record in sample]
    exported = keys[:2] == EXPORT_COLUMNS[:2]
    columns = choose_columns(
        layout.name, keys, rows, options, need_text=need_text, exported=exported
    )
    separator = LABEL_SEPARATOR if options.label_separator is None else options.label_separator
    return KeyedTable(columns.added_to(layout), columns, keys, separator, records)


def without_predictions(record: dict[str, Any]) -> dict[str, Any]:
    """In one of our predictions, `labels` is the model's answer and not a person's."""
    if "scores" in record and "abstained" in record:
        return {key: value for key, value in record.items() if key not in _MODEL_KEYS}
    return record


def _survey(
    layout: Layout, records: Iterator[Keyed], header: list[str] | None
) -> tuple[list[str], list[dict[str, str]]]:
    """Find the keys and a sample. Without a header, all is read: the first label may come last."""
    keys = dict.fromkeys(header or [])
    sample: list[dict[str, str]] = []
    first_fault = None
    size = 0
    for line, record, fault in records:
        keys.update(dict.fromkeys(record))
        has_room = len(sample) < _SAMPLE_ROWS and size < limits.MAX_LINE_CHARS
        if len(keys) > limits.MAX_COLUMNS + 1 or (header and not has_room):
            break
        if fault:
            first_fault = first_fault or f"In {layout.unit} {line:,}, {fault}."
        elif has_room:
            sample.append({key: v for key, v in record.items() if isinstance(v, str)})
            size += sum(map(len, sample[-1].values())) + 10 * len(keys)
    keys.pop(NOT_READ, None)
    if keys:
        return list(keys), sample
    if first_fault and layout.format == "jsonl":
        raise InputError(
            f"{layout.name} is not JSON Lines, which has one object on each line. "
            f"{first_fault} If it is a table, give --format csv or --format tsv."
        )
    raise InputError(f"{layout.name} has no texts. {first_fault or 'It is empty.'}")
