"""Parts a CSV file that a spreadsheet opened with the wrong delimiter and saved as one column."""

import csv
import logging
from collections.abc import Iterator
from functools import partial

from textkin.files.guess.columns import count_known_names
from textkin.files.raw.records import BAD_QUOTE, Dialect, Record, Records
from textkin_schema.rows import ReadOptions

logger = logging.getLogger(__name__)


def parted(
    file: str, header: list[str], records: Records, options: ReadOptions
) -> tuple[list[str], Records]:
    """Split a table of one column whose header holds several names, and leave any other alone."""
    if len(header) == 1 and not count_known_names(header, options):
        for dialect in map(Dialect, ",;\t"):
            _, names, fault = _split((0, header, None), dialect)
            if not fault and count_known_names(names, options) > 1:
                logger.info("The one column of %s was split at %r.", file, dialect.delimiter)
                return names, partial(_all_split, records, dialect)
    return header, records


def _all_split(records: Records, dialect: Dialect) -> Iterator[Record]:
    return (_split(record, dialect) for record in records())


def _split(record: Record, dialect: Dialect) -> Record:
    line, cells, fault = record
    if len(cells) != 1:
        return record
    try:
        return line, next(dialect.reader(cells)), fault
    except csv.Error:
        return line, dialect.split_plainly(cells[0]), fault or BAD_QUOTE
