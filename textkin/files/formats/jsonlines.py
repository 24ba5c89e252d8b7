"""JSON Lines files, and the checks that every JSON record goes through."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from textkin.files.cells import NOT_READ, encodable
from textkin.files.raw.input_file import LINE_TOO_LONG, Charset, InputFile
from textkin.files.read.keyed import Keyed
from textkin.files.typed import TypedFloat
from textkin_schema import limits

TOO_DEEP = f"the JSON is nested more than {limits.MAX_JSON_DEPTH} deep"
SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
# Strings are matched so that what is inside them is left alone.
_COMMENT_OR_LAST_COMMA = re.compile(
    r'("(?:[^"\\]++|\\.)*+"?)|//[^\n]*+|/\*.*?(?:\*/|\Z)|,(?=\s*+[\]}])', re.DOTALL
)
_MODEL_KEYS = ("labels", "scores", "abstained", "flags", "runners_up", "novelty")


class BadJsonError(Exception):
    """The message is the row's fault."""


def _parse_float(typed: str) -> float | str:
    number = TypedFloat(typed)
    number.typed = typed
    return number if math.isfinite(number) else typed


def _parse_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise BadJsonError("an object has the same key twice")
    return record


# NaN is how Python programs write a blank cell.
DECODER = json.JSONDecoder(
    strict=False,
    parse_float=_parse_float,
    parse_constant=lambda name: None if name == "NaN" else name,
    object_pairs_hook=_parse_object,
)


def read_json_lines(source: InputFile, encoding: Charset) -> Iterator[Keyed]:
    number = 0
    for block in source.blocks(encoding):
        for line in block.lines:
            number += 1
            # Joined files leave a byte-order mark in the middle.
            line = line.strip().strip("\ufeff\x00\x1a\x1e")
            if not line or line.startswith(("#", "//", "```")):
                continue
            try:
                if record := _parse_line(line):
                    yield number, record, None
            except BadJsonError as error:
                yield number, {NOT_READ: line}, str(error)
        if block.cut is not None:
            number += 1
            yield number, {NOT_READ: block.cut}, LINE_TOO_LONG


def strict_json(text: str) -> str:
    """Blank out the comments and the last commas that people type."""
    return _COMMENT_OR_LAST_COMMA.sub(lambda m: m[1] or re.sub(r"[^\n]", " ", m[0]), text)


def without_guesses(record: dict[str, Any]) -> dict[str, Any]:
    """In one of our predictions, `labels` is the model's answer and not a person's."""
    if "scores" in record and "abstained" in record:
        return {key: value for key, value in record.items() if key not in _MODEL_KEYS}
    return record


def is_too_deep(value: object) -> bool:
    level: list[Any] = [value] if isinstance(value, list | dict) else []
    for _ in range(limits.MAX_JSON_DEPTH):
        if not level:
            break
        children = (c for node in level for c in (node.values() if type(node) is dict else node))
        level = [child for child in children if isinstance(child, list | dict)]
    return bool(level)


def mended(value: Any) -> Any:
    if isinstance(value, dict):
        return {encodable(key): mended(item) for key, item in value.items()}
    if isinstance(value, list):
        return [mended(item) for item in value]
    return encodable(value) if isinstance(value, str) else value


def _parse_line(line: str) -> dict[str, Any]:
    try:
        try:
            record = DECODER.decode(line.removesuffix(","))
        except json.JSONDecodeError:
            record = DECODER.decode(strict_json(line).rstrip().removesuffix(","))
    except RecursionError:
        raise BadJsonError(TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise BadJsonError(f"the JSON is not valid at character {error.pos + 1:,}") from None
    except ValueError:
        raise BadJsonError("a number has too many digits") from None
    if isinstance(record, str):
        record = {"text": record}
    if not isinstance(record, dict):
        raise BadJsonError("the line is not a JSON object")
    if line.count("[") + line.count("{") > limits.MAX_JSON_DEPTH and is_too_deep(record):
        raise BadJsonError(TOO_DEEP)
    return without_guesses(mended(record) if SURROGATE_ESCAPE.search(line) else record)
