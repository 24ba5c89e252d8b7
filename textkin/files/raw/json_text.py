"""Parses JSON as people type it, within the limits on input."""

import json
import math
import re
from collections.abc import Callable
from typing import Any

from textkin.files.cells import TypedFloat, encodable
from textkin_schema import limits

TOO_DEEP = f"the JSON is nested more than {limits.MAX_JSON_DEPTH} deep"
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
# Strings are matched so that what is inside them is left alone.
_COMMENT_OR_LAST_COMMA = re.compile(
    r'("(?:[^"\\]++|\\.)*+"?)|//[^\n]*+|/\*.*?(?:\*/|\Z)|,(?=\s*+[\]}])', re.DOTALL
)


class BadJsonError(Exception):
    """Some JSON cannot be read. The message says why, as the fault of a row."""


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


def parse_json(
    text: str, decode: Callable[[str], Any], place: Callable[[json.JSONDecodeError], str]
) -> Any:
    """Decode a text or raise BadJsonError. `place` says where in the text a syntax error is."""
    try:
        try:
            value = decode(text)
        except json.JSONDecodeError:
            value = decode(_strict_json(text))
    except RecursionError:
        raise BadJsonError(TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise BadJsonError(f"the JSON is not valid at {place(error)}") from None
    except ValueError:
        raise BadJsonError("a number has too many digits") from None
    if text.count("[") + text.count("{") >= limits.MAX_JSON_DEPTH and _is_too_deep(value):
        raise BadJsonError(TOO_DEEP)
    return _mended(value) if _SURROGATE_ESCAPE.search(text) else value


def _strict_json(text: str) -> str:
    """Blank out the comments and the last commas that people type."""
    return _COMMENT_OR_LAST_COMMA.sub(lambda m: m[1] or re.sub(r"[^\n]", " ", m[0]), text)


def _is_too_deep(value: object) -> bool:
    level: list[Any] = [value] if isinstance(value, list | dict) else []
    for _ in range(limits.MAX_JSON_DEPTH):
        if not level:
            break
        children = (c for node in level for c in (node.values() if type(node) is dict else node))
        level = [child for child in children if isinstance(child, list | dict)]
    return bool(level)


def _mended(value: Any) -> Any:
    if isinstance(value, dict):
        return {encodable(key): _mended(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_mended(item) for item in value]
    return encodable(value) if isinstance(value, str) else value
