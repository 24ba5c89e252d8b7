"""The table of file formats. Importing it loads no reader, writer or library."""

from dataclasses import dataclass
from pathlib import PurePath


@dataclass(frozen=True)
class Format:
    """One file format. Its reader and writer are named as "module:function" in this package."""

    #: What `--format` calls it.
    name: str
    #: What the pages call it.
    title: str
    #: File endings without the dot, the usual one first.
    endings: tuple[str, ...]
    reader: str
    writer: str | None = None
    #: A pattern for the first bytes, which only a binary format has.
    signature: bytes | None = None


_ALL = [
    Format("csv", "CSV", ("csv",), "delimited:DelimitedTable", "delimited:write"),
    Format("tsv", "TSV", ("tsv", "tab"), "delimited:DelimitedTable", "delimited:write"),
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
BY_ENDING = {ending: format_ for format_ in _ALL for ending in format_.endings}


def format_of_ending(path: str | PurePath) -> str | None:
    """The name of the format that a path's ending stands for, with or without .gz."""
    found = BY_ENDING.get(PurePath(str(path).lower().removesuffix(".gz")).suffix[1:])
    return found.name if found else None
