"""Tells formats apart, by the user's word, the first bytes and the file's ending."""

import re
from pathlib import PurePath

from textkin.readers.source import Encoding, Source
from textkin.schema.errors import InputError

_ENDINGS = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_SAVE_AS = "Save it as CSV, TSV or JSON Lines."
_UNPACK = "Unpack it first, or pack it with gzip."

# Formats that are recognised but have no reader: what each is, and what to do instead.
_BINARY = {
    rb"PK\x03\x04": ("a spreadsheet (xlsx, ods) or a zip archive", _SAVE_AS),
    rb"\xd0\xcf\x11\xe0": ("an Excel workbook", _SAVE_AS),
    rb"PAR1[\x00-\x1f]": ("a Parquet file", _SAVE_AS),
    rb"ARROW1\x00": ("an Arrow file", _SAVE_AS),
    rb"SQLite format 3\x00": ("an SQLite database", _SAVE_AS),
    rb"%PDF-|\x89PNG|\xff\xd8\xff": ("a PDF or an image", "Name a file of texts."),
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|\x1f\x8b": ("an archive", _UNPACK),
    rb"(?s).{257}ustar[\x00 ]": ("a tar archive", "Unpack it, and name a file in it."),
}
_TEXTUAL = {
    r'\[\s*(?:\{|\]\s*$)|\[\s*["\[][^\n]*,\s|\{[ \t]*[\r\n]': (
        "one JSON document",
        "Save it as JSON Lines, with one object on each line; jq -c '.[]' does that for a list.",
    ),
    r"__label__|[^\n]*\t__label__": ("in fastText's format", _SAVE_AS),
    r"(?i)<\?xml|<!doctype html|<html": ("XML or HTML", _SAVE_AS),
}


def format_of_ending(path: str | PurePath) -> str | None:
    return _ENDINGS.get(PurePath(str(path).lower().removesuffix(".gz")).suffix)


def require_known_format(given: str) -> str:
    if (format_ := _ENDINGS.get("." + given.lower().lstrip("."))) is None:
        raise InputError(f"--format {given!r} is not known. Choose csv, tsv or jsonl.")
    return format_


def refuse_binary(source: Source) -> None:
    head = source.head()
    for signature, (kind, remedy) in _BINARY.items():
        if re.match(signature, head):
            raise _unsupported(source, kind, remedy)


def find_format(source: Source, encoding: Encoding, given: str | None) -> str:
    if given is not None:
        return require_known_format(given)
    start = source.head().decode(encoding.name, "ignore").lstrip()[:2_000]
    for signature, (kind, remedy) in _TEXTUAL.items():
        if re.match(signature, start):
            raise _unsupported(source, kind, remedy)
    if re.match(r'\{\s*["}]', start) or source.name.lower().endswith((".json", ".json.gz")):
        return "jsonl"
    return format_of_ending(source.name) or "csv"


def _unsupported(source: Source, kind: str, remedy: str) -> InputError:
    return InputError(f"{source.name} is {kind}, which textkin does not read. {remedy}")
