"""Makes a table of rows that are objects with keys: JSON, Parquet, or Python's dictionaries."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, Self

from textkin.files.cells import EXPORT_COLUMNS, NESTED_FAULT, NOT_READ, past_limit, spell
from textkin.files.guess.columns import Columns, choose_columns, distinct_names, join_text
from textkin.files.read.labelling import Labelling, find_labelling
from textkin.files.read.nested import Keyed, KeyedRecords, flattened
from textkin.files.read.tools import NESTINGS
from textkin_schema import limits
from textkin_schema.errors import InputError
from textkin_schema.rows import Layout, ReadOptions, Row

__all__ = ["Keyed", "KeyedTable", "keyed_table", "without_predictions"]

_REFUSED_BEFORE = f"the row was refused before; correct it, and remove its {NOT_READ!r}"
_SAMPLE_ROWS = 500
_MODEL_KEYS = ("labels", "scores", "abstained", "flags", "runners_up", "novelty")


@dataclass(frozen=True)
class KeyedTable:
    """A keyed table has rows that name their values, and so need not all have the same ones."""

    layout: Layout
    columns: Columns
    header: list[str]
    labelling: Labelling
    records: KeyedRecords

    def knowing(self, labels: Collection[str]) -> Self:
        return replace(self, labelling=replace(self.labelling, known=labels))

    def rows(self) -> Iterator[Row]:
        return map(itemgetter(0), self.rows_with_cells())

    def rows_with_cells(self) -> Iterator[tuple[Row, list[object]]]:
        return self.labelling.fill(self._unlabelled())

    def _unlabelled(self) -> Iterator[tuple[Row, list[object]]]:
        for line, record, fault in self.records():
            cells = [record.get(key) for key in self.header]
            if record.get(NOT_READ) is not None:
                cells.append(record[NOT_READ])
            yield self._row(line, record, fault), cells

    def _row(self, line: int, record: dict[str, Any], fault: str | None) -> Row:
        columns, keys = self.columns, self.header
        parts = [record.get(keys[at]) for at in columns.texts]
        id_ = None if columns.id is None else record.get(keys[columns.id])
        if record.get(NOT_READ) is not None:
            fault = fault or _REFUSED_BEFORE
        elif any(isinstance(value, list | dict) for value in (*parts, id_)):
            fault = fault or NESTED_FAULT
        elif parts and not any(keys[at] in record for at in columns.texts):
            fault = fault or f"the object has no {keys[columns.texts[0]]!r}"

        text = (
            join_text(map(spell, parts)) if len(parts) > 1 else spell(parts[0]) if parts else None
        )
        extra = {
            name: v for name, at in columns.extra.items() if (v := spell(record.get(keys[at])))
        }
        if sum(map(len, extra.values())) > limits.MAX_LINE_CHARS:
            fault = fault or f"the row is longer than {limits.MAX_LINE_CHARS:,} characters"
        row = Row(line, text, spell(id_).strip() or None, (), {**extra})
        row.fault = fault or past_limit(row.text, row.id, ())
        return row


def keyed_table(
    layout: Layout,
    records: KeyedRecords,
    options: ReadOptions,
    need_text: bool,
    header: list[str] | None = None,
) -> KeyedTable:
    """Make a table of the records. A source that has columns gives their names as `header`."""
    first = next((record for _, record, fault in records() if not fault), {})
    if nesting := next((one for one in NESTINGS if one.fits(first)), None):
        records, header = flattened(layout.name, nesting, records, options), None
    keys, sample = _survey(layout, records(), header)
    rows = [[record.get(key, "") for key in keys] for record in sample]
    exported = keys[:2] == EXPORT_COLUMNS[:2]

    def values() -> Iterator[list[object]]:
        sound = (record for _, record, fault in records() if not (fault or record.get(NOT_READ)))
        return (list(map(record.get, keys)) for record in sound)

    def choose(how: ReadOptions) -> Columns:
        return choose_columns(layout.name, keys, rows, how, need_text=need_text, exported=exported)

    labelling = find_labelling(layout, distinct_names(keys), values, options, choose)
    return KeyedTable(labelling.layout, labelling.columns, keys, labelling, records)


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
