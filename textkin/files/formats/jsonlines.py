"""Reads and writes JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

from textkin.files.cells import NOT_READ
from textkin.files.raw.json_text import DECODER, BadJsonError, parse_json
from textkin.files.raw.text_file import TextFile
from textkin.files.read.keyed import Keyed, KeyedTable, keyed_table, without_predictions
from textkin.files.read.table import ReadRequest
from textkin.files.write.contents import Contents, Sink

# Programs that split at every Unicode line end would cut a record at these characters.
_BREAKS = re.compile("[\x85\u2028\u2029]")


def read(request: ReadRequest) -> KeyedTable:
    text = request.text
    layout = text.layout("jsonl")
    return keyed_table(layout, lambda: records_in(text), request.options, request.need_text)


def write(contents: Contents, sink: Sink) -> None:
    lines = map(json.JSONEncoder(ensure_ascii=False, default=str).encode, contents.records())
    sink.write_lines(_BREAKS.sub(lambda m: f"\\u{ord(m[0]):04x}", line) + "\n" for line in lines)


def records_in(text: TextFile) -> Iterator[Keyed]:
    for number, line, fault in text.lines():
        if fault:
            yield number, {NOT_READ: line}, fault
            continue
        # Joined files leave a byte-order mark in the middle.
        line = line.strip().strip("\ufeff\x00\x1a\x1e")
        if not line or line.startswith(("#", "//", "```")):
            continue
        try:
            if record := without_predictions(parse_json(line, _decode_line, _place)):
                yield number, record, None
        except BadJsonError as error:
            yield number, {NOT_READ: line}, str(error)


def _decode_line(line: str) -> dict[str, Any]:
    record = DECODER.decode(line.rstrip().removesuffix(","))
    if isinstance(record, str):
        return {"text": record}
    if not isinstance(record, dict):
        raise BadJsonError("the line is not a JSON object")
    return record


def _place(error: json.JSONDecodeError) -> str:
    return f"character {error.pos + 1:,}"
