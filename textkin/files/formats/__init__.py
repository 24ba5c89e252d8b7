"""Lists the file formats. Importing the list loads no reader, writer or library.

A new format is one module in this package and one line below. Its reader takes a `ReadRequest` and
returns a `Table`, and its writer takes `Contents` and a `Sink`. jsonlines.py is a short example.
"""

from dataclasses import dataclass
from pathlib import PurePath
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class Format:
    """A format names its reader and its writer as "module:function" in this package."""

    name: str
    #: The pages show this title, while `--format` takes the name.
    title: str
    #: The endings have no dot, and the usual one comes first.
    endings: tuple[str, ...]
    reader: str
    writer: str | None = None
    #: A binary format is known by this pattern of its first bytes.
    signature: bytes | None = None


_OPEN_DOCUMENT = rb"PK\x03\x04.{26}mimetype"
_ALL = [
    Format("csv", "CSV", ("csv",), "delimited:read", "delimited:write"),
    Format("tsv", "TSV", ("tsv", "tab"), "delimited:read", "delimited:write"),
    Format("xls", "Excel 97", ("xls",), "workbook:read", signature=rb"\xd0\xcf\x11\xe0"),
    # An OpenDocument file is a zip archive too, so it must be tried before xlsx.
    Format("ods", "OpenDocument", ("ods",), "workbook:read", signature=_OPEN_DOCUMENT),
    Format("xlsx", "Excel", ("xlsx", "xlsm"), "workbook:read", "workbook:write", rb"PK\x03\x04"),
    Format("json", "JSON", ("json",), "json_document:read"),
    Format("jsonl", "JSON Lines", ("jsonl", "ndjson"), "jsonlines:read", "jsonlines:write"),
    Format(
        "parquet", "Parquet", ("parquet", "pq"), "parquet:read", "parquet:write", rb"PAR1[\0-\x1f]"
    ),
    Format("lines", "plain text", (), "lines:read"),
    Format("fasttext", "fastText", (), "lines:read_fasttext"),
]
FORMATS = {format_.name: format_ for format_ in _ALL}
BY_ENDING = {ending: format_.name for format_ in _ALL for ending in format_.endings}


def format_of_ending(path: str | PurePath) -> str | None:
    """Name the format that a path's ending stands for, with or without .gz."""
    return BY_ENDING.get(PurePath(str(path).lower().removesuffix(".gz")).suffix[1:])


def load(function: str) -> Any:
    """Import a reader or a writer. Each waits until it is needed, as some libraries are slow."""
    return resolve_name(f"{__name__}.{function}")
