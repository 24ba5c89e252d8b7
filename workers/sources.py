"""Opens what a caller hands in, a file or Python values, as a table."""

import json
import logging
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias, TypeGuard

from pydantic import ValidationError

from textkin.readers.table import Table, open_table
from textkin.schema.errors import InputError
from textkin.schema.rows import ReadOptions

logger = logging.getLogger(__name__)

StrPath: TypeAlias = str | os.PathLike[str]
#: A file, or texts, or records with the keys that a file's columns would have.
Source: TypeAlias = StrPath | Iterable[str | Mapping[str, object]]


def is_file(source: object) -> TypeGuard[StrPath]:
    return isinstance(source, str | os.PathLike)


def read_options(reading: Mapping[str, object]) -> ReadOptions:
    try:
        return ReadOptions.model_validate(reading)
    except ValidationError as error:
        fault = error.errors()[0]
        known = ", ".join(ReadOptions.model_fields)
        raise InputError(f"{fault['loc'][0]}: {fault['msg']}. The options are: {known}.") from None


@contextmanager
def open_source(source: Source, options: ReadOptions, *, need_text: bool = True) -> Iterator[Table]:
    if isinstance(source, str | os.PathLike):
        with open_table(source, options, need_text=need_text) as table:
            logger.info("%s", _describe(table))
            yield table
        return
    if (
        isinstance(source, Mapping)
        or hasattr(source, "columns")
        or not isinstance(source, Iterable)
    ):
        raise InputError(
            f"A {type(source).__name__} is not a source. Give a path, or a list of texts or of "
            "dictionaries, such as a data frame's to_dict('records')."
        )
    # Through a file, so that values meet the same checks and limits, and can be read twice.
    with tempfile.TemporaryDirectory(prefix="textkin-") as folder:
        path = Path(folder, "records.jsonl")
        with path.open("w", encoding="ascii") as file:
            file.writelines(f"{json.dumps(_record(item), default=str)}\n" for item in source)
        with open_table(path, options, need_text=need_text) as table:
            yield table


def project_name_for(source: Source) -> str:
    """`tickets` for tickets.csv, and for the tickets.labelled.csv that comes of it."""
    if not is_file(source) or os.fspath(source) == "-":
        return "default"
    name = Path(Path(source).name.removesuffix(".gz")).stem
    while name.endswith(".labelled"):
        name = name.removesuffix(".labelled")
    return name.encode(errors="replace").decode().strip() or "default"


def _record(item: object) -> dict[object, object]:
    if isinstance(item, str):
        return {"text": item}
    if isinstance(item, Mapping):
        return dict(item)
    raise InputError(f"Expected texts or dictionaries, but found a {type(item).__name__}.")


def _describe(table: Table) -> str:
    layout = table.layout
    roles = {"texts": layout.text_column, "labels": layout.label_column, "ids": layout.id_column}
    found = ", ".join(f"{role} in {column!r}" for role, column in roles.items() if column)
    return f"Reading {layout.name} ({layout.format}, {layout.encoding}): {found}."
