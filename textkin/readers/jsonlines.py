"""JSON Lines files: one object a line."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from textkin.readers.cells import (
    EXPORT_COLUMNS,
    NOT_READ,
    as_cell,
    encodable,
    past_limit,
    tidy_labels,
)
from textkin.readers.columns import choose_columns
from textkin.readers.source import LINE_TOO_LONG, Encoding, Source
from textkin.schema import limits
from textkin.schema.errors import InputError
from textkin.schema.rows import Layout, ReadOptions, Row

_SAMPLE_ROWS = 500
_MODEL_KEYS = ("labels", "scores", "abstained", "flags")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_TOO_DEEP = f"the JSON is nested more than {limits.MAX_JSON_DEPTH} deep"
_REFUSED_BEFORE = f"the row was refused before; correct it, and remove its {NOT_READ!r}"


class _BadLineError(Exception):
    """The message is the row's fault."""


class _TypedFloat(float):
    """Remembers its spelling, so that the id 1.10 is not the id 1.1."""

    typed: str


def _parse_float(typed: str) -> float | str:
    number = _TypedFloat(typed)
    number.typed = typed
    return number if math.isfinite(number) else typed


def _parse_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise _BadLineError("an object has the same key twice")
    return record


# NaN is how Python programs write a blank cell.
_DECODER = json.JSONDecoder(
    strict=False,
    parse_float=_parse_float,
    parse_constant=lambda name: None if name == "NaN" else name,
    object_pairs_hook=_parse_object,
)


class JsonLinesTable:
    def __init__(
        self, source: Source, encoding: Encoding, options: ReadOptions, need_text: bool
    ) -> None:
        self._source = source
        self._encoding = encoding
        self.label_separator = options.label_separator
        self.header, sample = self._survey()
        self.columns = choose_columns(
            source.name,
            self.header,
            [[record.get(key, "") for key in self.header] for record in sample],
            options,
            need_text=need_text,
            exported=self.header[:2] == EXPORT_COLUMNS[:2],
        )
        self.layout = Layout(
            name=source.name,
            format="jsonl",
            encoding=encoding.name,
            columns=self.columns.names,
            text_column=self.columns.name_of(self.columns.text),
            label_column=self.columns.name_of(self.columns.label),
            id_column=self.columns.name_of(self.columns.id),
        )

    def rows(self) -> Iterator[Row]:
        return (self._row(*record) for record in self._records())

    def rows_with_cells(self) -> Iterator[tuple[Row, list[object]]]:
        for line, record, fault in self._records():
            cells = [record.get(key) for key in self.header]
            if NOT_READ in record:
                cells.append(record[NOT_READ])
            yield self._row(line, record, fault), cells

    def _row(self, line: int, record: dict[str, Any], fault: str | None) -> Row:
        columns, keys = self.columns, self.header
        text, id_, labelled = (
            None if at is None else record.get(keys[at])
            for at in (columns.text, columns.id, columns.label)
        )
        listed = labelled if isinstance(labelled, list) else [labelled]
        if any(isinstance(value, list | dict) for value in (text, id_, *listed)):
            fault = fault or "the text, the id or a label is a list or an object, not a string"
        elif columns.text is not None and keys[columns.text] not in record:
            fault = fault or f"the object has no {keys[columns.text]!r}"
        row = Row(
            line,
            None if columns.text is None else spell(text),
            spell(id_).strip() or None,
            tidy_labels(map(spell, listed)),
            {name: v for name, at in columns.extra.items() if (v := spell(record.get(keys[at])))},
        )
        row.fault = fault or past_limit(row.text, row.id, row.labels)
        return row

    def _records(self) -> Iterator[tuple[int, dict[str, Any], str | None]]:
        number = 0
        for block in self._source.blocks(self._encoding):
            for line in block.lines:
                number += 1
                # Joined files leave a byte-order mark in the middle.
                line = line.strip().strip("\ufeff\x00\x1a\x1e")
                if not line or line.startswith(("#", "//", "```")):
                    continue
                try:
                    record = _parse_line(line)
                except _BadLineError as error:
                    yield number, {NOT_READ: line}, str(error)
                    continue
                if record:
                    yield number, record, _REFUSED_BEFORE if NOT_READ in record else None
            if block.cut is not None:
                number += 1
                yield number, {NOT_READ: block.cut}, LINE_TOO_LONG

    def _survey(self) -> tuple[list[str], list[dict[str, str]]]:
        """Read it all for the keys, since the first label may be on the last line."""
        keys: dict[str, object] = {}
        sample: list[dict[str, str]] = []
        first_fault = None
        size = 0
        for line, record, fault in self._records():
            keys.update(dict.fromkeys(record))
            if len(keys) > limits.MAX_COLUMNS + 1:
                break
            if fault:
                first_fault = first_fault or f"On line {line:,}, {fault}."
            elif len(sample) < _SAMPLE_ROWS and size < limits.MAX_LINE_CHARS:
                sample.append({key: v for key, v in record.items() if isinstance(v, str)})
                size += sum(map(len, sample[-1].values())) + 10 * len(record)
        keys.pop(NOT_READ, None)
        if keys:
            return list(keys), sample
        if first_fault:
            raise InputError(
                f"{self._source.name} is not JSON Lines, which has one object on each line. "
                f"{first_fault} If it is a table, give --format csv or --format tsv."
            )
        raise InputError(f"{self._source.name} is empty. It needs a line for each text.")


def spell(value: object) -> str:
    """A JSON value as the string that a table would hold."""
    return value.typed if isinstance(value, _TypedFloat) else as_cell(value)


def _parse_line(line: str) -> dict[str, Any]:
    try:
        record = _DECODER.decode(line.removesuffix(","))
    except RecursionError:
        raise _BadLineError(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise _BadLineError(f"the JSON is not valid at character {error.pos + 1:,}") from None
    except ValueError:
        raise _BadLineError("a number has too many digits") from None
    if not isinstance(record, dict):
        raise _BadLineError("the line is not a JSON object")
    if line.count("[") + line.count("{") > limits.MAX_JSON_DEPTH and _is_too_deep(record):
        raise _BadLineError(_TOO_DEEP)
    if "scores" in record and "abstained" in record:
        record = {key: value for key, value in record.items() if key not in _MODEL_KEYS}
    if _SURROGATE_ESCAPE.search(line):
        return {encodable(key): _mended(value) for key, value in record.items()}
    return record


def _is_too_deep(record: dict[str, Any]) -> bool:
    level: list[Any] = [record]
    for _ in range(limits.MAX_JSON_DEPTH):
        children = (c for node in level for c in (node.values() if type(node) is dict else node))
        level = [child for child in children if isinstance(child, list | dict)]
    return bool(level)


def _mended(value: object) -> object:
    if isinstance(value, dict):
        return {encodable(key): _mended(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_mended(item) for item in value]
    return encodable(value) if isinstance(value, str) else value
