"""Opens what a caller hands in, a file or Python values, as a table."""

import logging
import os
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeGuard

from textkin.client.arguments import Source, StrPath
from textkin.files.table import Table, open_table
from textkin_schema.rows import Layout, ReadOptions

logger = logging.getLogger(__name__)


def is_file(source: object) -> TypeGuard[StrPath]:
    return isinstance(source, str | os.PathLike)


@contextmanager
def open_source(source: Source, options: ReadOptions, *, need_text: bool = True) -> Iterator[Table]:
    with open_table(source, options, need_text=need_text) as table:
        announce(source, table)
        yield table


@contextmanager
def open_labelled(source: Source, options: ReadOptions, known: Collection[str]) -> Iterator[Table]:
    """Open a source whose labels matter, for a project or a model that has the `known` ones."""
    with open_source(source, options) as opened:
        table = opened.knowing(known)
        table.labelling.review()
        yield table


def announce(source: Source, table: Table) -> None:
    if is_file(source):
        logger.info("%s", _describe(table.layout))


def open_optional(
    source: Source | None, options: ReadOptions
) -> AbstractContextManager[Table | None]:
    return nullcontext() if source is None else open_source(source, options)


def _describe(layout: Layout) -> str:
    form = [layout.format, layout.encoding, layout.sheet and f"sheet {layout.sheet!r}"]
    if layout.delimiter not in (None, ",", "\t"):
        form.append(f"split at {layout.delimiter!r}")
    roles = {"texts": layout.text_column, "labels": layout.label_column, "ids": layout.id_column}
    found = ", ".join(f"{role} in {column!r}" for role, column in roles.items() if column)
    found += "".join(f", further labels in {target!r}" for target in layout.targets)
    unlabelled = "" if layout.label_column or layout.targets else ", no labels"
    return f"Reading {layout.name} ({', '.join(filter(None, form))}): {found}{unlabelled}."
