"""Reads and writes Parquet files with pyarrow."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import Any

import pyarrow
import pyarrow.compute
import pyarrow.parquet

from textkin.files.cells import plain, with_names
from textkin.files.guess.columns import distinct_names, require_few_columns
from textkin.files.raw.input_file import InputFile
from textkin.files.read.keyed import Keyed, KeyedTable, keyed_table
from textkin.files.read.table import ReadRequest
from textkin.files.write.contents import Contents, Sink
from textkin.files.write.labelled import LabelledTable
from textkin_schema.errors import InputError
from textkin_schema.rows import Layout

_BATCH_ROWS = 1_000
_BATCH_BYTES = 2**24
_BUFFER_BYTES = 2**20
_GROUP_BYTES = 32 * 2**20
_TYPES = {
    "text": pyarrow.string(),
    "number": pyarrow.float64(),
    "list": pyarrow.list_(pyarrow.string()),
}


@dataclass(frozen=True)
class ParquetTable(KeyedTable):
    """A Parquet table keeps its Arrow batches, so that the output can keep their types."""

    schema: Any
    batches: Callable[[], Iterator[Any]]


def read(request: ReadRequest) -> ParquetTable:
    name, file = request.file.name, request.file.unpacked(request.stack)
    with _open(file) as parquet:
        schema = parquet.schema_arrow
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        request.file.require_modest(sum(g.total_byte_size for g in groups), "save it as CSV")
        require_few_columns(name, len(schema.names))
        shared = _shared_strings(parquet)
    batch_rows = min(_BATCH_ROWS, 1 + _BATCH_BYTES // (1 + _widest_row(file, shared)))
    typed: list[str] = schema.names
    keys = typed if len(set(typed)) == len(typed) else distinct_names(typed)
    classes = _class_names(schema.metadata or {})

    def batches() -> Iterator[Any]:
        with _open(file) as parquet:
            yield from parquet.iter_batches(batch_rows, use_threads=False)

    def rows() -> Iterator[tuple[object, ...]]:
        for batch in batches():
            with _reporting_damage(name):
                columns = [list(map(plain, _values(column))) for column in batch.columns]
            yield from zip(*columns, strict=True)

    def records() -> Iterator[Keyed]:
        for number, values in enumerate(rows(), 1):
            yield number, with_names(dict(zip(keys, values, strict=True)), classes), None

    # The sizes that a file states count a repeated value only once.
    for size in accumulate(map(_decoded_bytes, batches())):
        request.file.require_modest(size, "save it as CSV")
    layout = Layout(name=name, format="parquet", unit="row")
    table = keyed_table(layout, records, request.options, request.need_text, keys)
    return ParquetTable(**vars(table), schema=schema, batches=batches)


def _widest_row(file: InputFile, shared: list[str]) -> int:
    """A row group's first row comes with the strings that all its rows can refer to."""
    widest = 0
    with _open(file, shared) as parquet:
        for group in range(parquet.num_row_groups if shared else 0):
            for batch in islice(parquet.iter_batches(1, [group], shared, use_threads=False), 1):
                widest = max(widest, sum(map(_longest_entry, batch.columns)))
    return widest


@contextmanager
def _open(file: InputFile, as_dictionaries: list[str] | None = None) -> Iterator[Any]:
    with file.open() as stream, _reporting_damage(file.name):
        # Without a buffer size, each column of a row group is read whole.
        yield pyarrow.parquet.ParquetFile(
            stream, buffer_size=_BUFFER_BYTES, pre_buffer=False, read_dictionary=as_dictionaries
        )


def _shared_strings(file: Any) -> list[str]:
    """List the columns that keep each of their strings once, in a dictionary."""
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    top_level = set(file.schema_arrow.names)
    return [
        column.path
        for at, column in enumerate(file.schema)
        if column.physical_type == "BYTE_ARRAY"
        and column.path in top_level
        and all(group.column(at).has_dictionary_page for group in groups)
        # Arrow cannot read this encoding as a dictionary.
        and not any("DELTA" in name for group in groups for name in group.column(at).encodings)
    ]


def _longest_entry(column: Any) -> int:
    if not pyarrow.types.is_dictionary(column.type):
        return 0
    return int(pyarrow.compute.max(pyarrow.compute.binary_length(column.dictionary)).as_py() or 0)


def _decoded_bytes(batch: Any) -> int:
    """Columns of numbers are left out, as ordinary ones pack to almost nothing."""
    types = pyarrow.types
    columns = (c.dictionary_decode() if types.is_dictionary(c.type) else c for c in batch.columns)
    return sum(column.nbytes for column in columns if not types.is_primitive(column.type))


def _values(column: Any) -> list[object]:
    if pyarrow.types.is_float32(column.type):  # Widening would turn 0.1 into 0.10000000149.
        column = column.cast(pyarrow.string()).cast(pyarrow.float64())
    elif pyarrow.types.is_timestamp(column.type):  # Python's times have no nanoseconds.
        column = column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
    values: list[object] = column.to_pylist()
    return values


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """Find the names behind the numbers in each ClassLabel column of a Hugging Face dataset."""
    names = {}
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        for column, feature in json.loads(metadata[b"huggingface"])["info"]["features"].items():
            inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            if inner.get("_type") == "ClassLabel":
                names[column] = [str(name) for name in inner["names"]]
    return names


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(
            f"{name} is a damaged or incomplete Parquet file. Fetch or write it again."
        ) from error


def write(contents: Contents, sink: Sink) -> None:
    if isinstance(contents, LabelledTable) and isinstance(contents.table, ParquetTable):
        return _write_back(contents, contents.table, sink)
    kinds, rows = contents.typed()
    schema = pyarrow.schema([(name, _TYPES[kind]) for name, kind in kinds.items()])
    rest = iter(rows)
    batches = iter(lambda: list(islice(rest, _BATCH_ROWS)), [])
    _write(sink, schema, (list(map(list, zip(*batch, strict=True))) for batch in batches))


def _write_back(labelled: LabelledTable, table: ParquetTable, sink: Sink) -> None:
    """The source's columns keep their types, and the file keeps its metadata."""
    added = [(name, _TYPES[kind]) for name, kind in labelled.answers.kinds.items()]
    kept = [at for at, name in enumerate(table.schema.names) if not labelled.answers.replace(name)]
    schema = pyarrow.schema([*map(table.schema.field, kept), *added], table.schema.metadata)
    answers = (answer for _, answer in labelled.valued())

    def batches() -> Iterator[list[Any]]:
        for batch in table.batches():
            if batch.num_rows:
                answered = zip(*islice(answers, batch.num_rows), strict=True)
                yield [*map(batch.column, kept), *map(list, answered)]
        next(answers, None)  # Answers that are out of step show only at their end.

    _write(sink, schema, batches())


def _write(sink: Sink, schema: Any, batches: Iterable[list[Any]]) -> None:
    with sink.open() as file, pyarrow.parquet.ParquetWriter(file, schema) as writer:
        group, size = [], 0
        for columns in batches:
            group.append(pyarrow.record_batch(columns, schema=schema))
            size += group[-1].nbytes
            if size > _GROUP_BYTES:
                writer.write_table(pyarrow.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(pyarrow.Table.from_batches(group))
