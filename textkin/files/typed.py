"""Turns the values of formats that have types into strings, so that 7 is "7" in all of them."""

import json
import math
from collections.abc import Mapping, Sequence
from datetime import datetime, time
from decimal import Decimal
from typing import Self

from textkin_schema import limits

# A float of this size may have lost digits already, and must not pass for an exact number.
_EXACT_BELOW = 2**53


class TypedFloat(float):
    """A typed float remembers its spelling, so that the id 1.10 is not the id 1.1."""

    typed: str


class SheetCell(str):
    """A sheet cell reads as a string, and keeps the number and the format to write back."""

    value: float
    number_format: str

    @classmethod
    def of(cls, shown: str, value: float, number_format: str) -> Self:
        cell = cls(shown)
        cell.value, cell.number_format = value, number_format
        return cell


def spell(value: object) -> str:
    """Turn a JSON value into the string that a table would hold."""
    return value.typed if isinstance(value, TypedFloat) else as_cell(value)


def as_cell(value: object) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def plain(value: object, depth: int = 0) -> object:
    """Turn a value from Python, NumPy, Arrow or a spreadsheet into one that JSON can hold."""
    if value is None or isinstance(value, str | int) or depth > limits.MAX_JSON_DEPTH:
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, set | frozenset):
        return sorted((plain(item, depth + 1) for item in value), key=str)
    if hasattr(value, "tolist"):
        return plain(value.tolist(), depth + 1)
    return _plain_scalar(value)


def with_names(
    record: dict[str, object], classes: Mapping[str, Sequence[str]]
) -> dict[str, object]:
    """Name the numbers in a Hugging Face dataset's ClassLabel columns, where -1 is no label."""

    def named(value: object, names: Sequence[str]) -> object:
        if isinstance(value, list):
            return [named(item, names) for item in value if item != -1]
        if isinstance(value, int) and -1 <= value < len(names):
            return names[value] if value >= 0 else None
        return value

    return record | {
        key: named(record[key], names) for key, names in classes.items() if key in record
    }


def _plain_scalar(value: object) -> object:
    if type(value).__name__ in ("NAType", "NaTType"):  # pandas has two blanks of its own.
        return None
    if isinstance(value, float):
        if not math.isfinite(value):
            return None if math.isnan(value) else str(value)
        # One blank cell is enough for pandas to make floats of a column of whole numbers.
        return int(value) if value.is_integer() and abs(value) < _EXACT_BELOW else value
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, datetime) and value.tzinfo is None and value.time() == time.min:
        return value.date().isoformat()
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:  # The bytes are a picture or a sound.
            return None
    return str(value)
