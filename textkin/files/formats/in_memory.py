"""Reads lists, data frames and Hugging Face datasets, without importing their libraries."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from typing import Any

from textkin.files.cells import as_cell, encodable, plain, with_names
from textkin.files.formats.jsonlines import records_in
from textkin.files.guess.columns import distinct_names
from textkin.files.raw.input_file import copy_of
from textkin.files.raw.json_text import TOO_DEEP
from textkin.files.raw.records import spool_records
from textkin.files.raw.text_file import TextFile
from textkin.files.read.grid import GridTable, table_of_rows
from textkin.files.read.keyed import KeyedTable, keyed_table
from textkin_schema.errors import InputError
from textkin_schema.rows import Layout, ReadOptions

_SOURCES = "Give a path, a data frame, a dataset, or a list of texts or of dictionaries."


def reader_of_values(
    values: object, need_text: bool, stack: ExitStack
) -> tuple[str, Callable[[ReadOptions], KeyedTable | GridTable]]:
    """Return a name for the values, and a function that reads them.

    They go through a file, so that they meet the same limits and can be read twice.
    """
    layout = Layout(name=f"the {type(values).__name__}", format="python", unit="row")
    header, items = _items_of(values)
    first = list(islice(items, 1))
    items = chain(first, items)
    if first and isinstance(first[0], list):
        rows = ((number, _cells(item), None) for number, item in enumerate(items, 1))
        records = spool_records(layout.name, rows, stack)
        return layout.name, lambda how: table_of_rows(layout, records, how, need_text)
    text = TextFile(copy_of(layout.name, map(_json_line, items), stack), "ascii")
    keyed = partial(records_in, text)
    return layout.name, lambda how: keyed_table(layout, keyed, how, need_text, header)


def _items_of(values: Any) -> tuple[list[str] | None, Iterator[object]]:
    """Return the names of the columns if the source has any, and its rows as plain values."""
    if hasattr(values, "itertuples"):  # The source is a pandas frame.
        named = [name for name in values.index.names if name is not None and name not in values]
        frame = values.reset_index(named) if named else values
        rows = frame.itertuples(index=False, name=None)
        if list(frame.columns) == list(range(frame.shape[1])) and frame.shape[1] > 1:
            return None, map(plain, rows)  # The columns have no names.
        return _from_rows(frame.columns, rows)
    if _is_dataset(values):
        features = {name: getattr(f, "feature", f) for name, f in (values.features or {}).items()}
        names = {name: f.names for name, f in features.items() if hasattr(f, "names")}
        records: Iterator[Any] = map(plain, values.with_format(None))
        return list(features) or None, (with_names(record, names) for record in records)
    if hasattr(values, "iter_rows"):  # The source is a Polars frame.
        return _from_rows(values.columns, values.iter_rows())
    if hasattr(values, "to_batches"):  # The source is an Arrow table.
        batches = values.to_batches(1_000)
        return values.column_names, map(plain, chain.from_iterable(b.to_pylist() for b in batches))
    if isinstance(values, Mapping):
        return _from_columns(values)
    if not isinstance(values, Iterable) or isinstance(values, bytes):
        raise InputError(f"A {type(values).__name__} is not a source. {_SOURCES}")
    return None, map(plain, values)


def _is_dataset(values: object) -> bool:
    """One column of a dataset has features too, but no format."""
    return hasattr(values, "features") and hasattr(values, "with_format")


def _from_columns(columns: Mapping[Any, Any]) -> tuple[list[str], Iterator[object]]:
    if any(map(_is_dataset, columns.values())):
        raise InputError(f"Give one of the dataset's splits: {', '.join(map(repr, columns))}.")
    if not all(
        hasattr(c, "__len__") and not isinstance(c, str | Mapping) for c in columns.values()
    ):
        raise InputError(f"One dictionary is a source only if its values are columns. {_SOURCES}")
    if len(set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f"{name!r} {len(column):,}" for name, column in columns.items())
        raise InputError(f"The columns differ in length: {lengths}.")
    return _from_rows(columns, zip(*columns.values(), strict=True))


def _from_rows(
    columns: Iterable[object], rows: Iterable[Iterable[object]]
) -> tuple[list[str], Iterator[object]]:
    header = distinct_names([encodable(str(name)) for name in columns])
    return header, (dict(zip(header, map(plain, row), strict=True)) for row in rows)


def _cells(item: object) -> list[str]:
    if not isinstance(item, list):
        raise InputError(f"The rows are not all of one kind. {_SOURCES}")
    return [encodable(as_cell(value)) for value in item]


def _json_line(item: object) -> bytes:
    if not item or isinstance(item, str):  # A blank keeps its place among the answers.
        item = {"text": item or ""}
    if not isinstance(item, dict):
        raise InputError(f"Found a {type(item).__name__} among the texts. {_SOURCES}")
    try:
        return json.dumps(item, default=str).encode() + b"\n"
    except (ValueError, RecursionError):
        raise InputError(f"In one of the dictionaries, {TOO_DEEP}.") from None
