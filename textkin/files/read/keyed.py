"""A table whose rows are objects with keys: JSON, Parquet, or Python's dictionaries."""

from collections.abc import Callable, Iterator
from typing import Any

from textkin.files.cells import (
    EXPORT_COLUMNS,
    FLAGS_FAULT,
    LABEL_SEPARATOR,
    NOT_READ,
    are_flags,
    past_limit,
    split_labels,
    tidy_labels,
)
from textkin.files.guess.columns import choose_columns, join_text
from textkin.files.typed import spell
from textkin_schema import limits
from textkin_schema.errors import InputError
from textkin_schema.rows import Layout, ReadOptions, Row

#: The line's or record's number, its values, and the fault if there is one.
Keyed = tuple[int, dict[str, Any], str | None]

REFUSED_BEFORE = f"the row was refused before; correct it, and remove its {NOT_READ!r}"
_SAMPLE_ROWS = 500


class KeyedTable:
    def __init__(
        self,
        layout: Layout,
        records: Callable[[], Iterator[Keyed]],
        options: ReadOptions,
        need_text: bool,
        header: list[str] | None = None,
    ) -> None:
        """A `header` is for a source that has columns."""
        self._records = records
        given = options.label_separator
        self.label_separator = LABEL_SEPARATOR if given is None else given
        self.header, sample = self._survey(layout, header)
        self.columns = choose_columns(
            layout.name,
            self.header,
            [[record.get(key, "") for key in self.header] for record in sample],
            options,
            need_text=need_text,
            exported=self.header[:2] == EXPORT_COLUMNS[:2],
        )
        self.layout = self.columns.added_to(layout)

    def rows(self) -> Iterator[Row]:
        return (self._row(*record) for record in self._records())

    def rows_with_cells(self) -> Iterator[tuple[Row, list[object]]]:
        for line, record, fault in self._records():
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
            fault = fault or REFUSED_BEFORE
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

    def _survey(
        self, layout: Layout, header: list[str] | None
    ) -> tuple[list[str], list[dict[str, str]]]:
        """With no header, read it all for the keys: the first label may be on the last line."""
        keys = dict.fromkeys(header or [])
        sample: list[dict[str, str]] = []
        first_fault = None
        size = 0
        for line, record, fault in self._records():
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
