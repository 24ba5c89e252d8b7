"""Encodes any Neo4j property as JSON, and decodes it again.

No property can be a map, so an object such as {"date": "2031-05-17"} stands for what JSON lacks.
"""

import math
from collections.abc import Callable
from typing import Any

import pytz  # type: ignore[import-untyped]
from neo4j.spatial import CartesianPoint, Point, WGS84Point
from neo4j.time import Date, DateTime, Duration, Time

_POINTS = {7203: CartesianPoint, 9157: CartesianPoint, 4326: WGS84Point, 4979: WGS84Point}


def spell(value: Any, attachment: bytearray) -> Any:
    """Encode a property. Bytes are appended to `attachment`, and encoded as their range in it."""
    if type(value) in (str, int, bool):
        return value
    match value:
        case float():
            return value if math.isfinite(value) else {"float": repr(value)}
        case list():
            return [spell(item, attachment) for item in value]
        case bytes() | bytearray():
            attachment += value
            return {"bytes": [len(attachment) - len(value), len(attachment)]}
        case Point():
            return {"point": [value.srid, *value]}
        case DateTime():
            return {"datetime": [value.iso_format(), getattr(value.tzinfo, "zone", None)]}
        case Date():
            return {"date": value.iso_format()}
        case Time():
            return {"time": value.iso_format()}
        case Duration():
            return {"duration": list(value)}
    raise ValueError(f"a property has the type {type(value).__name__}")


def read(spelt: Any, attachment: bytes) -> Any:
    """Decode a property, and raise ValueError for anything that Neo4j could not store."""
    if type(spelt) is not list:
        return _read_single(spelt, attachment)
    items = [_read_single(item, attachment) for item in spelt]
    kinds = set(map(type, items))
    if len(kinds) > 1 or bytes in kinds:
        raise ValueError("a list holds values that cannot be stored together")
    return items


def _read_single(spelt: Any, attachment: bytes) -> Any:
    kind = type(spelt)
    if kind in (float, bool) or (kind is int and -(2**63) <= spelt < 2**63):
        return spelt
    if kind is str:
        spelt.encode()  # JSON can carry half a surrogate pair, which Bolt cannot.
        return spelt
    try:
        ((tag, content),) = spelt.items()
        return _slice(attachment, *content) if tag == "bytes" else _READERS[tag](content)
    except (AttributeError, LookupError, TypeError, ArithmeticError) as error:
        raise ValueError(f"{spelt!r:.60} is no property value") from error


def _slice(attachment: bytes, start: int, end: int) -> bytes:
    if not 0 <= start <= end <= len(attachment):
        raise ValueError("some bytes are missing")
    return attachment[start:end]


def _read_datetime(content: list[Any]) -> DateTime:
    written, zone = content
    moment = DateTime.from_iso_format(written)
    return moment.as_timezone(pytz.timezone(zone)) if zone else moment


def _read_duration(content: list[int]) -> Duration:
    months, days, seconds, nanoseconds = content
    return Duration(months=months, days=days, seconds=seconds, nanoseconds=nanoseconds)


_READERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "date": Date.from_iso_format,
    "time": Time.from_iso_format,
    "datetime": _read_datetime,
    "duration": _read_duration,
    "point": lambda content: _POINTS[content[0]](content[1:]),
}
