"""Parquet files, read with pyarrow."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import accumulate, islice
from typing import Any

import pyarrow
import pyarrow.compute
import pyarrow.parquet

from textkin.files.guess.columns import distinct_names, require_few_columns
from textkin.files.raw.input_file import InputFile
from textkin.files.read.keyed import Keyed, KeyedTable
from textkin.files.typed import plain, with_names
from textkin_schema.errors import InputError
from textkin_schema.rows import Layout, ReadOptions

_BATCH_ROWS = 1_000
_BATCH_BYTES = 2**24
_BUFFER_BYTES = 2**20


class ParquetTable(KeyedTable):
    def __init__(
        self, source: InputFile, options: ReadOptions, need_text: bool, stack: ExitStack
    ) -> None:
        self._source = source.unpacked(stack)
        with self._open() as file:
            self.schema = file.schema_arrow
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            source.require_modest(sum(group.total_byte_size for group in groups), "save it as CSV")
            require_few_columns(source.name, len(self.schema.names))
            typed: list[str] = self.schema.names
            shared = _shared_strings(file)
        self._batch_rows = min(_BATCH_ROWS, 1 + _BATCH_BYTES // (1 + self._widest_row(shared)))
        # The sizes that a file states count a repeated value only once.
        for size in accumulate(map(_decoded_bytes, self.batches())):
            source.require_modest(size, "save it as CSV")
        self._keys = typed if len(set(typed)) == len(typed) else distinct_names(typed)
        self._class_names = _class_names(self.schema.metadata or {})
        layout = Layout(name=source.name, format="parquet", unit="row")
        super().__init__(layout, self._read, options, need_text, self._keys)

    def batches(self) -> Iterator[Any]:
        with self._open() as file:
            yield from file.iter_batches(self._batch_rows, use_threads=False)

    def _read(self) -> Iterator[Keyed]:
        number = 0
        for batch in self.batches():
            with _reporting_damage(self._source.name):
                columns = [list(map(plain, _values(column))) for column in batch.columns]
            for values in zip(*columns, strict=True):
                number += 1
                record = dict(zip(self._keys, values, strict=True))
                yield number, with_names(record, self._class_names), None

    def _widest_row(self, shared: list[str]) -> int:
        """A row group's first row comes with the strings that all its rows can refer to."""
        widest = 0
        with self._open(shared) as file:
            for group in range(file.num_row_groups if shared else 0):
                for batch in islice(file.iter_batches(1, [group], shared, use_threads=False), 1):
                    widest = max(widest, sum(map(_longest_entry, batch.columns)))
        return widest

    @contextmanager
    def _open(self, as_dictionaries: list[str] | None = None) -> Iterator[Any]:
        with self._source.open() as stream, _reporting_damage(self._source.name):
            # Without a buffer size, each column of a row group is read whole.
            yield pyarrow.parquet.ParquetFile(
                stream, buffer_size=_BUFFER_BYTES, pre_buffer=False, read_dictionary=as_dictionaries
            )


def _shared_strings(file: Any) -> list[str]:
    """The columns that keep each of their strings once, in a dictionary."""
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
    """The names behind the numbers in each ClassLabel column of a Hugging Face dataset."""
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
