"""Spells values in cells and names, so that 7 is "7" in every format.

Each rule sits beside its inverse.
"""

import ast
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from typing import Self

from textkin_schema import limits

PREDICTED_LABEL = "predicted_label"
PREDICTED_SCORE = "predicted_score"
PREDICTED_ABSTAINED = "predicted_abstained"
SUGGESTED_CLUSTER, SUGGESTED_SIZE = "suggested_cluster", "suggested_cluster_size"
LABEL_SEPARATOR = "|"
EXPORT_COLUMNS = ["id", "text", "labels"]
#: A refused row has this score in a table, and this key in JSON Lines. Writing makes the row
#: well-formed, so without a mark its shifted cells would be believed the next time.
NOT_READ = "not_read"
FLAGS_FAULT = "the labels are a list of 0s and 1s; list the names or numbers of those that apply"
NESTED_FAULT = "the text, the id or a label is a list or an object, not a string"
#: R, Python, databases and spreadsheets write these where they have no value.
MISSING_MARKS = frozenset(
    [
        *("NA", "<NA>", "N/A", "n/a", "NaN", "nan", "NAN", "NaT", "None"),
        *("NULL", "null", "\\N", "(null)", "(NULL)", "[NULL]", "<null>", "(blank)"),
        *("#N/A", "#NA", "#NV", "#NULL!", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!"),
    ]
)

_FORMULA = re.compile(r"""'*(?:[\t\r]|["\s]*[=+\-@])""")
_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")
_LIST = re.compile(r"""\[(?:["'].*["']|[\d, ]*)\]""", re.DOTALL)
_TUPLE_OR_SET = re.compile(r"\('.*',?\)|\{'.*'\}", re.DOTALL)
_NESTED = re.compile(r"""\[?\{["']\w+["']:.*[\]}]|\[(?:\[|null|None|array\().*\]""", re.DOTALL)
_FLAGS = re.compile(r"\[[01](?:\.0?)?(?:[,\s]++[01](?:\.0?)?){2,}+\]")
_ASIDE = " (source)"
_RESERVED = re.compile(
    rf"(?:id|text|labels?|scores|abstained|flags|runners_up|novelty|{NOT_READ})"
    rf"(?:{re.escape(_ASIDE)})*",
    re.IGNORECASE,
)
# Only the ranks of `--top` count, so that a user's own `predicted_label_2024` is kept.
_RANK = r"_(?:[2-9]|[1-9][0-9]|100)"
_ANSWER = rf"(?:{PREDICTED_LABEL}|{PREDICTED_SCORE})(?:{_RANK})?|{PREDICTED_ABSTAINED}"
_ADDED = re.compile(rf"(?:.+:)?(?:{_ANSWER})")

# A float of this size may have lost digits already, and must not pass for an exact number.
_EXACT_BELOW = 2**53


def fold(name: str) -> str:
    """Drop a name's case, its stray spaces and the choice between space, - and _."""
    return re.sub(r"[\s\-_]+", "_", name.replace("\ufeff", "").strip().casefold())


def is_added(name: str) -> bool:
    return bool(_ADDED.fullmatch(fold(name))) or fold(name) in (SUGGESTED_CLUSTER, SUGGESTED_SIZE)


def added_name(target: str, name: str) -> str:
    """Name a column of answers. Those for a further label column begin with its name."""
    return f"{target}:{name}" if target else name


def guard_formula(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unguard_formula(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and guard_formula(cell[1:]) == cell else cell


def set_aside(name: str) -> str:
    """Rename a further column that would clash with a field of ours."""
    return name + _ASIDE if _RESERVED.fullmatch(name) else name


def take_back(name: str) -> str:
    return name.removesuffix(_ASIDE) if _RESERVED.fullmatch(name) else name


def join_labels(labels: Sequence[str], separator: str, fragile: Set[str] = frozenset()) -> str:
    """Join labels, as a JSON list if one is `fragile` or the separator would not give them back."""
    cell = (separator or LABEL_SEPARATOR).join(labels)
    comes_back = not separator or split_labels(cell, separator) == tuple(labels)
    if comes_back and fragile.isdisjoint(labels):
        return cell
    return json.dumps(list(labels), ensure_ascii=False)


def split_labels(cell: str, separator: str) -> tuple[str, ...]:
    if not separator:
        return tidy_labels([cell])
    if isinstance(value := structure_in(cell), str):
        return tidy_labels(cell.split(separator))
    return listed_labels(value) or ()


def listed_labels(value: object) -> tuple[str, ...] | None:
    """Take the labels from a value that needs no splitting, or return None if it holds others."""
    labels: list[object] = []
    for item in value if isinstance(value, list) else [value]:
        # Label Studio writes these two objects. A taxonomy has the path to each class.
        if isinstance(item, dict) and isinstance(item.get("choices"), list):
            labels += item["choices"]
        elif isinstance(item, dict) and isinstance(paths := item.get("taxonomy"), list):
            labels += (" > ".join(map(spell, p)) if isinstance(p, list) else p for p in paths)
        else:
            labels.append(item)
    if any(isinstance(label, list | dict) for label in labels):
        return None
    return tidy_labels(encodable(spell(label)) for label in labels)


def are_flags(cell: str) -> bool:
    """A one-hot list such as [0, 1, 0] would give every text the two labels 0 and 1."""
    return _FLAGS.fullmatch(cell) is not None


def structure_in(value: object) -> object:
    """Parse a cell that spells a list or an object, as JSON or pandas does. Leave any other."""
    if not isinstance(value, str) or value[:1] not in "[({":
        return value
    if _NESTED.fullmatch(value):
        cell = re.sub(r"array\((\[[^()]*\]),\s+dtype=object\)", r"\1", value)
    elif _LIST.fullmatch(value) or _TUPLE_OR_SET.fullmatch(value):
        cell = f"[{value[1:-1]}]"
    else:
        return value
    if cell.count(",") > 10 * limits.MAX_LABELS_PER_TEXT:
        return value
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if parse is ast.literal_eval:
                cell = re.sub(r"(?<=['\]}])\s+(?=['\[{])", ", ", cell)  # NumPy leaves commas out.
            return plain(parse(cell))
    return value


def tidy_labels(labels: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, labels))))


def encodable(text: str) -> str:
    """Replace half a surrogate pair, as a tool that cuts an emoji in two leaves it."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def past_limit(text: str | None, id_: str | None, labels: Sequence[str]) -> str | None:
    """Return the fault of a row whose values are too long to store."""
    if text and len(text) > limits.MAX_TEXT_CHARS:
        return f"the text is longer than {limits.MAX_TEXT_CHARS:,} characters"
    if id_ and len(id_) > limits.MAX_ID_CHARS:
        return f"the id is longer than {limits.MAX_ID_CHARS:,} characters"
    if len(labels) > limits.MAX_LABELS_PER_TEXT:
        return f"the row has more than {limits.MAX_LABELS_PER_TEXT:,} labels"
    if labels and max(map(len, labels)) > limits.MAX_LABEL_CHARS:
        return f"a label is longer than {limits.MAX_LABEL_CHARS:,} characters"
    return None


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
