"""Reads a whole JSON document, in the shapes that programs and research data give a table."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from textkin.files.cells import NOT_READ, fold, spell
from textkin.files.guess.columns import count_known_names
from textkin.files.guess.header import SPLIT_NAMES
from textkin.files.raw.json_text import DECODER, BadJsonError, parse_json
from textkin.files.raw.text_file import TextFile
from textkin.files.read.grid import GridTable, table_of_rows
from textkin.files.read.keyed import Keyed, KeyedTable, keyed_table, without_predictions
from textkin.files.read.table import ReadRequest
from textkin_schema import limits
from textkin_schema.errors import InputError
from textkin_schema.rows import ReadOptions

logger = logging.getLogger(__name__)

_GAP = re.compile(r"(?:[\s\ufeff\x00\x1a]|```\w*)*+")
_WRAPPERS = {"data", "rows", "records", "items", "results", "examples", "texts", "documents"}


def read(request: ReadRequest) -> KeyedTable | GridTable:
    options, need_text = request.options, request.need_text
    layout = request.text.layout("json", unit="record")
    items = _Shapes(layout.name, options).items_of(_parse(request.text))
    if items and all(isinstance(item, list) for item in items):
        rows = [list(map(spell, item)) for item in items]
        return table_of_rows(
            layout, lambda: ((n, row, None) for n, row in enumerate(rows, 1)), options, need_text
        )

    def records() -> Iterator[Keyed]:
        for number, item in enumerate(items, 1):
            if isinstance(item, dict):
                yield number, without_predictions(item), None
            elif isinstance(item, list):
                yield number, {NOT_READ: item}, "the record is a list, not an object"
            else:
                yield number, {"text": item}, None

    return keyed_table(layout, records, options, need_text)


def _parse(text: TextFile) -> object:
    size = 0
    for chunk in text.file.chunks():
        size += len(chunk)
        if size > limits.MAX_DOCUMENT_BYTES:
            raise InputError(
                f"{text.name} is one JSON document of more than {limits.MAX_DOCUMENT_BYTES:,} "
                "bytes. Save it as JSON Lines; jq -c '.[]' does that for a list."
            )
    document = b"".join(text.file.chunks()).decode(text.encoding, text.errors)
    try:
        return parse_json(
            document, _decode, lambda at: f"line {at.lineno:,}, character {at.colno:,}"
        )
    except BadJsonError as fault:
        raise InputError(f"In {text.name}, {fault}. Mend it, or name another --format.") from None


def _decode(document: str) -> object:
    """jq writes several values one after another, and those count as a list."""
    values, at = [], 0
    while (gap := _GAP.match(document, at)) and gap.end() < len(document):
        value, at = DECODER.raw_decode(document, gap.end())
        values.append(value)
    return values[0] if len(values) == 1 else values


@dataclass(frozen=True)
class _Shapes:
    """The shapes of a document decide where its records are."""

    _file: str
    _options: ReadOptions

    def items_of(self, value: object) -> list[Any]:
        if isinstance(value, list):
            return value
        if not isinstance(value, dict):
            raise InputError(f"{self._file} holds no list of texts. Name another --format.")
        if not value:
            return []
        if isinstance(value.get("columns"), list) and _all(value.get("data"), list):
            return [value["columns"], *value["data"]]  # pandas calls this orient="split".
        if self._has_column_names(value):
            if all(_is_column(column) for column in value.values()):
                return self._from_columns(value)
            if not any(_holds_records(part) for part in value.values()):
                return [value]
        return self._from_parts(value)

    def _from_parts(self, value: dict[str, Any]) -> list[Any]:
        parts = list(value.values())
        names = set(map(fold, value))
        are_records = _all(parts, dict) and not any(map(_holds_records, parts))
        if are_records and not names & (_WRAPPERS | SPLIT_NAMES) and not _is_wrapper(parts[0]):
            return [_with_id(key, record) for key, record in value.items()]
        groups = {
            key: part for key, part in value.items() if part and isinstance(part, list | dict)
        }
        if not groups:
            by_id = _all(parts, str) and all(re.search(r"\d", key) for key in value)
            return [{"id": key, "text": text} for key, text in value.items()] if by_id else [value]
        if names <= SPLIT_NAMES | {"unlabeled", "unlabelled"}:
            return self._grouped(groups, "split")
        wrapped = [key for key in groups if fold(key) in _WRAPPERS]
        wrapped = wrapped or [key for key in groups if _holds_records(groups[key])]
        if len(wrapped) == 1 or len(groups) == 1:
            key = (wrapped or list(groups))[0]
            if len(groups) > 1:
                logger.info("The records of %s are those under %r.", self._file, key)
            return self.items_of(groups[key])
        if wrapped:
            return self._grouped({key: groups[key] for key in wrapped}, "group")
        return self._grouped(groups, "label") if _all(parts, list) else [value]

    def _has_column_names(self, value: dict[str, Any]) -> bool:
        """One usual name among many lists of other lengths is a class, such as "question"."""
        known = count_known_names(list(value), self._options)
        lengths = {len(part) if isinstance(part, list) else None for part in value.values()}
        return known > 1 or "text" in map(fold, value) or (known == 1 and lengths == {None})

    def _from_columns(self, columns: dict[str, Any]) -> list[Any]:
        if _all(list(columns.values()), dict):  # pandas writes this by default.
            index = dict.fromkeys(key for column in columns.values() for key in column)
            return [{name: column.get(key) for name, column in columns.items()} for key in index]
        if not _all(list(columns.values()), list) or len(set(map(len, columns.values()))) > 1:
            lengths = ", ".join(f"{name!r} {len(c):,}" for name, c in list(columns.items())[:10])
            raise InputError(f"The columns of {self._file} differ in length: {lengths}.")
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _grouped(self, groups: dict[str, Any], column: str) -> list[Any]:
        if all(_all(group, list) for group in groups.values()):
            first, *others = groups.values()
            if count_known_names(list(map(spell, first[0])), self._options) > 1 and all(
                group[0] == first[0] for group in others
            ):
                below = ([*row, name] for name, group in groups.items() for row in group[1:])
                return [[*first[0], column], *below]
            return [[*row, name] for name, group in groups.items() for row in group]
        members = [
            (name, item if isinstance(item, dict) else {"text": item})
            for name, group in groups.items()
            for item in self.items_of(group)
        ]
        ids = [spell(record["id"]) for _, record in members if record.get("id") is not None]
        restart = len(set(ids)) < len(ids)
        if restart:
            logger.info("The ids of %s restart, so each has its %s in front.", self._file, column)
        for name, record in members:
            record.setdefault(column, name)
            if restart and record.get("id") is not None:
                record["id"] = f"{name}/{spell(record['id'])}"
        return [record for _, record in members]


def _all(values: object, kind: type) -> bool:
    return isinstance(values, list) and all(isinstance(value, kind) for value in values)


def _holds_records(value: object) -> bool:
    items = list(value.values()) if isinstance(value, dict) else value
    return bool(items) and _all(items, dict)


def _is_wrapper(value: dict[str, Any]) -> bool:
    return any(fold(key) in _WRAPPERS and _holds_records(part) for key, part in value.items())


def _is_column(value: object) -> bool:
    return isinstance(value, list | dict) and not _holds_records(value)


def _with_id(key: str, record: dict[str, Any]) -> dict[str, Any]:
    return record if "id" in map(fold, record) else {"id": key, **record}
