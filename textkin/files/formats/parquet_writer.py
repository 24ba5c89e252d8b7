"""Writes a table as a Parquet file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import IO, Any

import pyarrow
import pyarrow.parquet

from textkin.files.cells import is_added
from textkin.files.formats.parquet import ParquetTable
from textkin.files.write.answer_columns import Kind

_TYPES = {
    "text": pyarrow.string(),
    "number": pyarrow.float64(),
    "list": pyarrow.list_(pyarrow.string()),
}
_BATCH_ROWS = 1_000
_GROUP_BYTES = 32 * 2**20


def write_parquet(
    file: IO[bytes], columns: Mapping[str, Kind], rows: Iterable[Sequence[object]]
) -> None:
    schema = pyarrow.schema([(name, _TYPES[kind]) for name, kind in columns.items()])
    rest = iter(rows)
    batches = iter(lambda: list(islice(rest, _BATCH_ROWS)), [])
    _write(file, schema, (list(map(list, zip(*batch, strict=True))) for batch in batches))


def write_parquet_back(
    file: IO[bytes],
    table: ParquetTable,
    columns: Mapping[str, Kind],
    answers: Iterable[Sequence[object]],
) -> None:
    """The source's columns keep their types, and the file its metadata."""
    added = [(name, _TYPES[kind]) for name, kind in columns.items()]
    kept = [at for at, name in enumerate(table.schema.names) if not is_added(name)]
    schema = pyarrow.schema([*map(table.schema.field, kept), *added], table.schema.metadata)
    rest = iter(answers)

    def batches() -> Iterator[list[Any]]:
        for batch in table.batches():
            if batch.num_rows:
                answered = zip(*islice(rest, batch.num_rows), strict=True)
                yield [*map(batch.column, kept), *map(list, answered)]
        next(rest, None)  # Its end is where answers that are out of step show.

    _write(file, schema, batches())


def _write(file: IO[bytes], schema: Any, batches: Iterable[list[Any]]) -> None:
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        group, size = [], 0
        for columns in batches:
            group.append(pyarrow.record_batch(columns, schema=schema))
            size += group[-1].nbytes
            if size > _GROUP_BYTES:
                writer.write_table(pyarrow.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(pyarrow.Table.from_batches(group))
