"""Keeps rows that are slow to read in a temporary file, since a job goes over them many times."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

from textkin.files.raw.input_file import copy_of
from textkin.files.raw.records import Record, Records
from textkin.files.typed import SheetCell


def spool_records(name: str, records: Iterable[Record], stack: ExitStack) -> Records:
    def lines() -> Iterator[bytes]:
        for line, cells, fault in records:
            kept = [(c, c.value, c.number_format) if isinstance(c, SheetCell) else c for c in cells]
            yield json.dumps([line, kept, fault]).encode() + b"\n"

    path = copy_of(name, lines(), stack).path

    def read() -> Iterator[Record]:
        with path.open("rb") as file:
            for line, cells, fault in map(json.loads, file):
                yield line, [c if isinstance(c, str) else SheetCell.of(*c) for c in cells], fault

    return read
