"""Opens what a caller hands in, a file or Python values, as a table."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeAlias, TypeGuard

from pydantic import ValidationError

from textkin.files.output import stem_of
from textkin.files.table import Table, open_table
from textkin_schema.errors import InputError
from textkin_schema.rows import Layout, ReadOptions

logger = logging.getLogger(__name__)

StrPath: TypeAlias = str | os.PathLike[str]
#: A file or a folder; or texts, records, columns, a data frame or a Hugging Face dataset.
Source: TypeAlias = StrPath | Iterable[object]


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
    with open_table(source, options, need_text=need_text) as table:
        if is_file(source):
            logger.info("%s", _describe(table.layout))
        yield table


def project_name_for(source: Source) -> str:
    """`tickets` for tickets.csv, and for the tickets.labelled.csv that comes of it."""
    if not is_file(source) or os.fspath(source) == "-":
        return "default"
    name = stem_of(source)
    while name.endswith(".labelled"):
        name = name.removesuffix(".labelled")
    return name.encode(errors="replace").decode().strip() or "default"


def _describe(layout: Layout) -> str:
    form = [layout.format, layout.encoding, layout.sheet and f"sheet {layout.sheet!r}"]
    if layout.delimiter not in (None, ",", "\t"):
        form.append(f"split at {layout.delimiter!r}")
    roles = {"texts": layout.text_column, "labels": layout.label_column, "ids": layout.id_column}
    found = ", ".join(f"{role} in {column!r}" for role, column in roles.items() if column)
    unlabelled = "" if layout.label_column else ", no labels"
    return f"Reading {layout.name} ({', '.join(filter(None, form))}): {found}{unlabelled}."
